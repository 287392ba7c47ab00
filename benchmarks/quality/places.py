"""Organisations and places in real English text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pii_manifests import EXTRA_KINDS
from pii_trainer.datasets import Example, read_rows
from pii_trainer.evaluation import score
from pii_trainer.evaluation.report import rate
from pii_worker import Detector, Span

HEADING = "Set | Kind | Values | Precision | Recall | Overlap F1"
_SETS = ("en_gum", "en_gentle", "en_masc_news", "en_wikigold")


def rows(detector: Detector, folder: Path) -> Iterator[Sequence[object]]:
    """Rows under `HEADING` for the sets in `folder` that keep these kinds under `other`."""
    for name in _SETS:
        if (path := folder / f"{name}.jsonl.gz").is_file():
            examples = [
                Example(
                    row["text"],
                    tuple(Span(**span) for span in row.get("other", ()) if span["label"] in EXTRA_KINDS),
                    kinds=frozenset(EXTRA_KINDS),
                )
                for _, row in read_rows(path)
            ]
            policy = {"extra_kinds": list(EXTRA_KINDS)}
            found = detector.detect_many([example.text for example in examples], policy=policy)
            for kind, counts in score(examples, found).by_kind.items():
                one = counts["overlap"]
                yield f"`{name}`", f"`{kind}`", one.expected, *map(rate, (one.precision, one.recall, one.f1))
