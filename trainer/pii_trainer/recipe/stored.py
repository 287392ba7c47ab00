"""Windows in a file, so that training which is taken up again goes on with the very same ones."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pii_manifests.files import write_atomically
from pii_trainer.training.windows import Window


def read(path: Path) -> list[Window]:
    """The windows in the file at `path`."""
    with np.load(path) as file:
        cuts = np.cumsum(file["lengths"])[:-1]
        columns = [np.split(file[name], cuts) for name in ("ids", "allowed", "teacher") if name in file]
    return [Window(*row) for row in zip(*columns, strict=True)]


def write(some: Sequence[Window], path: Path) -> None:
    """Write `some` windows to `path`. All have a teacher's labels, or none has."""
    arrays = {
        "lengths": np.array([len(window.ids) for window in some]),
        "ids": np.concatenate([window.ids for window in some]),
        "allowed": np.concatenate([window.allowed for window in some]),
    }
    if taught := [window.teacher for window in some if window.teacher is not None]:
        arrays["teacher"] = np.concatenate(taught)
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_atomically(path, content.getvalue())
