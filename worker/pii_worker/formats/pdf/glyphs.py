"""The characters of a PDF page, as PDFium reads them."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pii_worker.formats.pages.lines import Box, Glyph

_UNKNOWN = "\ufffd"
_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff\ue000-\uf8ff\ufffd]")
_HYPHENS = {"\2": "-", "\ufffe": "-", "\xad": "-"}
# TeX draws an accent and its letter apart.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        strict=True,
    )
)
_FIRST_CJK = "\u3000"
_ASCENT, _DESCENT = 0.8, 0.22
_FEWEST_GARBLED = 3


class Frame:
    """From the coordinates of `page` to those in which it is shown, turned and cropped."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.width, self.height = page.get_size()
        x, y, points = ctypes.c_int(), ctypes.c_int(), []
        for point in ((0, 0), (1000, 0), (0, 1000)):
            raw.FPDF_PageToDevice(
                page, 0, 0, round(100 * self.width), round(100 * self.height), 0, *point, x, y
            )
            points.append((x.value / 100, y.value / 100))
        (e, f), (a, b), (c, d) = points
        self.matrix = pdfium.PdfMatrix((a - e) / 1000, (b - f) / 1000, (c - e) / 1000, (d - f) / 1000, e, f)

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        """Where a rectangle of the page is shown."""
        (x, y), (other_x, other_y) = self.matrix.on_point(left, bottom), self.matrix.on_point(right, top)
        return min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y)


class PageGlyphs(NamedTuple):
    """`garbled` are the boxes of glyphs whose font does not say which letters they are.

    `has_layer`: some are invisible, as those that an OCR program lays over a scan.
    `lacking`: the letters of a font that is neither in the file nor on this machine.
    """

    glyphs: list[Glyph]
    garbled: list[Box]
    has_layer: bool
    lacking: set[str]


def read_glyphs(page: pdfium.PdfPage, frame: Frame) -> PageGlyphs:
    """The glyphs of `page`, in the order in which they are drawn."""
    text_page = page.get_textpage()
    try:
        reader = _Reader(text_page.raw, frame)
        drawn = list(reader.glyphs())
    finally:
        text_page.close()
    glyphs: list[Glyph] = []
    garbled: list[Box] = []
    for is_unknown, group in groupby(drawn, key=lambda glyph: glyph.character == _UNKNOWN):
        run = list(group)
        # One or two are a bullet, or a ligature in the middle of a word.
        if is_unknown and len(run) >= _FEWEST_GARBLED:
            garbled += [glyph.box for glyph in run]
        else:
            glyphs += run
    return PageGlyphs(glyphs, garbled, reader.has_layer, reader.lacking)


class _Reader:
    def __init__(self, text_page: object, frame: Frame) -> None:
        self._page, self._frame = text_page, frame
        self.has_layer = False
        self.lacking: set[str] = set()
        self._doubles = [ctypes.c_double() for _ in range(4)]
        self._rectangle = raw.FS_RECTF()

    def glyphs(self) -> Iterator[Glyph]:
        page, spaces, piece, size, angle = self._page, 0, 0, 0.0, 0.0
        last: Glyph | None = None
        for index in range(raw.FPDFText_CountChars(page)):
            code = raw.FPDFText_GetUnicode(page, index)
            character = chr(code) if code <= 0x10FFFF else _UNKNOWN
            is_unmapped = raw.FPDFText_HasUnicodeMapError(page, index) == 1
            if character.isspace() and not (is_unmapped and code != ord(" ")):
                spaces += not raw.FPDFText_IsGenerated(page, index)
                continue
            drawn = raw.FPDFText_GetTextObject(page, index)
            if (address := ctypes.addressof(drawn.contents) if drawn else 0) != piece:
                piece, (size, angle) = address, self._type(index)
                self.has_layer |= (
                    raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
                )
            character = _UNKNOWN if is_unmapped else _HYPHENS.get(character, character)
            glyph = self._placed(index, character, size, angle, piece, spaces)
            spaces = 0
            if character >= _FIRST_CJK and _lacks_glyph(drawn, code):
                self.lacking.add(character)
            if last and (whole := _composed(last, glyph)):
                glyph = whole
            elif last:
                yield _known(last)
            last = glyph
        if last:
            yield _known(last)

    def _type(self, index: int) -> tuple[float, float]:
        own = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, index, own)
        shown = pdfium.PdfMatrix.from_raw(own).multiply(self._frame.matrix)
        size = raw.FPDFText_GetFontSize(self._page, index)
        angle = math.degrees(math.atan2(shown.b * size, shown.a * size))
        return abs(size) * math.hypot(shown.c, shown.d), round(angle) % 360 if math.isfinite(angle) else 0

    def _placed(
        self, index: int, character: str, size: float, angle: float, piece: int, spaces: int
    ) -> Glyph:
        first, second, third, fourth = self._doubles
        raw.FPDFText_GetCharOrigin(self._page, index, first, second)
        x, y = self._frame.matrix.on_point(first.value, second.value)
        raw.FPDFText_GetCharBox(self._page, index, first, second, third, fourth)
        ink = self._frame.box(first.value, third.value, second.value, fourth.value)
        room = self._rectangle
        raw.FPDFText_GetLooseCharBox(self._page, index, room)
        left, top, right, bottom = self._frame.box(room.left, room.bottom, room.right, room.top)
        # Some fonts claim the height of several lines, which a mask would then cover.
        if angle in (0, 180):
            up, down = (_DESCENT, _ASCENT) if angle else (_ASCENT, _DESCENT)
            top, bottom = y - up * size, y + down * size
        elif angle in (90, 270):
            up, down = (_DESCENT, _ASCENT) if angle == 90 else (_ASCENT, _DESCENT)
            left, right = x - up * size, x + down * size
        box = min(left, ink[0]), min(top, ink[1]), max(right, ink[2]), max(bottom, ink[3])
        # A font made of drawings has a scale of its own.
        size = max(size, 0.8 * (ink[3] - ink[1]), 0.1)
        return Glyph(character, box, x, y, size, angle, piece, spaces)


def _composed(first: Glyph, second: Glyph) -> Glyph | None:
    """The one character that the two glyphs are, if they are."""
    pair = first.character + second.character
    if "\ud800" <= pair[0] < "\udc00" <= pair[1] <= "\udfff":
        return first._replace(character=pair.encode("utf-16", "surrogatepass").decode("utf-16"))
    for accent, letter in ((first, second), (second, first)):
        if (
            accent.character in _ACCENTS
            and letter.box[0] < (accent.box[0] + accent.box[2]) / 2 < letter.box[2]
        ):
            whole = unicodedata.normalize(
                "NFC", letter.character.replace("ı", "i") + _ACCENTS[accent.character]
            )
            box = (*map(min, accent.box[:2], letter.box[:2]), *map(max, accent.box[2:], letter.box[2:]))
            return letter._replace(
                character=whole[0], box=(box[0], box[1], box[2], box[3]), spaces=first.spaces
            )
    return None


def _lacks_glyph(drawn: object, code: int) -> bool:
    font = raw.FPDFTextObj_GetFont(drawn)
    is_visible = raw.FPDFTextObj_GetTextRenderMode(drawn) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    return (
        is_visible
        and raw.FPDFFont_GetIsEmbedded(font) == 0
        and not raw.FPDFFont_GetGlyphPath(font, code, 1.0)
    )


def _known(glyph: Glyph) -> Glyph:
    return glyph._replace(character=_UNKNOWN) if _NO_LETTER.match(glyph.character) else glyph
