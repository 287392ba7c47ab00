"""PDF files. The copy is a new PDF: each page a picture with the values painted over, under its masked text.

Text that is only covered stays in a PDF, as do fonts cut down to a name's letters and earlier revisions. So
nothing of the file is passed on but the look of its pages, and of that only what was read.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import pypdfium2 as pdfium

from pii_worker.errors import InputError
from pii_worker.formats import authors, layout, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, shifted
from pii_worker.formats.grid import NO_HEADING
from pii_worker.formats.pages.lines import Box
from pii_worker.formats.pages.tables import Tables
from pii_worker.formats.parts import Changes, Parts, Writer, cut_at, split_replacements
from pii_worker.formats.pdf import writer
from pii_worker.formats.pdf.page import Page
from pii_worker.formats.pdf.streams import DAMAGED
from pii_worker.formats.pdf.structure import Annotation, Structure, read_structure
from pii_worker.formats.syntax import Replacement, replaced

PAGE_END = "\n\f"

_Remark = tuple[Annotation, Writer[str]]


def read(data: bytes, context: Context) -> Document:
    """The text of the PDF file `data`: its pages, then its comments and links, then its properties."""
    structure, tables = read_structure(data), Tables()
    pages: list[Page] = []
    characters = 0
    for source, its in zip(_sources(structure, context), structure.pages, strict=True):
        with _guarded():
            pages.append(Page(source, its, tables, context))
        sizes.check_text(characters := characters + len(pages[-1].text.text))
    scans = [page for page in pages if page.is_scan]
    if scans and not context.keep_unread and all(page.is_scan or not page.text.text for page in pages):
        raise InputError("is a scan with no text layer; install the extra ocr, which reads scans")

    parts, starts = Parts(), list(accumulate((len(page.text.text + PAGE_END) for page in pages), initial=0))
    own = parts.add((), _body(pages, starts))
    remarks = [
        list(_read_page(parts, f"page {number}", page, its.annotations))
        for number, (page, its) in enumerate(zip(pages, structure.pages, strict=True), 1)
    ]
    _read_properties(parts, structure, context)

    def build(changes: Changes) -> bytes:
        by_page = zip(pages, split_replacements(own(changes), starts), remarks, strict=False)
        if context.as_text:
            return "".join(_as_text(*one, changes) for one in by_page).encode(errors="replace")
        output = writer.Writer()
        for source, (page, replacements, its) in zip(_sources(structure, context), by_page, strict=True):
            with _guarded():
                page.paint(source, replacements, list(_comments(page, its, changes)), output)
        return output.finish()

    document = parts.document(build)
    return document._replace(places=tuple((at, name.removeprefix("body, ")) for at, name in document.places))


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except (pdfium.PdfiumError, ValueError, OverflowError):  # The last two from a place that is no number.
        raise InputError(DAMAGED.format("a page cannot be shown")) from None


def _sources(structure: Structure, context: Context) -> Iterator[pdfium.PdfPage]:
    """Each page, with its filled fields and its stamps made a part of it, so that they are read with it."""
    with _guarded(), pdfium.PdfDocument(structure.data) as document:
        if len(document) != len(structure.pages):
            raise InputError(DAMAGED.format("a page is missing"))
        if document.get_formtype() == pdfium.raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
        for index, its in enumerate(structure.pages):
            context.progress(f"page {index + 1} of {len(document)}")
            page = document[index]
            if any(annotation.sort != "/Link" for annotation in its.annotations):
                pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
                page.close()
                page = document[index]
            yield page
            page.close()


def _body(pages: Sequence[Page], starts: Sequence[int]) -> Document:
    """The pages as one text, since a sentence may run on to the next."""
    text = "".join(page.text.text + PAGE_END for page in pages)
    cells = [
        cell for page, start in zip(pages, starts, strict=False) for cell in shifted(page.text.cells, start)
    ]
    document = layout.with_cells(text, cells)
    # A value that runs on to the next page must not take the end of its page with it.
    ends = [edge for start in starts[1:] for edge in (start - len(PAGE_END), start)]
    return document._replace(
        segments=[piece for segment in document.segments for piece in cut_at(text, segment, ends)],
        places=tuple((start, f"page {number}") for number, start in enumerate(starts[:-1], 1)),
    )


def _read_page(parts: Parts, place: str, page: Page, annotations: Sequence[Annotation]) -> Iterator[_Remark]:
    """Name what was not read of `page`, and add the texts that it does not show."""
    for what in page.unread:
        parts.add_unread((place,), what)
    if not page.text.text and not page.unread:
        parts.warn((place,), "has no text")
    for one in dict.fromkeys(annotations):
        is_shown = one.sort in ("/Widget", "/FreeText") and page.shows_text_in(page.frame.box(*one.rectangle))
        if one.text and not is_shown:
            where = (place, {"/Widget": "a field", "/Link": "a link"}.get(one.sort, "a comment"))
            author = None if one.sort == "/Widget" else authors.heading_for(one.label)
            label = parts.add_field(where, one.label, author.keys[0] if author else None)
            text = parts.add_field(where, one.text, one.label if one.sort == "/Widget" else None)
            yield one, _labelled(label, text)


def _labelled(label: Writer[str], text: Writer[str]) -> Writer[str]:
    return lambda changes: ": ".join(filter(None, [label(changes), text(changes)]))


def _read_properties(parts: Parts, structure: Structure, context: Context) -> None:
    """None of these is copied. They are read so that a check reports them."""
    for name, text in structure.properties:
        heading = authors.heading_for(text) if name == "Author" else NO_HEADING._replace(keys=(name,))
        if heading:
            parts.add_field(("properties",), text, heading.keys[0])
    if structure.has_attachments and context.keep_unread:
        parts.warn(("attachments",), "are left out, since a copy holds nothing of the PDF itself")
    elif structure.has_attachments:
        parts.add_unread(("attachments",), "a file attached to a PDF")


def _comments(page: Page, remarks: Sequence[_Remark], changes: Changes) -> Iterator[tuple[Box, str]]:
    """A filled field that could not be drawn becomes one too."""
    for one, write in remarks:
        if not one.is_hidden:
            yield page.frame.box(*one.rectangle), write(changes)


def _as_text(page: Page, replacements: list[Replacement], remarks: list[_Remark], changes: Changes) -> str:
    kept, at = [], 0
    for one in sorted([*replacements, *page.text.wraps]):
        if one[0] >= at:  # A placeholder takes in the ends of the lines that its value ran over.
            kept.append(one)
            at = one[1]
    lines = [replaced(page.text.text, kept), *(write(changes) for _, write in remarks)]
    return "\n".join(lines).strip() + PAGE_END
