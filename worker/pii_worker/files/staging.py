"""The temporary file in which an output is made. It may hold real values, so it must not outlive its run.

A run that is killed cannot clean up. So on Linux a private file has no name until it is whole, and everywhere
the next run that writes the same output deletes what was left. A lock tells a leftover from a file in use.
"""

import contextlib
import os
import re
import secrets
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pii_worker.files.permissions import PRIVATE

if sys.platform != "win32":
    import fcntl

_LONGEST_STEM = 50
_STAGED = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
_OPEN_FILES = Path("/proc/self/fd")


class Leftovers:
    """The temporary files that other runs have made. Each folder is listed once."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, dict[str, list[Path]]] = {}

    def remove(self, target: Path) -> None:
        """Delete those for `target` that no run is writing."""
        if target.parent not in self._by_folder:
            by_stem = self._by_folder[target.parent] = {}
            with contextlib.suppress(OSError):
                for path in target.parent.iterdir():
                    if name := _STAGED.fullmatch(path.name):
                        by_stem.setdefault(name[1], []).append(path)
        for leftover in self._by_folder[target.parent].pop(_stem(target), ()):
            with contextlib.suppress(OSError):
                if sys.platform != "win32":  # Windows itself refuses to delete a file that is open.
                    with leftover.open("r+b") as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                leftover.unlink()


def name_beside(target: Path) -> Path:
    """A new name for a temporary file that will replace `target`."""
    return target.with_name(f".{_stem(target)}.{secrets.token_hex(4)}.tmp")


@contextlib.contextmanager
def create(path: Path, *, is_private: bool) -> Iterator[BinaryIO]:
    """A file for its owner alone, which is on disk at `path` once the block has ended well."""
    unnamed = _unnamed(path.parent) if is_private else None
    with unnamed or open(path, "xb", opener=partial(os.open, mode=PRIVATE.mode)) as file:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield file
        os.fsync(file.fileno())
        if unnamed:
            # Only with a descriptor does Python ask for the link to be followed. The path is absolute.
            os.link(_OPEN_FILES / str(file.fileno()), path, src_dir_fd=file.fileno())


def _unnamed(folder: Path) -> BinaryIO | None:
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with contextlib.suppress(OSError):  # Not every file system has such files.
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, PRIVATE.mode), "wb")
    return None


def _stem(target: Path) -> str:
    """Short enough for any file system, and yet different for each target."""
    name = target.name
    return name if len(name) <= _LONGEST_STEM else f"{name[:40]}-{zlib.crc32(os.fsencode(name)):08x}"
