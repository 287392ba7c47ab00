"""One page of a PDF: reading all that it shows, and painting it again."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pypdfium2 as pdfium

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.pages import ocr
from pii_worker.formats.pages.lines import Box, Glyph
from pii_worker.formats.pages.tables import Tables
from pii_worker.formats.pages.text import Mark, read_page
from pii_worker.formats.pdf import pictures
from pii_worker.formats.pdf.glyphs import Frame, read_glyphs
from pii_worker.formats.pdf.streams import INCOMPLETE
from pii_worker.formats.pdf.structure import PageStructure
from pii_worker.formats.pdf.writer import Writer
from pii_worker.formats.syntax import Replacement

DOTS_PER_INCH = 200
MAX_PIXELS = 40_000_000

_LONGEST_STAMP = 120
_FEWEST_DRAWN = 20
_MARGIN = 0.4
_LEFT_OUT = "This page is a scan that was not read, so it was left out."


class Page:
    """What is known of `source` once it is read.

    Attributes:
        text: Its text.
        unread: What it shows besides.
        is_scan: That is nearly all.
    """

    def __init__(
        self, source: pdfium.PdfPage, structure: PageStructure, tables: Tables, context: Context
    ) -> None:
        self.frame = frame = Frame(source)
        self._has_patterns, self._keeps_unread = structure.has_patterns, context.keep_unread
        glyphs, self._blanked, has_layer, self._lacking = read_glyphs(source, frame)
        found, is_ours = pictures.find_pictures(source, frame, has_patterns=structure.has_patterns)
        doubtful = [*self._blanked, *(picture.box for picture in found)]
        if structure.draws_text and not glyphs and not self._blanked:
            raise InputError(INCOMPLETE)
        self._is_exact = not has_layer
        self._shows_pictures = bool(found) or is_ours
        self._by_ocr = bool(doubtful) and ocr.is_installed() and not context.restores
        self._is_searchable_scan = has_layer and any(picture.is_large for picture in found)
        self.is_scan, self.unread = False, []
        if self._by_ocr:
            recognised, self._blanked = self._recognise(source, doubtful, glyphs)
            glyphs += recognised
            self._is_exact &= not recognised
            self.unread = [ocr.ILLEGIBLE] * bool(self._blanked)
        elif doubtful:
            area = sum((right - left) * (bottom - top) for left, top, right, bottom in doubtful)
            is_covered = 2 * area > frame.width * frame.height or len(doubtful) > max(
                len(glyphs), _FEWEST_DRAWN
            )
            self.is_scan = is_covered and len(glyphs) < _LONGEST_STAMP and not has_layer
            self.unread = [f"{what}, {ocr.NEEDED}" for what in dict.fromkeys(self._sorts(found))]
        fields = [
            (frame.box(*one.rectangle), one.label) for one in structure.annotations if one.sort == "/Widget"
        ]
        self.text = read_page(glyphs, tables, [field for field in fields if field[1]])

    def shows_text_in(self, box: Box) -> bool:
        """Whether a character's centre lies in `box`."""
        centres = (self.text.places[:, :2] + self.text.places[:, 2:4]) / 2
        return bool(((centres >= box[:2]) & (centres <= box[2:])).all(axis=1).any())

    def paint(
        self,
        source: pdfium.PdfPage,
        replacements: Sequence[Replacement],
        comments: Sequence[tuple[Box, str]],
        writer: Writer,
    ) -> None:
        """Give `writer` the page with `replacements` made. `source` must be freshly opened."""
        leaves_out = bool(self.unread) and not self._keeps_unread
        removes_pictures = leaves_out and not self._by_ocr
        if removes_pictures:
            for picture in pictures.find_pictures(source, self.frame, has_patterns=self._has_patterns).unread:
                if not (self._is_searchable_scan and picture.is_large):
                    pictures.remove(picture, leave_no_trace=self.is_scan)
        canvas = _Canvas(source, self.frame)
        marks = list(self._shown(canvas, replacements))
        if removes_pictures and self._is_searchable_scan:
            canvas.keep_only(mark.box for mark in marks)
        if removes_pictures and self.is_scan:
            width, height = self.frame.width, self.frame.height
            marks.append(Mark(_LEFT_OUT, (0.2 * width, 0.45 * height, 0.8 * width, 0.47 * height), 0, True))
        for box in self._blanked if leaves_out else ():
            canvas.area(box, _MARGIN)[:] = pictures.GREY
        for mark in marks:
            if mark.is_mask:
                canvas.area(mark.box, _MARGIN if self._is_exact else 3 * _MARGIN)[:] = 0
        writer.add_page(
            (self.frame.width, self.frame.height),
            canvas.pixels,
            marks,
            comments,
            is_photo=self._shows_pictures and (not removes_pictures or self._is_searchable_scan),
            was_read=leaves_out or not self.unread,
        )

    def _shown(self, canvas: "_Canvas", replacements: Sequence[Replacement]) -> Iterator[Mark]:
        """Text that cannot be seen, such as that under a black bar, must not come to light in a search."""
        for mark in self.text.marks(replacements, is_exact=self._is_exact):
            if not mark.is_mask and not self._lacking.isdisjoint(mark.text):
                canvas.area(mark.box)[:] = 255
                yield mark._replace(lacks_font=True)
            elif canvas.shows(mark.box) or (mark.is_mask and self._lacking):
                yield mark

    def _sorts(self, found: Sequence[pictures.Picture]) -> Iterable[str]:
        if self.is_scan:
            return ["a scan"]
        large = "the part of a scan outside its text layer" if self._is_searchable_scan else "a picture"
        sorts = [
            "drawn letters or a logo" if one.is_drawn else large if one.is_large else "a picture"
            for one in found
        ]
        return [*sorts, *["text in a font that does not name its letters"] * bool(self._blanked)]

    def _recognise(
        self, source: pdfium.PdfPage, doubtful: Sequence[Box], known: Sequence[Glyph]
    ) -> tuple[list[Glyph], list[Box]]:
        """The text in the `doubtful` boxes, besides that which is `known`; and the illegible writing."""
        canvas = _Canvas(source, self.frame)
        canvas.keep_only(doubtful)
        for glyph in known:
            if (area := canvas.area(glyph.box, _MARGIN)).size:
                area[:] = area[0, 0]
        corners = np.array(doubtful)
        around = (*(corners[:, :2].min(axis=0) - 8).tolist(), *(corners[:, 2:].max(axis=0) + 8).tolist())
        rows, columns = canvas.slices((around[0], around[1], around[2], around[3]), 0)
        reading = ocr.read(canvas.pixels[rows, columns])

        def on_page(box: Box) -> Box:
            x, y, scale = columns.start, rows.start, canvas.scale
            return (box[0] + x) / scale, (box[1] + y) / scale, (box[2] + x) / scale, (box[3] + y) / scale

        glyphs = []
        for glyph in reading.glyphs:
            x, y, _, _ = on_page((glyph.x, glyph.y, 0, 0))
            glyphs.append(glyph._replace(box=on_page(glyph.box), x=x, y=y, size=glyph.size / canvas.scale))
        return glyphs, [on_page(box) for box in reading.illegible]


class _Canvas:
    """The `pixels` of a page. Boxes are in points, of which each is `scale` pixels."""

    def __init__(self, source: pdfium.PdfPage, frame: Frame) -> None:
        area = max(frame.width, 72) * max(frame.height, 72)
        self.scale = min(DOTS_PER_INCH / 72, math.sqrt(MAX_PIXELS / area))
        # An annotation that was not merged into the page was not read.
        bitmap = source.render(self.scale, draw_annots=False, may_draw_forms=False, rev_byteorder=True)
        self.pixels: ocr.Pixels = bitmap.to_numpy()[:, :, :3]

    def slices(self, box: Box, margin: float) -> tuple[slice, slice]:
        left, top = (max(0, math.floor((edge - margin) * self.scale)) for edge in box[:2])
        right, bottom = (max(0, math.ceil((edge + margin) * self.scale)) for edge in box[2:])
        return slice(top, bottom), slice(left, right)

    def area(self, box: Box, margin: float = 0) -> ocr.Pixels:
        return self.pixels[self.slices(box, margin)]

    def shows(self, box: Box) -> bool:
        area = self.area(box)
        return bool(area.size and (area != area[0, 0]).any())

    def keep_only(self, boxes: Iterable[Box]) -> None:
        kept = np.full_like(self.pixels, 255)
        for box in boxes:
            kept[self.slices(box, 3 * _MARGIN)] = self.area(box, 3 * _MARGIN)
        self.pixels = kept
