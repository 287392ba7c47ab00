"""Opening an input: undoing its compression, and telling its format and encoding."""

import io
import mimetypes
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from pii_worker import formats
from pii_worker.errors import InputError
from pii_worker.files import permissions, stream
from pii_worker.files.permissions import Permissions
from pii_worker.files.plan import Task, format_suffix
from pii_worker.formats import Format, compressed, sizes
from pii_worker.formats.document import Document
from pii_worker.formats.encoding import BinaryError, Encoding, decode

_BLOCK = 1 << 16
_HEAD = 1 << 15
_SIGNATURE = 8
_QUIET_SECONDS = 0.5
_TRICKLE_BYTES, _TRICKLE_SECONDS = 1 << 12, 2
_OFFICE_SUFFIXES = {".doc", ".xls", ".ppt", ".pptx", ".odt", ".ods", ".odp", ".rtf", ".msg"}
_TEXT_SUFFIXES = {".log", ".env", ".md", ".sql", ".yaml", ".yml", ".toml", ".ini"}
# Python's own table, so that the result does not depend on the machine's.
_MEDIA_TYPES = mimetypes.MimeTypes()

Advance = Callable[[int], object]
"""Is told each number of bytes read, for a progress bar."""

_Blocks = Callable[[], Iterator[bytes]]


class NotTextError(InputError):
    """The input is a picture, a program or the like, and its name does not claim otherwise."""


class TextContent(NamedTuple):
    """A text as it arrives. `read_again` gives it once more, if it is long and comes from a file."""

    chunks: stream.Chunks
    encoding: Encoding
    read_again: Callable[[], stream.Chunks] | None = None


class BinaryContent(NamedTuple):
    """The documents of a binary format: one, or several for a long mailbox. `read_again` as for a text."""

    documents: Iterable[Document]
    read_again: Callable[[], Iterable[Document]] | None = None


class Input(NamedTuple):
    """An open input. `permissions` are those that a redacted copy should get."""

    format: Format
    content: TextContent | BinaryContent
    permissions: Permissions = Permissions()
    is_compressed: bool = False


@contextmanager
def open_input(task: Task, format: Format | None, encoding: str | None, advance: Advance) -> Iterator[Input]:
    """The input of `task`.

    Args:
        task: A file, a given text, or stdin.
        format: What to read it as. If None, its name or its first bytes decide.
        encoding: For a text that is neither UTF-8 nor UTF-16.
        advance: Is told of the progress.
    """
    if task.problem:
        raise InputError(task.problem)
    if task.text is not None:
        yield _given_text(task.text, format)
        return
    if task.path is None and sys.stdin is None:
        raise InputError("is closed; give TEXT or -f")
    with ExitStack() as stack:
        file = stack.enter_context(task.path.open("rb")) if task.path else sys.stdin.buffer
        yield _open_file(file, task, format, encoding, advance)


def _given_text(text: str, format: Format | None) -> Input:
    if any("\udc80" <= character <= "\udcff" for character in text):
        raise InputError("is not valid UTF-8; pipe it in and name its encoding with --encoding")
    format = format or formats.by_content(text[:_HEAD])
    if format.binary:
        return Input(format, BinaryContent(format.read_file([text.encode(errors="replace")])))
    return Input(format, TextContent([text], Encoding(errors="backslashreplace")))


def _open_file(
    file: BinaryIO, task: Task, format: Format | None, encoding: str | None, advance: Advance
) -> Input:
    status = _regular_file_status(file)
    size = status.st_size if status else 0
    reader = _FileReader(file, advance) if status else None
    head, blocks = _peek(reader.blocks() if reader else _pipe_blocks(file, advance))
    again: _Blocks | None = reader.blocks if reader else None
    is_compressed = head.startswith(compressed.SIGNATURE)
    if is_compressed:
        head, blocks = _peek(compressed.expand(blocks))
        again = (lambda: compressed.expand(reader.blocks())) if reader else None
        size = sys.maxsize  # Not known before the end.

    suffix = format_suffix(task.path) if task.path else ""
    if format is None and suffix in _OFFICE_SUFFIXES:
        raise InputError(
            "is an Office file that cannot be redacted; save it as DOCX, XLSX, PDF or text first"
        )
    format = format or _evident_format(head, suffix)
    content: TextContent | BinaryContent
    if format and format.binary:
        content = _binary_content(format, blocks, again if size > sizes.PART else None)
    else:
        again = again if size > stream.WINDOW else None
        content = _text_content(blocks, again, encoding, task, claims_text=bool(format) or _is_text(suffix))
        if format is None:
            format, chunks = stream.choose_format(content.chunks, suffix)
            content = content._replace(chunks=chunks)
        if format.binary:
            # Mail that came slowly, or was saved again in another encoding, such as UTF-16.
            content = _binary_content(
                format, (chunk.encode(errors="replace") for chunk in content.chunks), None
            )
    allowed = permissions.of_input(file.fileno()) if status else Permissions()
    return Input(format, content, allowed, is_compressed)


def _regular_file_status(file: BinaryIO) -> os.stat_result | None:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _evident_format(head: bytes, suffix: str) -> Format | None:
    """The first bytes of a binary format say more than a name does."""
    recognised = formats.by_content(head[:_HEAD].decode("latin-1"))
    return recognised if recognised.binary else formats.by_suffix(suffix)


def _is_text(suffix: str) -> bool:
    return suffix in _TEXT_SUFFIXES or _MEDIA_TYPES.types_map[True].get(suffix, "").startswith("text/")


def _binary_content(format: Format, blocks: Iterable[bytes], again: _Blocks | None) -> BinaryContent:
    read_again = (lambda: format.read_file(again())) if again and format.part_reader else None
    return BinaryContent(format.read_file(blocks), read_again)


def _text_content(
    blocks: Iterator[bytes], again: _Blocks | None, encoding: str | None, task: Task, *, claims_text: bool
) -> TextContent:
    try:
        found, chunks = decode(blocks, encoding, prefer_utf8=task.in_folder)
        first = list(islice(chunks, 1))
    except BinaryError as error:
        raise error if claims_text else NotTextError(str(error)) from None
    read_again = (lambda: decode(again(), encoding, prefer_utf8=task.in_folder)[1]) if again else None
    return TextContent(chain(first, chunks), found, read_again)


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough bytes to tell a format by, or a slow pipe's first lines; and `blocks` from their start again."""
    head = b""
    for block in blocks:
        head += block
        # Text needs no more than a signature's length here, so a pipe's first lines are not held up.
        if len(head) >= (_HEAD if b"\0" in head else _SIGNATURE):
            break
        if not block and b"\n" in head:
            return head, chain([head, b""], blocks)
    return head, chain([head] if head else [], blocks)


class _FileReader:
    """A regular file, which several passes may read at once."""

    def __init__(self, file: BinaryIO, advance: Advance) -> None:
        self._file, self._advance = file, advance
        self._start = self._furthest = file.tell()

    def blocks(self) -> Iterator[bytes]:
        position = self._start
        while True:
            self._file.seek(position)
            block = self._file.read(_BLOCK)
            if not block:
                return
            position += len(block)
            self._advance(max(0, position - self._furthest))
            self._furthest = max(position, self._furthest)
            yield block


def _pipe_blocks(file: BinaryIO, advance: Advance) -> Iterator[bytes]:
    """The pipe's bytes, with an empty block whenever it goes quiet, as behind `tail -f`."""
    read = file.read1 if isinstance(file, io.BufferedReader) else file.read
    # On Windows, `select` takes only sockets.
    is_watched = os.name != "nt" and not file.seekable()
    since, size = time.monotonic(), 0
    while block := read(_BLOCK):
        advance(len(block))
        size += len(block)
        yield block
        # A log that gains a line every moment is never quiet, and would take hours to fill a window.
        trickles = size < _TRICKLE_BYTES and time.monotonic() - since > _TRICKLE_SECONDS
        if is_watched and not select.select([file], [], [], 0 if trickles else _QUIET_SECONDS)[0]:
            yield b""
            since, size = time.monotonic(), 0
