"""Opening a task's input and its output."""

import io
import os
import select
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pii_manifests.files import open_atomically
from pii_worker.errors import InputError
from pii_worker.files.encoding import Encoding, decode
from pii_worker.files.plan import Task, file_behind, identity

PRIVATE = 0o600

_BLOCK = 1 << 16
_QUIET_SECONDS = 0.5
_DOCUMENT_SUFFIXES = {
    ".pdf",
    ".doc",
    ".docx",
    ".xls",
    ".xlsx",
    ".ppt",
    ".pptx",
    ".odt",
    ".ods",
    ".odp",
    ".rtf",
}


class Input(NamedTuple):
    """`mode` holds the permissions that a redacted copy should get."""

    chunks: Iterator[str]
    encoding: Encoding
    suffix: str = ""
    mode: int = 0o666


@contextmanager
def open_input(task: Task, encoding: str | None, advance: Callable[[int], object]) -> Iterator[Input]:
    if task.problem:
        raise InputError(task.problem)
    if task.text is not None:
        if any("\udc80" <= character <= "\udcff" for character in task.text):
            raise InputError("is not valid UTF-8; pipe it in and name its encoding with --encoding")
        yield Input(iter([task.text]), Encoding(errors="backslashreplace"))
        return
    if task.path is None and sys.stdin is None:
        raise InputError("is closed; give TEXT or -f")
    suffix = task.path.suffix.lower() if task.path else ""
    with ExitStack() as stack:
        file = stack.enter_context(task.path.open("rb")) if task.path else sys.stdin.buffer
        if suffix in _DOCUMENT_SUFFIXES:
            what = "a PDF file" if suffix == ".pdf" else "an Office file"
            raise InputError(f"is {what}, which cannot be redacted; export it as text or CSV first")
        found, chunks = decode(_blocks(file, advance), encoding, prefer_utf8=task.in_folder)
        status = os.fstat(file.fileno()) if task.path else None
        mode = status.st_mode & 0o777 | PRIVATE if status and stat.S_ISREG(status.st_mode) else 0o666
        yield Input(chunks, found, suffix, mode)


def _blocks(file: BinaryIO, advance: Callable[[int], object]) -> Iterator[bytes]:
    """The file's bytes, with an empty block whenever a pipe goes quiet, as behind `tail -f`."""
    # On Windows, `select` takes only sockets.
    watched = os.name != "nt" and not file.seekable()
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    while block := read(_BLOCK):
        advance(len(block))
        yield block
        if watched and not select.select([file], [], [], _QUIET_SECONDS)[0]:
            yield b""


@contextmanager
def open_output(target: Path | None, mode: int) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all, and is no more open to others than the one it replaces."""
    if target is None:
        yield sys.stdout.buffer
    elif target.exists() and (
        not target.is_file() or identity(target) in map(file_behind, (sys.stdout, sys.stderr))
    ):
        # A device or a pipe cannot be replaced, and the file behind /dev/stdout must not be.
        with target.open("ab") as device:
            yield device
    else:
        if target.exists():
            mode &= target.stat().st_mode | 0o700
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        with open_atomically(target.resolve() if target.is_symlink() else target, mode) as file:
            yield file
