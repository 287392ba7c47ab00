"""Pictures and scans, with the extra `ocr`. The copy's pixels are read again to see what they still show."""

import io

import numpy as np
import pypdfium2
import pytest

from pii_worker.formats import FORMATS
from pii_worker.formats.pages import ocr

pytestmark = pytest.mark.extras


def letter():
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.new("RGB", (760, 400), "white")
    for number, line in enumerate(["Dear Maria Keller, welcome.", "Write to desk@fernmail.org today"]):
        ImageDraw.Draw(picture).text((30, 40 + 70 * number), line, "black", ImageFont.load_default(36))
    return picture


def saved(picture, format, **options):
    picture.save(output := io.BytesIO(), format, **options)
    return output.getvalue()


def assert_painted(pixels):
    shown = "".join(glyph.character for glyph in ocr.read(pixels).glyphs)
    assert "welcome" in shown and "today" in shown
    assert not any(piece in shown for piece in ("Mar", "ller", "desk", "org"))


@pytest.mark.parametrize(("format", "turn"), [("PNG", 0), ("JPEG", 90), ("TIFF", 180)])
def test_a_picture_is_painted_over_and_loses_its_metadata(mask, format, turn):
    from PIL import Image

    tags = Image.Exif()
    tags[0x013B] = "Philippa Grantham"
    masked = mask("picture", saved(letter().rotate(turn, expand=True), format, exif=tags))
    assert sorted(masked.vault.values()) == ["Maria Keller", "Philippa Grantham", "desk@fernmail.org"]
    assert b"Grantham" not in masked.data and Image.open(masked.file).format == format
    assert_painted(np.asarray(Image.open(masked.file).rotate(-turn, expand=True).convert("RGB")))


def test_a_scan_is_painted_over_and_can_be_searched(mask):
    copy = mask("pdf", saved(letter(), "PDF", resolution=200)).data
    assert "Dear <PRIVATE_PERSON_1>" in FORMATS["pdf"].read(copy).text
    with pypdfium2.PdfDocument(copy) as document:
        assert_painted(document[0].render(200 / 72).to_numpy())
