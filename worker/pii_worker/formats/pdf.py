"""PDF files. They give their text, page by page, and never another PDF.

Text that is only covered stays in a PDF, as do fonts cut down to a name's letters and earlier revisions. So
nothing of the file is passed on. A page that shows something but has no text is an error, since it may be a
scan, and leaving it out would make the result look complete.
"""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import pypdf
from pypdf.errors import LimitReachedError
from pypdf.generic import DictionaryObject

from pii_worker.errors import InputError
from pii_worker.formats import text as prose
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import replaced
from pii_worker.limits import MIB

MAX_PAGES = 10_000
MAX_STREAM_BYTES = 16 * MIB
MAX_CONTENT_BYTES = 64 * MIB
MAX_CHARACTERS = 16_000_000
PAGE_END = "\n\f"

_DAMAGED = "is damaged ({}); open it in a PDF viewer, and save or print it as a new PDF"
_OVER_LIMIT = "{}, which is over the limit; split it, or export it as text"
_PAINTS = frozenset([b"INLINE IMAGE", *b"Do Tj TJ ' \" S s f F f* B B* b b* sh".split()])
_UNREADABLE = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_NOT_IN_OUTPUT = re.compile("[\0\f\ud800-\udfff]")
_COLUMN_GAP = re.compile(" {3,}")
_LOST_TEXT = ("Error -", "Impossible to decode", "Exceeded")
_MOST_PAGES_NAMED = 20


def read(data: bytes) -> Document:
    """The text of the PDF file `data`. Its `build` gives UTF-8, with a form feed after each page."""
    if b"%PDF-" not in data[:1024]:
        raise InputError("is no PDF; give it the suffix that it needs")
    pages, has_attachments = _read_pages(data)
    scans = [page.number for page in pages if page.lacks_text]
    if scans or not any(page.text for page in pages):
        where = _pages(scans or [page.number for page in pages])
        raise InputError(
            f"has no text layer on {where}; run OCR on it first, or take out what is only a picture"
        )
    texts = [page.text + PAGE_END for page in pages]
    document = prose.read("".join(texts))
    starts = accumulate(map(len, texts), initial=0)
    return document._replace(
        segments=[piece for segment in document.segments for piece in _by_page(document.text, segment)],
        notes=(*document.notes, *_notes(pages, has_attachments)),
        places=tuple((start, f"page {page.number}") for start, page in zip(starts, pages, strict=False)),
        build=lambda replacements: replaced(document.text, replacements).encode(errors="replace"),
    )


def _by_page(text: str, segment: Segment) -> Iterator[Segment]:
    """A value that runs on to the next page must not take the end of its page with it."""
    start = segment.start
    for piece in text[segment.start : segment.end].split(PAGE_END):
        if piece:
            yield segment._replace(start=start, end=start + len(piece))
        start += len(piece) + len(PAGE_END)


class _Complaints(logging.Handler):
    """pypdf logs what it works around, and quotes the file as it does. None of that may reach stderr."""

    lost_text = False

    def emit(self, record: logging.LogRecord) -> None:
        self.lost_text |= str(record.msg).startswith(_LOST_TEXT)


class _Page:
    """The `text` of a page, followed by that of its form fields, comments and links."""

    def __init__(self, number: int, page: pypdf.PageObject) -> None:
        self.number = number
        self._operators: set[bytes] = set()
        body = page.extract_text(visitor_operand_before=self._see).strip()
        is_readable = 2 * len(_UNREADABLE.findall(body)) < len("".join(body.split()))
        is_painted = bool(self._operators & _PAINTS) or (not self._operators and _is_drawn_on(page))
        self.lacks_text = not is_readable and is_painted
        self.has_picture = b"INLINE IMAGE" in self._operators or (
            b"Do" in self._operators and _has_image(page)
        )
        annotations = [one for one in map(_dictionary, _list(page, "/Annots")) if one]
        self.has_attachment = any(one.get("/Subtype") == "/FileAttachment" for one in annotations)
        lines = dict.fromkeys(line for one in annotations for line in _annotation_lines(one))
        text = "\n".join([_with_columns(body, page), *lines]).strip()
        self.text = _NOT_IN_OUTPUT.sub("\ufffd", text)

    def _see(self, operator: bytes, *_: object) -> None:
        self._operators.add(operator)


def _read_pages(data: bytes) -> tuple[list[_Page], bool]:
    """The pages, and whether files are attached."""
    with _guarded() as complaints:
        reader = pypdf.PdfReader(io.BytesIO(data))
        # Many files are encrypted only to forbid printing or copying, and open with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError("is encrypted; save a copy without the password")
        _check_size(reader)
        pages, characters = [], 0
        for number, page in enumerate(reader.pages, 1):
            pages.append(_Page(number, page))
            characters += len(pages[-1].text)
            if complaints.lost_text:
                raise InputError(_DAMAGED.format("not all of its text can be read"))
            if characters > MAX_CHARACTERS:
                raise InputError(_OVER_LIMIT.format(f"holds more than {MAX_CHARACTERS:,} characters of text"))
        has_files = "/EmbeddedFiles" in _dictionary(reader.root_object.get("/Names"))
        return pages, has_files or any(page.has_attachment for page in pages)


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
        raise InputError(_OVER_LIMIT.format(what)) from None
    except Exception:  # On a broken file, pypdf raises every kind.
        raise InputError(_DAMAGED.format("its structure cannot be read")) from None
    finally:
        logger.removeHandler(complaints)


def _check_size(reader: pypdf.PdfReader) -> None:
    if not reader.pages:
        raise InputError(_DAMAGED.format("it has no pages"))
    if len(reader.pages) > MAX_PAGES:
        raise InputError(_OVER_LIMIT.format(f"has more than {MAX_PAGES:,} pages"))
    size = 0
    for page in reader.pages:
        content = page.get_contents()
        size += 0 if content is None else len(content.get_data())
        if size > MAX_CONTENT_BYTES:
            raise InputError(_OVER_LIMIT.format(f"expands to more than {MAX_CONTENT_BYTES // MIB} MiB"))


def _with_columns(text: str, page: pypdf.PageObject) -> str:
    """`text`, with tabs between the cells of its tables, so that a value is read under its header.

    pypdf's layout mode shows the columns, but it doubles spaces within values and leaves some text out. So it
    is used only for the lines that have as many wide gaps as a line next to them.
    """
    if "\n" not in text:
        return text
    laid_out = page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
    rows = [_COLUMN_GAP.split(line.strip()) for line in laid_out.splitlines() if line.strip()]
    widths = [0, *map(len, rows), 0]
    tabbed = {
        "".join("".join(row).split()): "\t".join(" ".join(cell.split()) for cell in row)
        for index, row in enumerate(rows)
        if len(row) > 1 and len(row) in (widths[index], widths[index + 2])
    }
    return "\n".join(tabbed.get("".join(line.split()), line) for line in text.split("\n"))


def _annotation_lines(annotation: DictionaryObject) -> Iterator[str]:
    if annotation.get("/Subtype") == "/Widget":
        field = DictionaryObject({**_dictionary(annotation.get("/Parent")), **annotation})
        label, value = _string(field, "/TU") or _string(field, "/T"), _string(field, "/V")
        if value:
            yield f"{label}: {value}"
    elif annotation.get("/Subtype") != "/Link" and (comment := _string(annotation, "/Contents")):
        author = _string(annotation, "/T")
        yield f"Comment by {author}: {comment}" if author else comment
    if target := _string(_dictionary(annotation.get("/A")), "/URI"):
        yield f"Link: {target}"


def _is_drawn_on(page: pypdf.PageObject) -> bool:
    """pypdf does not look at a page that has no resources, which may still hold an inline picture."""
    content = page.get_contents()
    return content is not None and any(operator in _PAINTS for _, operator in content.operations)


def _has_image(page: pypdf.PageObject) -> bool:
    waiting: list[DictionaryObject] = [page]
    seen: set[int] = set()
    while waiting:
        drawn = _dictionary(_dictionary(waiting.pop().get("/Resources")).get("/XObject"))
        for one in map(_dictionary, drawn.values()):
            if one.get("/Subtype") == "/Image":
                return True
            waiting += [] if id(one) in seen else [one]
            seen.add(id(one))
    return False


def _resolved(value: Any) -> Any:
    return None if value is None else value.get_object()


def _dictionary(value: Any) -> DictionaryObject:
    resolved = _resolved(value)
    return resolved if isinstance(resolved, DictionaryObject) else DictionaryObject()


def _list(holder: DictionaryObject, key: str) -> list[Any]:
    value = _resolved(holder.get(key))
    return value if isinstance(value, list) else []


def _string(holder: DictionaryObject, key: str) -> str:
    value = _resolved(holder.get(key))
    return value.replace("\r", "\n").strip() if isinstance(value, str) else ""


def _notes(pages: list[_Page], has_attachments: bool) -> Iterator[str]:
    if pictured := [page.number for page in pages if page.has_picture]:
        yield f"the pictures on {_pages(pictured)} were not read, and are left out of the text"
    if empty := [page.number for page in pages if not page.text]:
        yield f"there is nothing at all on {_pages(empty)}"
    if has_attachments:
        yield "the files attached to it were not read, and are left out of the text"


def _pages(numbers: list[int]) -> str:
    named = ", ".join(map(str, numbers[:_MOST_PAGES_NAMED]))
    more = f" and {len(numbers) - _MOST_PAGES_NAMED} more" if len(numbers) > _MOST_PAGES_NAMED else ""
    return f"page {named}" if len(numbers) == 1 else f"pages {named}{more}"
