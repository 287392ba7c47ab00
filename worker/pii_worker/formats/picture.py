"""Pictures, with the extra `ocr`. The copy has the pixels, with each value painted over, and no metadata."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from pii_worker.formats import authors, layout
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.encoding import NotTextError
from pii_worker.formats.pages import ocr
from pii_worker.formats.pages.tables import Tables
from pii_worker.formats.pages.text import Mark, read_page
from pii_worker.formats.parts import Changes, Parts
from pii_worker.formats.sizes import TooLargeError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
MAX_PAGES = 1000

_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP")
_SAVING: dict[str, dict[str, object]] = {
    "JPEG": {"quality": 90},
    "WEBP": {"quality": 90},
    "TIFF": {"compression": "tiff_deflate"},
}
_AUTHOR_TAGS = (0x013B, 0x9C9D)
_TEXT_TAGS = (0x010E, 0x8298, 0x9C9B, 0x9C9C)
_POSITION_TAG = 0x8825


def read(data: bytes, context: Context) -> Document:
    """The text that the picture `data` shows, and that of its metadata."""
    if context.restores or not ocr.is_installed():
        raise NotTextError(f"is a picture, {ocr.NEEDED}; install that, or copy it with --keep-unread")
    parts, tables, pages = Parts(), Tables(), []
    with _opened(data) as image:
        _read_metadata(image, parts, context)
        for number, frame in enumerate(_frames(image), 1):
            context.progress(f"picture {number}")
            reading = ocr.read(np.asarray(_on_white(frame)))
            page = read_page(reading.glyphs, tables)
            place = (f"page {number}",) if number > 1 else ("picture",)
            if reading.illegible:
                parts.add_unread(place, ocr.ILLEGIBLE)
            own = parts.add(place, layout.with_cells(page.text, page.cells))
            pages.append((page, own, [] if context.keep_unread else reading.illegible))

    def build(changes: Changes) -> bytes:
        with _opened(data) as image:
            frames = []
            for frame, (page, own, illegible) in zip(_frames(image), pages, strict=True):
                masks = [mark for mark in page.marks(own(changes), is_exact=False) if mark.is_mask]
                frames.append(_painted(frame, [*(Mark("", box, 0, True) for box in illegible), *masks]))
            return _saved(frames, image)

    return parts.document(build)


@contextmanager
def _opened(data: bytes) -> Iterator["Image"]:
    from PIL import Image

    too_large = TooLargeError(f"has more than {MAX_PIXELS:,} pixels or {MAX_PAGES:,} pages")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS or getattr(image, "n_frames", 1) > MAX_PAGES:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise NotTextError("is a picture that is damaged or of an unknown kind; save it as PNG") from None


def _frames(image: "Image") -> Iterator["Image"]:
    """The pages of a TIFF, or else the first frame. Each is upright, and a new picture of pixels alone."""
    from PIL import Image, ImageOps

    for index in range(getattr(image, "n_frames", 1) if image.format == "TIFF" else 1):
        image.seek(index)
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        is_grey = upright.mode in ("1", "L")
        pixels = np.array(
            upright.convert("RGBA" if upright.has_transparency_data else "L" if is_grey else "RGB")
        )
        if upright.has_transparency_data:
            pixels[pixels[:, :, 3] == 0] = 0  # What cannot be seen was not read.
        yield Image.fromarray(pixels)


def _on_white(frame: "Image") -> "Image":
    """Or on black, where light writing lies on nothing."""
    from PIL import Image

    if frame.mode != "RGBA":
        return frame.convert("RGB")
    pixels = np.asarray(frame)
    seen = pixels[pixels[:, :, 3] > 0, :3]
    ground = Image.new("RGBA", frame.size, "black" if seen.size and seen.mean() > 200 else "white")
    return Image.alpha_composite(ground, frame).convert("RGB")


def _read_metadata(image: "Image", parts: Parts, context: Context) -> None:
    """None of it is copied. It is read so that a check reports it."""
    tags = image.getexif()
    for tag in (*_AUTHOR_TAGS, *_TEXT_TAGS):
        value = tags.get(tag, "")
        text = (value.decode("utf-16-le", "replace") if isinstance(value, bytes) else str(value)).strip("\0")
        heading = authors.heading_for(text) if tag in _AUTHOR_TAGS else None
        parts.add_field(("metadata",), text, heading.keys[0] if heading else None)
    if _POSITION_TAG in tags and not context.keep_unread:
        parts.add_unread(("metadata",), "the place where a picture was taken")
    if image.format in ("GIF", "PNG", "WEBP") and getattr(image, "n_frames", 1) > 1:
        parts.warn(("picture",), "only the first frame of an animation is kept")


def _painted(frame: "Image", masks: list[Mark]) -> "Image":
    from PIL import ImageDraw, ImageFont

    draw = ImageDraw.Draw(frame)
    for mask in masks:
        draw.rectangle(mask.box, fill="black")
    for text, (left, top, right, bottom), *_ in masks:
        size = min(0.7 * (bottom - top), 1.5 * (right - left) / max(1, len(text)))
        if text and size >= 6:
            centre = (left + right) / 2, (top + bottom) / 2
            draw.text(centre, text, "white", ImageFont.load_default(size), anchor="mm")
    return frame


def _saved(frames: list["Image"], original: "Image") -> bytes:
    format = "JPEG" if original.format == "MPO" else original.format or "PNG"
    options = _SAVING.get(format, {}) | (
        {"save_all": True, "append_images": frames[1:]} if frames[1:] else {}
    )
    output = io.BytesIO()
    frames[0].save(output, format, **options)
    return output.getvalue()
