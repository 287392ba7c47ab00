"""What a PDF holds besides the look of its pages, and whether it is whole.

PDFium shows whatever it can of a damaged file, and says nothing of the rest. So pypdf goes through it first.
"""

import html
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pypdf
from pypdf.errors import LimitReachedError
from pypdf.generic import DictionaryObject, StreamObject

from pii_worker.errors import InputError
from pii_worker.formats.pdf.streams import (
    DAMAGED,
    INCOMPLETE,
    MAX_STREAM_BYTES,
    Streams,
    dictionary,
    resolved,
)
from pii_worker.formats.sizes import TooLargeError
from pii_worker.limits import MIB

MAX_PAGES = 10_000

_LOST_TEXT = ("Error -", "Impossible to decode", "Exceeded")
_HIDDEN = 0x22
_XMP_TEXT = re.compile(r"(?s)<dc:(creator|title|description|subject)\b[^>]*+>(.{0,9999}?)</dc:\1>")


class Annotation(NamedTuple):
    """A form field, a comment or a link. `rectangle` is in the page's own coordinates."""

    sort: str
    label: str
    text: str
    rectangle: tuple[float, ...]
    is_hidden: bool = False


class PageStructure(NamedTuple):
    """`has_patterns`: something on it may be filled with a picture. `draws_text`: it has some."""

    annotations: list[Annotation]
    has_patterns: bool
    draws_text: bool


class Structure(NamedTuple):
    """`data` is the file as PDFium should get it. `properties` are names and texts, bookmarks among them."""

    data: bytes
    pages: list[PageStructure]
    properties: list[tuple[str, str]]
    has_attachments: bool


def read_structure(data: bytes) -> Structure:
    """The structure of the PDF file `data`, unless it is damaged or over a limit."""
    if b"%PDF-" not in data[:1024]:
        raise InputError("is no PDF; give it the suffix that it needs")
    with _guarded() as complaints:
        reader = pypdf.PdfReader(io.BytesIO(data))
        # Many files are encrypted only to forbid printing or copying, and open with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError("is encrypted; save a copy without the password")
        root = reader.root_object
        declared = resolved(dictionary(root.get("/Pages")).get("/Count"))
        if len(reader.pages) > MAX_PAGES:
            raise TooLargeError(f"has more than {MAX_PAGES:,} pages")
        if not reader.pages or len(list(reader.pages)) != declared:
            raise InputError(DAMAGED.format("a page is missing"))
        streams = Streams()
        pages = [PageStructure(list(_annotations(page)), *streams.check(page)) for page in reader.pages]
        if complaints.lost_text:
            raise InputError(INCOMPLETE)
        sorts = {one.sort for page in pages for one in page.annotations}
        has_files = "/EmbeddedFiles" in dictionary(root.get("/Names")) or "/FileAttachment" in sorts
        if sorts - {"/Link"}:
            # Merging annotations into a page, PDFium loses the size and the fonts that it only inherits.
            output = io.BytesIO()
            pypdf.PdfWriter(clone_from=reader).write(output)
            data = output.getvalue()
        return Structure(data, pages, list(dict.fromkeys(_properties(reader))), has_files)


class _Complaints(logging.Handler):
    """pypdf logs what it works around, and quotes the file as it does. None of that may reach stderr."""

    lost_text = False

    def emit(self, record: logging.LogRecord) -> None:
        self.lost_text |= str(record.msg).startswith(_LOST_TEXT)


@contextmanager
def _guarded() -> Iterator[_Complaints]:
    """Runs pypdf within our limits, silently, and with errors that quote nothing."""
    logger, complaints = logging.getLogger("pypdf"), _Complaints()
    logger.propagate = False
    logger.addHandler(complaints)
    filters = ("zlib", "lzw", "run_length", "brotli", "array_based_stream")
    limits: dict[str, Any] = {f"{name}_maximum_output_length": MAX_STREAM_BYTES for name in filters}
    try:
        with pypdf.apply_configuration(jbig2dec_binary=None, **limits):
            yield complaints
    except (InputError, MemoryError):
        raise
    except LimitReachedError:
        what = f"has a part that is too complex or expands to more than {MAX_STREAM_BYTES // MIB} MiB"
        raise TooLargeError(what) from None
    except Exception:  # On a broken file, pypdf raises every kind.
        raise InputError(DAMAGED.format("its structure cannot be read")) from None
    finally:
        logger.removeHandler(complaints)


def _annotations(page: pypdf.PageObject) -> Iterator[Annotation]:
    listed = resolved(page.get("/Annots"))
    for one in filter(None, map(dictionary, listed if isinstance(listed, list) else ())):
        sort, corners = _string(one, "/Subtype"), resolved(one.get("/Rect"))
        rectangle = tuple(float(resolved(at)) for at in corners) if isinstance(corners, list) else ()
        rectangle = rectangle if len(rectangle) == 4 else (0, 0, 0, 0)
        flags = resolved(one.get("/F"))
        is_hidden = isinstance(flags, int) and bool(flags & _HIDDEN)
        if sort == "/Widget":
            field = DictionaryObject({**dictionary(one.get("/Parent")), **one})
            value = "" if field.get("/FT") == "/Btn" else _string(field, "/V")
            yield Annotation(sort, _string(field, "/TU") or _string(field, "/T"), value, rectangle, is_hidden)
        elif sort != "/Link":
            yield Annotation(sort, _string(one, "/T"), _string(one, "/Contents"), rectangle, is_hidden)
        if target := _string(dictionary(one.get("/A")), "/URI"):
            yield Annotation("/Link", "", target, rectangle, is_hidden=True)


def _properties(reader: pypdf.PdfReader) -> Iterator[tuple[str, str]]:
    info = dictionary(reader.trailer.get("/Info"))
    for key in info:
        if key not in ("/Creator", "/Producer", "/CreationDate", "/ModDate", "/Trapped"):
            yield key[1:], _string(info, key)
    if isinstance(metadata := resolved(reader.root_object.get("/Metadata")), StreamObject):
        for name, markup in _XMP_TEXT.findall(metadata.get_data()[:MIB].decode(errors="replace")):
            text = " ".join(html.unescape(re.sub("<[^<>]*>", " ", markup)).split())
            yield "Author" if name == "creator" else name.title(), text
    waiting, seen = [dictionary(reader.root_object.get("/Outlines"))], set()
    while waiting:
        if id(bookmark := waiting.pop()) not in seen:
            seen.add(id(bookmark))
            yield "Title", _string(bookmark, "/Title")
            waiting += filter(None, (dictionary(bookmark.get(key)) for key in ("/Next", "/First")))


def _string(holder: DictionaryObject, key: str) -> str:
    value = resolved(holder.get(key))
    return re.sub("[\0\f]", "", value.replace("\r", "\n")).strip() if isinstance(value, str) else ""
