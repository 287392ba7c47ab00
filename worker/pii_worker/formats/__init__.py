"""Formats cut their input into segments, and build it again from masked ones. See `document`.

To add a format, write a module with a function that returns a `Document`, and add a row to `FORMATS`.
Modules are imported at first use, so the worker never loads a library for documents that it cannot be sent.
"""

import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats import signatures, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, plain
from pii_worker.text.spans import Text

HEAD = 1 << 15
"""How much of a file is enough to tell its format by."""

OLD_OFFICE = "is an Office file that is encrypted or in an old format; save it as DOCX, XLSX or PPTX first"
_OLD_OFFICE_SUFFIXES = (".doc", ".xls", ".ppt")
_ONE_VALUE = re.compile(r"\S{1,4096}\s*")


class Format(NamedTuple):
    """A row of `FORMATS`. Functions are named `module:function`, within this package.

    Attributes:
        reader: Takes the input and returns a `Document`.
        suffixes: The file names that mean this format.
        checker: Refuses a request's text that is not valid. A file is read as far as it is valid instead.
        recogniser: Says whether the first few kilobytes of a text with no telling name are in this format.
        binary: The reader takes a whole file as bytes, and a `Context`. Otherwise it takes text.
        windowed: A long file can be read a part at a time.
        output_suffix: Set if what is written back is in another format.
        part_reader: Lets a binary file be of any size: takes blocks of bytes, and yields `Document`s.
        key: See `named`.
    """

    reader: str
    suffixes: tuple[str, ...] = ()
    checker: str | None = None
    recogniser: str | None = None
    binary: bool = False
    windowed: bool = False
    output_suffix: str = ""
    part_reader: str | None = None
    key: str = ""

    def read(self, content: str | bytes, context: Context | None = None) -> Document:
        """Cut `content` into segments."""
        arguments = (content, context or Context()) if self.binary else (content,)
        document: Document = _function(self.reader)(*arguments)
        return document.under(self.key) if self.key and _ONE_VALUE.fullmatch(document.text) else document

    def read_file(self, blocks: Iterable[bytes], context: Context) -> Iterator[Document]:
        """The documents of a file in a binary format, which arrives as `blocks`."""
        if self.part_reader:
            yield from _function(self.part_reader)(blocks, context)
        else:
            yield self.read(sizes.whole(blocks), context)

    def named(self, name: str) -> "Format":
        """This format for the file `name`. Only its name explains a lone value, such as in `master.key`."""
        key = re.sub(r"\W+", " ", name.removesuffix(".txt")).strip()
        return self._replace(key=key) if self is FORMATS["text"] else self


def _binary(reader: str, suffixes: str, signature: str | None = None, **more: Any) -> Format:
    recogniser = signature and f"signatures:{signature}"
    return Format(reader, tuple(suffixes.split()), recogniser=recogniser, binary=True, **more)


FORMATS = {
    "text": Format("text:read", windowed=True),
    "notebook": _binary("notebook:read", ".ipynb", "is_notebook"),
    "json": Format("json:read", (".json", ".jsonl", ".ndjson"), "json:check", "json:begins", windowed=True),
    "chat": Format("chat.request:read"),
    "csv": Format("csv:read_csv", (".csv", ".psv"), windowed=True),
    "tsv": Format("csv:read_tsv", (".tsv", ".tab"), windowed=True),
    "html": Format("html:read", (".html", ".htm", ".xhtml", ".xml"), recogniser="html:begins", windowed=True),
    "vcard": _binary("vcard:read", ".vcf .vcard .ics .ical", "is_card", part_reader="vcard:read_in_parts"),
    "mail": Format(
        "mail:read",
        (".eml", ".mbox", ".mht", ".mhtml"),
        recogniser="mail:begins",
        binary=True,
        part_reader="mail:read_in_parts",
    ),
    "msg": _binary("msg:read", ".msg", "is_compound", output_suffix=".eml"),
    "docx": _binary("docx:read", ".docx .docm .dotx .dotm"),
    "xlsx": _binary("xlsx:read", ".xlsx .xlsm .xltx .xltm"),
    "pptx": _binary("pptx:read", ".pptx .pptm .ppsx .potx"),
    "odf": _binary("odf:read", ".odt .ods .odp .odg .ott .ots .otp"),
    "rtf": _binary("rtf:read", ".rtf", "is_rtf"),
    "pdf": _binary("pdf:read", ".pdf", "is_pdf"),
    "picture": _binary("picture:read", ".png .jpg .jpeg .gif .tif .tiff .webp .bmp", "is_picture"),
    "zip": _binary("zip:read", ".zip", "is_zip"),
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


def suffix_of(name: str) -> str:
    """The suffix that tells the format of the file `name`: ".csv" for both `a.CSV` and `a.csv.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def by_suffix(suffix: str) -> Format | None:
    """The format that a file name's `suffix`, such as ".csv", stands for."""
    return next((format for format in FORMATS.values() if suffix.lower() in format.suffixes), None)


def by_content(head: str) -> Format:
    """The format of a text that begins with `head` and has no telling name."""
    recognised = (one for one in FORMATS.values() if one.recogniser and _function(one.recogniser)(head))
    return next(recognised, FORMATS["text"])


def of_file(suffix: str, start: bytes) -> Format | None:
    """The format of a file that begins with `start`. None if only its decoded text can tell.

    The first bytes of a binary format say more than a name does.
    """
    head = start[:HEAD].decode("latin-1")
    recognised, named = by_content(head), by_suffix(suffix)
    if suffix and not named:
        # Programs and data are packed in the same containers as documents are.
        is_program = recognised is FORMATS["zip"] and not signatures.is_office(head)
        recognised = FORMATS["text"] if is_program or recognised is FORMATS["msg"] else recognised
    if recognised.binary:
        return recognised
    if suffix in _OLD_OFFICE_SUFFIXES:
        raise InputError(OLD_OFFICE)
    # Other programs than Outlook and address books use these suffixes, for plain text.
    return None if suffix in (".msg", ".vcf") else named


@cache
def _function(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = pkgutil.resolve_name(f"{__name__}.{name}")
    return function
