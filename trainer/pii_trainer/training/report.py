"""Scoring a finished model as users will run it: installed, in INT8."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pii_installer.install import Request, install
from pii_trainer.datasets import Example
from pii_trainer.evaluation import score
from pii_trainer.evaluation.predicting import predict
from pii_worker import Detector, Policy


def install_into(source: Path, destination: Path) -> Path:
    """Install the model in `source` into `destination`, untuned, and return its runtime manifest."""
    request = Request(source=str(source.absolute()), dest=destination, require_checksums=True, tune=False)
    return install(request, lambda _line: None).path


@contextmanager
def installed(source: Path) -> Iterator[Path]:
    """The runtime manifest of a temporary installation of the model in `source`."""
    with tempfile.TemporaryDirectory() as scratch:
        yield install_into(source, Path(scratch) / "model")


def validation_lines(folder: Path, examples: Sequence[Example]) -> list[str]:
    """The exact-span scores on `examples` of the model in `folder`, without rules: a line for each kind.

    With no examples, this still proves that the folder installs.
    """
    with installed(folder) as manifest:
        found = predict(Detector(manifest, policy=Policy(rules=False)), examples).predictions
    return [
        f"validation, {kind}: F1 {counts.f1 or 0:.3f} "
        f"({counts.found} of {counts.expected} found, {counts.predicted - counts.correct} wrong)"
        for kind, counts in sorted(
            (kind, row["exact"]) for kind, row in score(examples, found).by_kind.items()
        )
    ]
