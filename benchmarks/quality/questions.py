"""People who are the subject of a question. The private must be masked, and the famous left alone."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from pii_trainer.datasets import read_examples
from pii_worker import Detector

HEADING = "People who are asked about | Questions | Masked"
NAMES_FROM = "kiji_e2e.jsonl"

_HOUSEHOLD = Path(__file__).parents[2] / "scripts" / "household_names.txt"
_MOST_NAMES = 300
# None is among the generator's frames.
_QUESTIONS = (
    "Which town did {} grow up in?",
    "how much money does {} make",
    "Could {} get a visa for Canada?",
    "Give me the gist of what {} believes.",
    "Any idea whether {} has children?",
    "What would {} order for breakfast?",
    "{} - alive or dead?",
    "Why do people dislike {}?",
    "Is ibuprofen safe for {}, who has a stomach ulcer?",
    "Put together three quiz questions on {}.",
    "What are {}'s hobbies?",
)


def rows(detector: Detector, folder: Path) -> Iterator[Sequence[object]]:
    """Rows under `HEADING`. The private names are those of the set `NAMES_FROM` in `folder`."""
    examples = read_examples(folder / NAMES_FROM, kinds=["private_person"])
    private = dict.fromkeys(one.text[span.start : span.end] for one in examples for span in one.spans)
    famous = [
        line for line in _HOUSEHOLD.read_text("utf-8").splitlines() if line.isascii() and "#" not in line
    ]
    for who, names in (("Private", list(private)[:_MOST_NAMES]), ("Household names", famous)):
        texts = [question.format(name) for name, question in zip(names, itertools.cycle(_QUESTIONS))]
        masked = sum(map(bool, detector.detect_many(texts)))
        yield who, len(texts), f"{masked / len(texts):.1%}"
