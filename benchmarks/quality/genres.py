"""Clinicians' questions and the headers and signatures of mail, for which we have no public set.

The texts are invented and model-labelled. Never train on them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pii_trainer.datasets import Example
from pii_trainer.evaluation import score
from pii_trainer.evaluation.report import clean_flagged
from pii_trainer.recipe.development.markup import parse
from pii_worker import Detector

HEADING = "Genre | Texts | Names found | All values found | Clean texts flagged"


def examples() -> dict[str, list[Example]]:
    """The texts of each genre."""
    paths = sorted(Path(__file__).with_name("texts").glob("*.txt"))
    return {path.stem: list(parse(path.read_text("utf-8"), path.stem)) for path in paths}


def rows(detector: Detector) -> Iterator[Sequence[object]]:
    """Rows under `HEADING`. A value is found if a span of its kind overlaps it."""
    for genre, its in examples().items():
        scores = score(its, detector.detect_many([example.text for example in its]))
        counts = scores.by_kind["private_person"]["overlap"], scores.micro("overlap")
        yield genre, len(its), *(f"{one.found} of {one.expected}" for one in counts), clean_flagged(scores)
