"""What the screen learns from: the built-in model's own training data, and real text that a model labelled.

The screen must fire wherever the model would report something, rightly or not, and be quiet on code and tool
output, where the time goes. So a quiet token counts fully only in such text. In prose it counts for little,
and a place or an organisation, which the model may take for a person, counts as part of a value.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from pii_trainer.datasets import Example, read_examples, read_rows, write_examples
from pii_trainer.recipe.sets import HELD_OUT
from pii_trainer.synthetic import default_clean_sources, generate, variation
from pii_trainer.synthetic.sources import Excerpts
from pii_worker import Detector, Policy

# How many bytes of each unlabelled set the model reads.
READ_BY_MODEL = {
    "en_coding_agents.jsonl.gz": 260_000,
    "en_oasst1.jsonl.gz": 520_000,
    "en_ubuntu_irc.jsonl.gz": 160_000,
    "en_server_logs.jsonl.gz": 70_000,
    "en_tau_bench.jsonl.gz": 110_000,
    "en_enron_forge.jsonl.gz": 60_000,
    "en_cuad.jsonl.gz": 60_000,
    "zh_dolphinscheduler_docs.jsonl.gz": 140_000,
}
_LONGEST_READ = 2_000
_FAINTEST_SPAN = 0.15
_GENERATED = 36_000
_SEED = 1_000
_RECASED = 0.06
_EXCERPTS = 16_000
_BYTES_A_SET = 260_000
PROSE_WEIGHT = 0.2
_GENERATED_WEIGHT = 0.5
_MORE_CODE_WEIGHT = 4.0
_LOOK_ALIKE = 0.3


class Lesson(NamedTuple):
    """A text, with how much each `(start, end, share)` of `values` is a value. The rest is not one.

    Attributes:
        quiet_weight: What the tokens outside `values` count for in the loss.
        names_only: Numbers were not labelled, so nothing is learned from them.
    """

    text: str
    values: Sequence[tuple[int, int, float]]
    quiet_weight: float
    names_only: bool = False


def label_with_model(unlabelled: Path, manifest: Path, folder: Path) -> None:
    """Write to `folder` what the model of `manifest` finds, however faintly, in the `unlabelled` sets."""
    folder.mkdir(parents=True, exist_ok=True)
    detector = Detector(
        manifest,
        policy=Policy(rules=False, screen=False, public_figures="mask", min_score=_FAINTEST_SPAN),
        threads=1,
    )
    for name, size in READ_BY_MODEL.items():
        if (folder / name).exists():
            continue
        rows = [row for _, row in read_rows(unlabelled / name) if not row["id"].startswith(HELD_OUT)]
        Random(0).shuffle(rows)
        texts = list(_up_to(size, [row["text"][:_LONGEST_READ] for row in rows]))
        write_examples((Example(text, tuple(detector.detect(text))) for text in texts), folder / name)


def lessons(data: Path, by_model: Path) -> Iterator[Lesson]:
    """Every lesson, from the public sets in `data` and the folder of text that the model labelled."""
    yield from generated_and_code()
    yield from labelled_by_people(data / "train")
    yield from labelled_by_model(by_model)


def generated_and_code() -> Iterator[Lesson]:
    """The generator's examples, and real code that names nobody."""
    rng = Random(0)
    for example in generate(_GENERATED, _SEED, default_clean_sources()):
        yield _lesson(
            variation.recased(example, rng) if rng.random() < _RECASED else example, _GENERATED_WEIGHT
        )
    excerpts = Excerpts(default_clean_sources())
    for _ in range(_EXCERPTS):
        yield Lesson("\n".join(excerpts.draw(rng) or ()), (), 1.0)


def more_code() -> Iterator[Lesson]:
    """Further code that names nobody."""
    rng, excerpts = Random(1), Excerpts(default_clean_sources())
    for _ in range(_EXCERPTS):
        yield Lesson("\n".join(excerpts.draw(rng) or ()), (), _MORE_CODE_WEIGHT)


def labelled_by_people(folder: Path) -> Iterator[Lesson]:
    """Part of each public training set in `folder`."""
    for path in sorted(folder.glob("*.jsonl*")):
        yield from _public_set(path, Random(0))


def labelled_by_model(folder: Path) -> Iterator[Lesson]:
    """What `label_with_model` wrote to `folder`, and the same with generated names swapped in."""
    rng, names = Random(0), variation.Names(generate(_GENERATED // 10, _SEED))
    for example in read_examples(sorted(folder.glob("*.jsonl.gz"))):
        yield _lesson(example, 1.0)
        yield _lesson(names.swapped(example, rng), 1.0)


def _lesson(example: Example, quiet_weight: float) -> Lesson:
    return Lesson(example.text, [(span.start, span.end, 1.0) for span in example.spans], quiet_weight)


def _public_set(path: Path, rng: Random) -> Iterator[Lesson]:
    rows = [row for _, row in read_rows(path)]
    # In some sets few rows name anyone, so those go first, mostly.
    rows.sort(key=lambda row: rng.random() * (0.15 if row["spans"] else 1))
    for row, text in zip(rows, _up_to(_BYTES_A_SET, [row["text"] for row in rows]), strict=False):
        values = [
            (span["start"], span["end"], _LOOK_ALIKE) for span in row.get("other", ()) if _is_name(span)
        ]
        values += [(span["start"], span["end"], 1.0) for span in row["spans"]]
        yield Lesson(text, values, PROSE_WEIGHT, names_only=True)


def _is_name(span: dict[str, str]) -> bool:
    """MASSIVE's slots, which are in lower case, are mostly times and ordinary words."""
    label = span["label"].removeprefix("other:")
    return label == span["label"] or not label.islower() or label.endswith(("_name", "_author"))


def _up_to(size: int, texts: Sequence[str]) -> Iterator[str]:
    for text in texts:
        if size <= 0:
            return
        size -= len(text.encode(errors="replace"))
        yield text
