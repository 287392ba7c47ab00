"""What a PDF page shows that is not text and may still be read by a person: pictures, and drawn letters."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pii_worker.formats.pages.lines import Box
from pii_worker.formats.pdf.glyphs import Frame
from pii_worker.formats.pdf.writer import OUR_MARK

GREY = 217

# PDFium gives this as the colour of a pattern.
_PATTERN = (191, 191, 191)
_SMALLEST_PICTURE = 8
# A rounded box has twelve, a circle as many, and the letter "o" twice that.
_CURVE_POINTS_OF_A_LETTER = 18
_TALLEST_LETTER = 100


class Picture(NamedTuple):
    """One of the page's objects. It `is_large` if it covers half of the page, as a scan does."""

    handle: Any
    box: Box
    is_large: bool
    is_drawn: bool = False


class Pictures(NamedTuple):
    """`is_ours`: the page was painted by this program, which had read all that it shows."""

    unread: list[Picture]
    is_ours: bool


def find_pictures(page: pdfium.PdfPage, frame: Frame, *, has_patterns: bool) -> Pictures:
    """The pictures on `page`."""
    found: list[Picture] = []
    shapes: list[tuple[Any, pdfium.PdfMatrix]] = []
    letters: list[Picture] = []
    is_ours = False

    def picture(handle: Any, matrix: pdfium.PdfMatrix, *, is_drawn: bool = False) -> Picture:
        bounds = [ctypes.c_float() for _ in range(4)]
        raw.FPDFPageObj_GetBounds(handle, *bounds)
        left, top, right, bottom = box = matrix.on_rect(*(bound.value for bound in bounds))
        return Picture(
            handle, box, 2 * (right - left) * (bottom - top) > frame.width * frame.height, is_drawn
        )

    count = raw.FPDFPage_CountObjects(page)
    for handle, sort, matrix in _leaves(
        [raw.FPDFPage_GetObject(page, at) for at in range(count)], frame.matrix
    ):
        if sort == raw.FPDF_PAGEOBJ_IMAGE and _has_our_mark(handle):
            is_ours = True
        elif sort == raw.FPDF_PAGEOBJ_IMAGE and _longer_side(handle) > _SMALLEST_PICTURE:
            found.append(picture(handle, matrix))
        elif sort == raw.FPDF_PAGEOBJ_PATH and _is_filled(handle):
            if has_patterns and _fill_colour(handle) == _PATTERN:
                found.append(picture(handle, matrix))
            elif _is_curly(handle):
                letters.append(picture(handle, matrix, is_drawn=True))
            else:
                shapes.append((handle, matrix))
    # A letter with no curves stands in a row with others that have some.
    heights = {
        y: one.box[3] - one.box[1]
        for one in letters
        if one.box[3] - one.box[1] < _TALLEST_LETTER
        for y in range(round(one.box[1]), round(one.box[3]) + 1)
    }
    for shape in (picture(*one, is_drawn=True) for one in shapes if heights):
        left, top, right, bottom = shape.box
        if (right - left) / 8 < bottom - top < 1.7 * heights.get(round((top + bottom) / 2), 0):
            letters.append(shape)
    return Pictures([*found, *letters], is_ours)


def remove(picture: Picture, *, leave_no_trace: bool) -> None:
    """Put grey in the place of `picture`, in memory, so that what is written over it stays legible."""
    if picture.is_drawn or leave_no_trace:
        raw.FPDFPageObj_SetIsActive(picture.handle, False)
    elif raw.FPDFPageObj_GetType(picture.handle) == raw.FPDF_PAGEOBJ_PATH:
        raw.FPDFPageObj_SetFillColor(picture.handle, GREY, GREY, GREY, 255)
    else:
        bitmap = pdfium.PdfBitmap.new_native(1, 1, raw.FPDFBitmap_BGRA)
        # Some OCR programs put a page's text under its scan.
        bitmap.to_numpy()[:] = (0, 0, 0, 255 - GREY) if picture.is_large else (GREY, GREY, GREY, 255)
        if not raw.FPDFImageObj_SetBitmap(None, 0, picture.handle, bitmap):
            raw.FPDFPageObj_SetIsActive(picture.handle, False)


def _leaves(handles: list[Any], matrix: pdfium.PdfMatrix) -> Iterator[tuple[Any, int, Any]]:
    """The objects among `handles` and in their forms, each with its type and the way to the shown page."""
    for handle in handles:
        sort = raw.FPDFPageObj_GetType(handle)
        if sort == raw.FPDF_PAGEOBJ_FORM:
            own = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(handle, own)
            inner = [
                raw.FPDFFormObj_GetObject(handle, at) for at in range(raw.FPDFFormObj_CountObjects(handle))
            ]
            yield from _leaves(inner, pdfium.PdfMatrix.from_raw(own).multiply(matrix))
        elif sort != raw.FPDF_PAGEOBJ_TEXT:
            yield handle, sort, matrix


def _has_our_mark(handle: Any) -> bool:
    name, length = (raw.FPDF_WCHAR * 32)(), ctypes.c_ulong()
    if raw.FPDFPageObj_CountMarks(handle) > 0:
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(handle, 0), name, ctypes.sizeof(name), length)
    return bytes(name).decode("utf-16-le", "replace").rstrip("\0") == OUR_MARK


def _longer_side(handle: Any) -> int:
    width, height = ctypes.c_uint(), ctypes.c_uint()
    raw.FPDFImageObj_GetImagePixelSize(handle, width, height)
    return max(width.value, height.value)


def _is_filled(handle: Any) -> bool:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(handle, fill, stroke)
    return bool(fill.value)


def _fill_colour(handle: Any) -> tuple[int, ...]:
    channels = [ctypes.c_uint() for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(handle, *channels)
    return tuple(channel.value for channel in channels[:3])


def _is_curly(handle: Any) -> bool:
    count = raw.FPDFPath_CountSegments(handle)
    if count <= _CURVE_POINTS_OF_A_LETTER:
        return False
    sorts = (
        raw.FPDFPathSegment_GetType(raw.FPDFPath_GetPathSegment(handle, at)) for at in range(min(count, 300))
    )
    return sum(sort == raw.FPDF_SEGMENT_BEZIERTO for sort in sorts) >= _CURVE_POINTS_OF_A_LETTER
