"""A new PDF, in which each page is one picture under invisible text. It is given nothing of the old file."""

import io
import math
import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from pii_worker.formats.pages.lines import Box
from pii_worker.formats.pages.ocr import Pixels
from pii_worker.formats.pages.text import Mark

OUR_MARK = "PiiRedact"
"""Tags a page's picture if all that it shows was read, so that a copy passes a check."""

# Every viewer has Courier, and all of its letters are this wide.
_LETTER_WIDTH = 0.6
_CODES = range(33, 127)
_LATIN = "cp1252"
_MAP = (
    "/CIDInit/ProcSet findresource begin 12 dict begin begincmap/CMapName/Own def/CMapType 2 def\n"
    "1 begincodespacerange\n<00> <FF>\nendcodespacerange\n{} beginbfchar\n{}\nendbfchar\n"
    "endcmap CMapName currentdict/CMap defineresource pop end end"
)
# Viewers know these too, by their character collections, and put a font of their own in their place.
_WIDE_FONTS = {"GB1": ("STSong-Light", "UniGB-UTF16-H"), "Korea1": ("HYSMyeongJo-Medium", "UniKS-UTF16-H")}
_WIDE_FONT = (
    "/{0}<</Type/Font/Subtype/Type0/BaseFont/{1}/Encoding/{2}/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/{1}/CIDSystemInfo<</Registry(Adobe)/Ordering({0})/Supplement 2>>"
    "/FontDescriptor<</Type/FontDescriptor/FontName/{1}/Flags 6/FontBBox[0 -200 1000 900]/ItalicAngle 0"
    "/Ascent 800/Descent -200/CapHeight 800/StemV 50>>>>]>>"
)
_HANGUL = re.compile("[\uac00-\ud7a3]")
_CATALOG, _PAGES, _FONTS = 1, 2, 3


class Writer:
    """Add each page, then `finish`."""

    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._file.write(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
        self._offsets = [0] * _FONTS
        self._pages: list[int] = []
        # A letter that Courier lacks borrows the code of one that it has, in a further font.
        self._borrowed: dict[str, int] = {}
        self._wide_fonts: set[str] = set()

    def add_page(
        self,
        size: tuple[float, float],
        pixels: Pixels,
        marks: Iterable[Mark],
        comments: Sequence[tuple[Box, str]],
        *,
        is_photo: bool,
        was_read: bool,
    ) -> None:
        """A page of `size` points that shows `pixels`. The text of a mask is visible, in white."""
        width, height = size
        drawing = f"q {width:.2f} 0 0 {height:.2f} 0 0 cm /Page Do Q"
        lines = [f"/{OUR_MARK} BMC {drawing} EMC" if was_read else drawing, "BT 1 g"]
        lines += [*(self._written(mark, height) for mark in marks if mark.text), "ET"]
        content = self._stream("/Filter/FlateDecode", zlib.compress("\n".join(lines).encode("latin-1")))
        notes = "".join(
            f"<</Type/Annot/Subtype/Text/Rect[{left:.1f} {height - top - 20:.1f} {left + 20:.1f} "
            f"{height - top:.1f}]/Contents<FEFF{_hex(text)}>>>"
            for (left, top, _, _), text in comments
        )
        resources = f"<</Font {_FONTS} 0 R/XObject<</Page {self._picture(pixels, is_photo)} 0 R>>>>"
        self._pages.append(
            self._object(
                f"<</Type/Page/Parent {_PAGES} 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]"
                f"/Resources{resources}/Contents {content} 0 R/Annots[{notes}]>>"
            )
        )

    def finish(self) -> bytes:
        """The file."""
        font = "/Type/Font/Subtype/Type1/BaseFont/Courier-Bold/Encoding/WinAnsiEncoding"
        fonts, letters = [self._object(f"<<{font}>>")], list(self._borrowed)
        for start in range(0, len(letters), len(_CODES)):
            pairs = [
                f"<{code:02X}> <{_hex(one)}>" for code, one in zip(_CODES, letters[start:], strict=False)
            ]
            meanings = self._stream("", _MAP.format(len(pairs), "\n".join(pairs)).encode())
            fonts.append(self._object(f"<<{font}/ToUnicode {meanings} 0 R>>"))
        entries = [f"/F{number} {one} 0 R" for number, one in enumerate(fonts)]
        entries += [_WIDE_FONT.format(name, *_WIDE_FONTS[name]) for name in sorted(self._wide_fonts)]
        self._object(f"<<{''.join(entries)}>>", _FONTS)
        kids = " ".join(f"{page} 0 R" for page in self._pages)
        self._object(f"<</Type/Pages/Kids[{kids}]/Count {len(self._pages)}>>", _PAGES)
        self._object(f"<</Type/Catalog/Pages {_PAGES} 0 R>>", _CATALOG)
        count, table = len(self._offsets) + 1, "".join(f"{at:010} 00000 n \n" for at in self._offsets)
        trailer = f"trailer\n<</Size {count}/Root {_CATALOG} 0 R>>\nstartxref\n{self._file.tell()}\n%%EOF\n"
        self._file.write(f"xref\n0 {count}\n0000000000 65535 f \n{table}{trailer}".encode())
        return self._file.getvalue()

    def _written(self, mark: Mark, page_height: float) -> str:
        """`mark`'s text, stretched to fill its box, so that a search lights up the right place."""
        left, top, right, bottom = mark.box
        cos, sin = math.cos(math.radians(mark.angle)), math.sin(math.radians(mark.angle))
        length, height = (right - left, bottom - top)[:: 1 if abs(cos) > abs(sin) else -1]
        # Recognised words touch each other, and some viewers would then see no space between them.
        length, height = max(length - 0.08 * height * mark.ends_word, 0.1), max(height, 0.1)
        x = (left + right - length * cos) / 2 - 0.28 * height * sin
        y = (top + bottom - length * sin) / 2 + 0.28 * height * cos
        matrix = f"{cos:.3f} {-sin:.3f} {sin:.3f} {cos:.3f} {x:.2f} {page_height - y:.2f} Tm"
        if mark.lacks_font:
            self._wide_fonts.add(name := "Korea1" if _HANGUL.search(mark.text) else "GB1")
            stretch = 100 * length / height / len(mark.text)
            shown = f"/{name} {height:.2f} Tf {stretch:.1f} Tz<{_hex(mark.text)}>Tj"
            return f"0 g 0 Tr {matrix} {shown} 1 g"
        fitting = length / (_LETTER_WIDTH * len(mark.text))
        size = min(0.85 * height, max(2 * fitting, height / 2)) if mark.is_mask else height
        runs = self._encoded(mark.text + " " * mark.ends_word)
        is_visible = mark.is_mask and not any(font for font, _ in runs)
        stretch = min(100 * fitting / size, 100 if mark.is_mask else math.inf)
        shown = " ".join(f"/F{font} {size:.2f} Tf({_escaped(codes)})Tj" for font, codes in runs)
        return f"{0 if is_visible else 3} Tr {stretch:.1f} Tz {matrix} {shown}"

    def _encoded(self, text: str) -> list[tuple[int, bytes]]:
        """Each stretch of `text` with the number of its font."""
        if text.isascii():
            return [(0, text.encode())]
        runs: list[tuple[int, bytes]] = []
        for letter in text:
            font, code = 0, letter.encode(_LATIN, "ignore")
            if not code:
                before, at = divmod(self._borrowed.setdefault(letter, len(self._borrowed)), len(_CODES))
                font, code = before + 1, bytes([_CODES[at]])
            runs.append((font, runs.pop()[1] + code if runs and runs[-1][0] == font else code))
        return runs

    def _picture(self, pixels: Pixels, is_photo: bool) -> int:
        red, green, blue = np.moveaxis(pixels, 2, 0)
        is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
        samples = np.ascontiguousarray(red if is_grey else pixels)
        jpeg = _as_jpeg(samples) if is_photo else None
        entries = (
            f"/Type/XObject/Subtype/Image/Width {pixels.shape[1]}/Height {pixels.shape[0]}/BitsPerComponent 8"
            f"/ColorSpace/Device{'Gray' if is_grey else 'RGB'}/Filter/{'DCT' if jpeg else 'Flate'}Decode"
        )
        return self._stream(entries, jpeg or zlib.compress(samples.data, 3))

    def _stream(self, entries: str, data: bytes) -> int:
        return self._object(f"<<{entries}/Length {len(data)}>>\nstream\n{data.decode('latin-1')}\nendstream")

    def _object(self, body: str, number: int | None = None) -> int:
        if number is None:
            self._offsets.append(0)
            number = len(self._offsets)
        self._offsets[number - 1] = self._file.tell()
        self._file.write(f"{number} 0 obj\n{body}\nendobj\n".encode("latin-1"))
        return number


def _as_jpeg(samples: Pixels) -> bytes | None:
    """A scan is ten times as large without it. Pillow comes with the extra `ocr`."""
    try:
        from PIL import Image
    except ImportError:
        return None
    output = io.BytesIO()
    Image.fromarray(samples).save(output, "JPEG", quality=85)
    return output.getvalue()


def _hex(text: str) -> str:
    return text.encode("utf-16-be", "replace").hex().upper()


def _escaped(codes: bytes) -> str:
    text = codes.decode("latin-1").replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return text.replace("\r", " ").replace("\n", " ")
