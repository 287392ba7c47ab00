"""Opening an input: undoing its compression, and telling its format and encoding."""

import io
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pii_worker import formats
from pii_worker.errors import InputError
from pii_worker.files import permissions, stream
from pii_worker.files.permissions import Permissions
from pii_worker.files.plan import Task, format_suffix
from pii_worker.formats import Format, compressed, embedded, signatures, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.encoding import BinaryError, Encoding, NotTextError, decode, identify
from pii_worker.formats.file_names import is_text_suffix

_BLOCK = 1 << 16
_SIGNATURE = 8
_QUIET_SECONDS = 0.5
_TRICKLE_BYTES, _TRICKLE_SECONDS = 1 << 12, 2

Advance = Callable[[int], object]
"""Is told each number of bytes read, for a progress bar."""

_Blocks = Callable[[], Iterator[bytes]]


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
    path: Path | None = None


@contextmanager
def open_input(
    task: Task, format: Format | None, encoding: str | None, advance: Advance, context: Context | None = None
) -> Iterator[Input]:
    """The input of `task`.

    Args:
        task: A file, a given text, or stdin.
        format: What to read it as. If None, its name or its first bytes decide.
        encoding: For a text that is not UTF-8.
        advance: Is told of the progress.
        context: How to read a binary format.
    """
    context = replace(context or Context(), encoding=encoding)
    if task.problem:
        raise InputError(task.problem)
    if task.text is not None:
        yield _given_text(task.text, format, context)
        return
    if task.path is None and sys.stdin is None:
        raise InputError("is closed; give TEXT or -f")
    with ExitStack() as stack:
        file = stack.enter_context(task.path.open("rb")) if task.path else sys.stdin.buffer
        yield _open_file(file, task, format, context, advance)


def _given_text(text: str, format: Format | None, context: Context) -> Input:
    if any("\udc80" <= character <= "\udcff" for character in text):
        raise InputError("is not valid UTF-8; pipe it in and name its encoding with --encoding")
    format = format or formats.by_content(text[: formats.HEAD])
    if format.binary:
        return Input(format, BinaryContent(format.read_file([text.encode(errors="replace")], context)))
    return Input(format, TextContent([text], Encoding(errors="backslashreplace")))


def _open_file(
    file: BinaryIO, task: Task, format: Format | None, context: Context, advance: Advance
) -> Input:
    status = _regular_file_status(file)
    size = status.st_size if status else 0
    reader = _FileReader(file, advance) if status else None
    head, blocks = _peek(reader.blocks() if reader else _pipe_blocks(file, advance))
    again: _Blocks | None = partial(reader.blocks, is_counted=False) if reader else None
    is_compressed = head.startswith(compressed.SIGNATURE)
    if is_compressed:
        head, blocks = _peek(compressed.expand(blocks))
        again = (lambda: compressed.expand(reader.blocks(is_counted=False))) if reader else None
        # Expanding is far quicker than masking, so a file over the limit is refused at once.
        size = sum(map(len, again())) if again else 0

    suffix = format_suffix(task.path) if task.path else ""
    start = head[: formats.HEAD].decode("latin-1")
    if format and not format.binary and (signatures.is_pdf(start) or signatures.is_rtf(start)):
        raise InputError("is a PDF or RTF file, in which text cannot be read as it stands; leave --as out")
    format = format or formats.of_file(suffix, head)
    content: TextContent | BinaryContent
    if format and format.binary:
        content = _binary_content(format, blocks, again if size > sizes.PART else None, context)
    elif suffix in embedded.PAGE_SUFFIXES and again and task.path and embedded.holds_data_url(again()):
        # A window can only be masked, and a picture must be cut out.
        format, content = (
            formats.FORMATS["text"],
            BinaryContent([embedded.read_page(task.path.name, sizes.whole(blocks), context)]),
        )
    else:
        found = identify(_sample(head, again), context.encoding, prefer_utf8=task.in_folder)
        content = _text_content(blocks, found, claims_text=bool(format) or is_text_suffix(suffix))
        if again and size > stream.WINDOW:
            content = content._replace(read_again=lambda: decode(again(), found))
        if format is None:
            format, chunks = stream.choose_format(content.chunks, "")
            content = content._replace(chunks=chunks)
        if format.binary:
            # Mail that came slowly, or was saved again in another encoding, such as UTF-16.
            blocks = (chunk.encode(errors="replace") for chunk in content.chunks)
            content = _binary_content(format, blocks, None, context)
    allowed = permissions.of_input(file.fileno()) if status else Permissions()
    return Input(
        format.named(task.path.name) if task.path else format, content, allowed, is_compressed, task.path
    )


def _regular_file_status(file: BinaryIO) -> os.stat_result | None:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _binary_content(
    format: Format, blocks: Iterable[bytes], again: _Blocks | None, context: Context
) -> BinaryContent:
    read_again = (lambda: format.read_file(again(), context)) if again and format.part_reader else None
    return BinaryContent(format.read_file(blocks, context), read_again)


def _text_content(blocks: Iterator[bytes], found: Encoding, *, claims_text: bool) -> TextContent:
    chunks = decode(blocks, found)
    try:
        first = list(islice(chunks, 1))
    except BinaryError as error:
        raise error if claims_text else NotTextError(str(error)) from None
    return TextContent(chain(first, chunks), found)


def _sample(head: bytes, again: _Blocks | None) -> bytes:
    """What tells the encoding. An export may have its first accent after thousands of rows."""
    if again is None or not head.isascii() or b"\0" in head:
        return head
    rest = dropwhile(bytes.isascii, again())
    return b"".join(islice(rest, 2)).partition(b"\0")[0]


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough bytes to tell a format by, or a slow pipe's first lines; and `blocks` from their start again."""
    head = b""
    for block in blocks:
        head += block
        # Text needs no more than a signature's length here, so a pipe's first lines are not held up.
        if len(head) >= (formats.HEAD if b"\0" in head else _SIGNATURE):
            break
        if not block and b"\n" in head:
            return head, chain([head, b""], blocks)
    return head, chain([head] if head else [], blocks)


class _FileReader:
    """A regular file, which several passes may read at once."""

    def __init__(self, file: BinaryIO, advance: Advance) -> None:
        self._file, self._advance = file, advance
        self._start = file.tell()

    def blocks(self, *, is_counted: bool = True) -> Iterator[bytes]:
        position = self._start
        while True:
            self._file.seek(position)
            block = self._file.read(_BLOCK)
            if not block:
                return
            position += len(block)
            self._advance(len(block) * is_counted)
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
