"""The labelled sets, and which kinds each one labels."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.rules.reports import SETS
from pii_manifests import KINDS
from pii_trainer.datasets import Example, read_examples
from pii_trainer.evaluation import Counts, Scores
from pii_trainer.recipe import development, real_names

_NAMES = ("private_person",)

# By the start of a file's name. Any other file is taken to label every kind.
_LABELLED = {
    "btc": _NAMES,
    "uner": _NAMES,
    "wnut17": _NAMES,
    "pii_bench_zh": (*_NAMES, "phone", "email", "private_address", "payment_card", "account"),
    "kiji": tuple(kind for kind in KINDS if kind != "ip_address"),
}


class LabelledSet(msgspec.Struct, frozen=True):
    """A set, under the name that its row has in the table."""

    name: str
    examples: list[Example]

    def exact(self, scores: Scores) -> list[Counts]:
        """Exact matches for each kind, but overlaps for kiji's addresses, whose bounds are arbitrary."""
        loose = "private_address" if self.name.startswith("kiji") else None
        return [counts["overlap" if kind == loose else "exact"] for kind, counts in scores.by_kind.items()]


def labelled_sets(folder: Path | None) -> Iterator[LabelledSet]:
    """The development set, and the sets in `folder` that have no table of their own."""
    yield LabelledSet("development", development.examples())
    for path in sorted(folder.glob("*.jsonl*")) if folder else ():
        if not path.name.startswith(SETS) and path.name not in real_names.LANGUAGE_OF:
            kinds = next((kinds for start, kinds in _LABELLED.items() if path.name.startswith(start)), None)
            yield LabelledSet(path.name.partition(".jsonl")[0], list(read_examples(path, kinds=kinds)))
