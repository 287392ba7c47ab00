"""Reading the text in a picture, with the extra `ocr`."""

import importlib.util
import math
import statistics
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from pii_worker.errors import InferenceError
from pii_worker.formats.pages.lines import Box, Glyph

Pixels = NDArray[np.uint8]
"""Rows of red, green and blue."""

NEEDED = "which is read only with the extra ocr"
ILLEGIBLE = "writing that OCR could not make out"

_MODELS = {"Det": "*_det_*.onnx", "Rec": "*_rec_*.onnx"}
_LEGIBLE = 0.8
_SMALLEST = 8
_LONGEST_SIDE = 4000
_PROSE = 30
_REMEMBERED_GLYPHS = 1_000_000


class Reading(NamedTuple):
    """The `glyphs` of a picture, and the boxes of the `illegible` writing, in pixels."""

    glyphs: list[Glyph]
    illegible: list[Box]


class _Line(NamedTuple):
    text: str
    score: float
    corners: NDArray[np.float64]
    """Clockwise, from the top of the first letter."""
    centres: NDArray[np.float64]


# A run reads each file twice, and a letterhead is on every page.
_readings: dict[bytes, Reading] = {}


def is_installed() -> bool:
    """Whether pictures can be read."""
    return importlib.util.find_spec("rapidocr") is not None


def read(pixels: Pixels) -> Reading:
    """The text in `pixels`, which may lie on its side or upside down."""
    key = xxhash.xxh3_128_digest(np.ascontiguousarray(pixels).data, seed=pixels.shape[0])
    if key not in _readings:
        while sum(len(one.glyphs) for one in _readings.values()) > _REMEMBERED_GLYPHS:
            _readings.popitem()
        _readings[key] = _read(pixels)
    return _readings[key]


def _read(pixels: Pixels) -> Reading:
    if min(pixels.shape[:2]) < _SMALLEST or pixels.min() == pixels.max():
        return Reading([], [])
    lines = _recognise(pixels)
    if 2 * _legible_length(lines) < sum(len(line.text) for line in lines):
        corner = np.array(pixels.shape[1::-1])
        turned = [
            line._replace(corners=corner - line.corners, centres=corner - line.centres)
            for line in _recognise(pixels[::-1, ::-1])
        ]
        lines = max(lines, turned, key=_legible_length)
    legible = [line for line in lines if line.score >= _LEGIBLE]
    # A short mark that is no word, such as a bullet or a part of a drawing, holds no value.
    illegible = [_box(line.corners) for line in lines if line.score < _LEGIBLE and len(line.text) > 2]
    return Reading(list(_glyphs(legible)), illegible)


def _legible_length(lines: Sequence[_Line]) -> int:
    return sum(len(line.text) for line in lines if line.score > 0.92)


def _recognise(pixels: Pixels) -> list[_Line]:
    # The detector enlarges a thin strip until it is high enough, which would take gigabytes.
    height, width = pixels.shape[:2]
    room = [(0, max(0, width // 2 - height)), (0, max(0, height // 2 - width)), (0, 0)]
    try:
        result = _engine()(np.pad(pixels[:, :, ::-1], room, constant_values=255))
    except Exception:  # Its messages may quote what it read.
        raise InferenceError("OCR failed on a picture; install the extra ocr again") from None
    if getattr(result, "txts", None) is None:
        return []
    lines = []
    for text, score, box, found in zip(
        result.txts, result.scores, result.boxes, result.word_results, strict=True
    ):
        corners = np.array(box, float)
        if math.dist(corners[0], corners[3]) >= 1.5 * math.dist(corners[0], corners[1]):
            corners = np.roll(corners, -1, axis=0)  # It was read from the top down.
        centres = np.array([np.mean(place, axis=0) for _, _, place in found], float)
        is_placed = len(centres) == len("".join(text.split()))
        lines.append(_Line(text.strip(), score * is_placed, corners, centres))
    return lines


@cache
def _engine() -> Any:
    import rapidocr

    # With their paths given, it never downloads a model.
    folder = Path(rapidocr.__file__).with_name("models")
    paths = {f"{name}.model_path": str(next(folder.glob(pattern))) for name, pattern in _MODELS.items()}
    settings = {"log_level": "critical", "text_score": 0.0, "max_side_len": _LONGEST_SIDE}
    # Its step that turns single lines over does not turn their characters' places with them.
    settings |= {"use_cls": False, "return_word_box": True, "return_single_char_box": True}
    return rapidocr.RapidOCR(params=paths | {f"Global.{name}": value for name, value in settings.items()})


def _glyphs(lines: Sequence[_Line]) -> Iterator[Glyph]:
    """A scan is a little askew, so its lines share the angle that most of them have."""
    angles = [math.degrees(math.atan2(*(line.corners[1] - line.corners[0])[::-1])) % 360 for line in lines]
    long = [angle for angle, line in zip(angles, lines, strict=True) if len(line.text) > 8]
    usual = statistics.median_low(long or angles or [0.0])
    for piece, index in enumerate(_reading_order(lines, usual)):
        is_usual = abs((angles[index] - usual + 180) % 360 - 180) < 10 or len(lines[index].text) < 3
        yield from _line_glyphs(lines[index], usual if is_usual else angles[index], piece)


def _reading_order(lines: Sequence[_Line], angle: float) -> Iterator[int]:
    """Row by row, but a paragraph is read to its end before the column beside it."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    boxes = [_box(line.corners @ [[cos, -sin], [sin, cos]]) for line in lines]
    rows: dict[int, float] = {}
    row = -math.inf
    for index in sorted(range(len(lines)), key=lambda index: boxes[index][1] + boxes[index][3]):
        _, top, _, bottom = boxes[index]
        rows[index] = row = row if top < row else (top + bottom) / 2
    waiting = dict.fromkeys(sorted(rows, key=lambda index: (rows[index], boxes[index][0])))
    while waiting:
        current: int | None = next(iter(waiting))
        while current is not None:
            del waiting[current]
            yield current
            left, top, _, bottom = boxes[current]
            below = (
                one
                for one in waiting
                if abs(boxes[one][0] - left) < 2 * (bottom - top)
                and 0 < boxes[one][1] - top < 2 * (bottom - top)
            )
            current = next(below, None) if len(lines[current].text) > _PROSE else None


def _line_glyphs(line: _Line, angle: float, piece: int) -> Iterator[Glyph]:
    """Only a character's centre is known, so each reaches to the middle between it and the next."""
    origin, along, down = (
        line.corners[0],
        line.corners[1] - line.corners[0],
        line.corners[3] - line.corners[0],
    )
    length, height = max(1.0, math.hypot(*along)), max(1.0, math.hypot(*down))
    centres = np.sort((line.centres - origin) @ along / length)
    middles = (centres[1:] + centres[:-1]) / 2
    starts = np.maximum([0, *middles], centres - height * 0.7)
    ends = np.minimum([*middles, length], centres + height * 0.7)
    places = iter(zip(starts / length, ends / length, strict=True))
    spaces = 0
    for character in line.text:
        if character.isspace():
            spaces += 1
            continue
        first, last = (origin + along * share for share in next(places))
        x, y = (first + 0.75 * down).tolist()
        box = _box(np.array([first, last, first + down, last + down]))
        yield Glyph(character, box, x, y, height * 0.8, angle, piece, spaces)
        spaces = 0


def _box(corners: NDArray[np.float64]) -> Box:
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right, bottom
