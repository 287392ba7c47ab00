"""A file inside another: an archive's member, an attachment, a document's picture."""

import base64
import binascii
import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from pii_worker import formats
from pii_worker.errors import InputError, LimitError
from pii_worker.formats import FORMATS, Format, compressed, encoding, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.syntax import Replacement, replaced

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".svg", ".md")
"""Texts that may hold pictures as data URLs."""

# A shorter data URL is a bullet or a spacer.
_DATA_URL = r"data:[\w.+-]{1,40}/[\w.+-]{1,80}(?:;[\w=-]{1,80}){0,3}?;base64,[\w+/=%\r\n]{300,}+"
_ENCODED_FILE = re.compile(
    _DATA_URL
    + r"""
      | ^content-transfer-encoding:[ ]*base64 .*+\n (?:.++\n){0,20}? (?:\r?\n)?
        (?:[A-Za-z0-9+/]{4,}+=*+[ \r]*+(?:\n|\Z))++
      | ^begin[ ][0-7]{3}[ ]\S.*+\n (?:[ -`]++\r?\n)*+ (?:end$)?
      | ^-----BEGIN[ ]PGP[ ]MESSAGE.*+ (?:\n(?!-----END).*+)*+ (?:\n.*+)?""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


class UnreadError(InputError):
    """A file inside another cannot be read. The message says why, and the outer file goes on without it."""


class Embedded(NamedTuple):
    """`document` is built as bytes. `new_suffix` is added to the file's name if those are another format."""

    document: Document
    new_suffix: str = ""

    def built(self, replacements: Sequence[Replacement]) -> bytes:
        """The file with `replacements` made."""
        assert self.document.build is not None
        return self.document.build(replacements)


def read(
    name: str, data: bytes, outer: Context, usual: Format | None = None, charset: str | None = None
) -> Embedded:
    """The file `data`, which is called `name`.

    Args:
        name: Tells the format, where the first bytes do not.
        data: The whole file, which may be compressed with gzip.
        outer: The context of the file that holds it.
        usual: The format to assume where `name` tells none.
        charset: The encoding that is declared for it.
    """
    context = outer.inside()
    try:
        if data.startswith(compressed.SIGNATURE):
            return _read_compressed(name, data, context)
        format = formats.of_file(formats.suffix_of(name), data) or usual
        if format and format.binary:
            return Embedded(format.read(data, context), format.output_suffix)
        return _read_text(PurePosixPath(name).name, data, format, charset, context)
    except sizes.TooLargeError:
        raise
    except (InputError, LimitError) as error:
        raise UnreadError(what_it_is(error)) from None


def what_it_is(error: Exception | str) -> str:
    """The cause in `error`, as `Document.unread` words it: "a picture, ..." or "a file that is damaged"."""
    cause = str(error).partition(";")[0].replace(": ", ", ")
    return cause.removeprefix("is ") if cause.startswith(("is a ", "is an ")) else f"a file that {cause}"


def read_base64(name: str, digits: str, outer: Context) -> Embedded:
    """As `read`, for a file that is written in base64."""
    try:
        return read(name, base64.b64decode(digits), outer)
    except (binascii.Error, ValueError):
        raise UnreadError("a file whose base64 is damaged") from None


def holds_data_url(blocks: Iterable[bytes]) -> bool:
    """Whether the text that arrives as `blocks` has a file written into it."""
    return any(
        re.search(_DATA_URL.encode(), before[-999:] + block)
        for before, block in pairwise(chain([b""], blocks))
    )


def read_page(name: str, data: bytes, context: Context) -> Document:
    """A web page or Markdown file that `holds_data_url`."""
    document = _read_text(name, data, formats.by_suffix(formats.suffix_of(name)), None, context).document
    return document._replace(unread=tuple(f"body: {what}" for what in document.unread))


def without_encoded_files(text: str, context: Context) -> tuple[str, tuple[str, ...]]:
    """`text` less the data URLs, base64, uuencode and PGP that no detector can see into; and a word of it."""
    rest, count = _ENCODED_FILE.subn(lambda match: "data:," * match[0].lower().startswith("data:"), text)
    return text if context.keep_unread else rest, ("a picture or other encoded data in its text",) * bool(
        count
    )


def _read_compressed(name: str, data: bytes, context: Context) -> Embedded:
    blocks = []
    for block in compressed.expand([data]):
        context.spend("bytes", len(block))
        blocks.append(block)
    inner = read(name, sizes.whole(blocks), context)

    def build(replacements: Sequence[Replacement]) -> bytes:
        return b"".join(compressed.compress([inner.built(replacements)]))

    return Embedded(inner.document._replace(build=build))


def _read_text(
    name: str, data: bytes, format: Format | None, charset: str | None, context: Context
) -> Embedded:
    text, found = encoding.text_of(data, charset or context.encoding)
    format = format or formats.by_content(text[: formats.HEAD])
    if format.binary:  # Such as a mail that was saved again in UTF-16.
        return Embedded(format.read(text.encode(errors="replace"), context))
    unread: tuple[str, ...] = ()
    if format is FORMATS["html"] or name.lower().endswith(PAGE_SUFFIXES):
        text, unread = without_encoded_files(text, context)
    sizes.check_text(len(text))
    document = format.named(name).read(text)

    def build(replacements: Sequence[Replacement]) -> bytes:
        return b"".join(encoding.encode([replaced(text, replacements)], found))

    return Embedded(document._replace(notes=(*found.notes, *document.notes), unread=unread, build=build))
