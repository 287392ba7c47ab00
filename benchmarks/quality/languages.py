"""Names in real text, for each language."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pii_trainer.evaluation import Counts, score
from pii_trainer.evaluation.predicting import predict
from pii_trainer.evaluation.report import rate
from pii_trainer.recipe import real_names
from pii_worker import Detector

HEADING = "Language | Set | Names | Precision | Recall | Overlap F1"


def rows(detector: Detector, folder: Path, half: real_names.Half) -> Iterator[Sequence[object]]:
    """A row under `HEADING` for each known set in `folder`, from `detector` on one `half` of it."""
    for name, language in real_names.LANGUAGE_OF.items():
        if (folder / name).is_file():
            examples = list(real_names.examples(folder / name, half))
            by_kind = score(examples, predict(detector, examples).predictions).by_kind
            counts = by_kind["private_person"]["overlap"] if "private_person" in by_kind else Counts()
            figures = map(rate, (counts.precision, counts.recall, counts.f1))
            yield language, f"`{name.partition('.jsonl')[0]}`", f"{counts.expected:,}", *figures
