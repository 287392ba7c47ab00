"""Formats cut their input into segments, and build it again from masked ones. See `document`.

To add a format, write a module with a function that returns a `Document`, and add a row to `FORMATS`.
Modules are imported at first use, so the worker never loads a library for documents that it cannot be sent.
"""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from pii_worker.formats import sizes
from pii_worker.formats.document import Document, plain
from pii_worker.text.spans import Text


class Format(NamedTuple):
    """A row of `FORMATS`. Functions are named `module:function`, within this package.

    Attributes:
        reader: Takes the input and returns a `Document`.
        suffixes: The file names that mean this format.
        checker: Refuses a request's text that is not valid. A file is read as far as it is valid instead.
        recogniser: Says whether the first few kilobytes of a text with no telling name are in this format.
        binary: The reader takes a whole file as bytes. Otherwise it takes text.
        windowed: A long file can be read a part at a time.
        output_suffix: Set if what is written back is not in this format, but is UTF-8 text.
        part_reader: Lets a binary file be of any size: takes blocks of bytes, and yields `Document`s.
    """

    reader: str
    suffixes: tuple[str, ...] = ()
    checker: str | None = None
    recogniser: str | None = None
    binary: bool = False
    windowed: bool = False
    output_suffix: str = ""
    part_reader: str | None = None

    def read(self, content: str | bytes) -> Document:
        """Cut `content` into segments."""
        document: Document = _function(self.reader)(content)
        return document

    def read_file(self, blocks: Iterable[bytes]) -> Iterator[Document]:
        """The documents of a file in a binary format, which arrives as `blocks`."""
        if self.part_reader:
            yield from _function(self.part_reader)(blocks)
        else:
            yield self.read(sizes.whole(blocks))


FORMATS = {
    "text": Format("text:read", windowed=True),
    "json": Format("json:read", (".json", ".jsonl", ".ndjson"), "json:check", "json:begins", windowed=True),
    "chat": Format("chat.request:read"),
    "csv": Format("csv:read_csv", (".csv", ".psv"), windowed=True),
    "tsv": Format("csv:read_tsv", (".tsv", ".tab"), windowed=True),
    "html": Format("html:read", (".html", ".htm", ".xhtml", ".xml"), recogniser="html:begins", windowed=True),
    "mail": Format(
        "mail:read",
        (".eml", ".mbox"),
        recogniser="mail:begins",
        binary=True,
        part_reader="mail:read_in_parts",
    ),
    "docx": Format("docx:read", (".docx", ".docm", ".dotx"), recogniser="signatures:is_docx", binary=True),
    "xlsx": Format("xlsx:read", (".xlsx", ".xlsm", ".xltx"), recogniser="signatures:is_xlsx", binary=True),
    "pdf": Format("pdf:read", (".pdf",), recogniser="signatures:is_pdf", binary=True, output_suffix=".txt"),
}


def read_text(text: Text, *, find_tables: bool = True) -> Document:
    """The document for a request's `text`, which must be valid in its format.

    Without `find_tables`, a plain text is one passage, whatever it holds.
    """
    format = FORMATS[text.format or "text"]
    if format.checker:
        _function(format.checker)(text.text)
    document = format.read(text.text) if find_tables or format is not FORMATS["text"] else plain(text.text)
    return document.under(text.context) if text.context else document


def by_suffix(suffix: str) -> Format | None:
    """The format that a file name's `suffix`, such as ".csv", stands for."""
    return next((format for format in FORMATS.values() if suffix.lower() in format.suffixes), None)


def by_content(head: str) -> Format:
    """The format of a text that begins with `head` and has no telling name."""
    recognised = (one for one in FORMATS.values() if one.recogniser and _function(one.recogniser)(head))
    return next(recognised, FORMATS["text"])


@cache
def _function(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = pkgutil.resolve_name(f"{__name__}.{name}")
    return function
