"""Telling whether two names, or a name and a stream, are one file."""

import os
import stat
from pathlib import Path
from typing import IO

Identity = tuple[int, int] | str


def identity(path: Path) -> Identity:
    """The same for every name of the file at `path`, links included. The file need not exist."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def file_behind(stream: IO[str] | None) -> Identity:
    """The identity of the regular file that `stream` is redirected to, or ""."""
    try:
        status = os.fstat(stream.fileno()) if stream else None
    except (OSError, ValueError):
        return ""
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else ""
