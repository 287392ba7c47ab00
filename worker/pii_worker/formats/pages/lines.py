"""Joining glyphs into words and lines. A line is one run of text: a wide gap or a cell's edge ends it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, from the top left corner of the page as it is shown."""

# All measures are shares of the size of the type.
_WORD_GAP = 0.15
_CELL_GAP = 1.0
_WIDEST_SPACE = 2.0
_FOOTNOTE_SIGNS = frozenset("0123456789*†‡§,")


class Glyph(NamedTuple):
    """One character that is not white space.

    Attributes:
        x: With `y`, a point on its baseline.
        angle: The direction of writing, in degrees, clockwise.
        piece: The same for glyphs that were drawn together.
        spaces: How many spaces were written before it.
    """

    character: str
    box: Box
    x: float
    y: float
    size: float
    angle: float
    piece: int
    spaces: int


@dataclass(slots=True)
class Word:
    """`start`, `end` and `baseline` are measured along and across the direction of writing."""

    glyphs: list[Glyph]
    start: float
    end: float
    baseline: float
    size: float
    is_raised: bool = False
    starts_piece: bool = False


class Line:
    """`words` on one baseline. The measures are as in `Word`."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.start, self.end = min(word.start for word in words), max(word.end for word in words)
        largest = max(words, key=lambda word: word.size)
        self.baseline, self.size, self.angle = largest.baseline, largest.size, largest.glyphs[0].angle
        self.text = " ".join("".join(glyph.character for glyph in word.glyphs) for word in words)

    def is_beside(self, other: "Line") -> bool:
        """Whether it stands in the same row as `other`."""
        return self.angle == other.angle and abs(self.baseline - other.baseline) < self.size / 2

    def is_above(self, other: "Line") -> bool:
        """Whether `other` could be the next line of the same paragraph or cell."""
        return (
            self.angle == other.angle
            and 0.5 < (other.baseline - self.baseline) / self.size < 2.5
            and 0.8 < other.size / self.size < 1.25
            and max(self.start, other.start) < min(self.end, other.end)
        )


def find_lines(glyphs: Iterable[Glyph]) -> list[Line]:
    """The lines of `glyphs`, in the order in which they were drawn, which is that of reading."""
    words = list(_words(glyphs))
    edges = _column_edges(words)
    groups: list[list[Word]] = []
    for word in words:
        if groups and _continues(groups[-1][-1], word) and not _is_at_edge(word, edges):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [Line(group) for group in groups]


def _words(glyphs: Iterable[Glyph]) -> Iterator[Word]:
    word: Word | None = None
    angle, cos, sin = 0.0, 1.0, 0.0
    for glyph in glyphs:
        if glyph.angle != angle:
            angle = glyph.angle
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        left, top, right, bottom = glyph.box
        middle = ((left + right) * cos + (top + bottom) * sin) / 2
        half = (right - left if abs(cos) > abs(sin) else bottom - top) / 2
        new = Word([glyph], middle - half, middle + half, glyph.y * cos - glyph.x * sin, glyph.size)
        if word is not None:
            last = word.glyphs[-1]
            is_near = last.angle == angle and abs(word.baseline - new.baseline) < max(word.size, new.size) / 2
            new.is_raised = is_near and _is_footnote(word, new)
            if is_near and not word.is_raised and word.glyphs[-1].character.isdigit():
                word.is_raised = _is_footnote(new, word)  # It stands before its text.
            new.starts_piece = not glyph.spaces and glyph.piece != last.piece and not new.is_raised
            is_joined = _gap(word, new) < _WORD_GAP and not (new.starts_piece and _overlaps(word, new))
            if is_near and is_joined and not glyph.spaces and new.is_raised == word.is_raised:
                word.glyphs.append(glyph)
                word.start, word.end = min(word.start, new.start), max(word.end, new.end)
                continue
            yield word
        word = new
    if word is not None:
        yield word


def _is_footnote(word: Word, new: Word) -> bool:
    if new.glyphs[0].character not in _FOOTNOTE_SIGNS:
        return False
    rise = (word.baseline - new.baseline) / word.size
    return abs(rise) < 0.1 if word.is_raised else rise > 0.15 and new.size < 0.9 * word.size


def _gap(first: Word, second: Word) -> float:
    """It is the same for scripts that run from right to left."""
    return max(second.start - first.end, first.start - second.end) / max(first.size, second.size)


def _overlaps(first: Word, second: Word) -> bool:
    """A cell's text may run on into the next cell."""
    return first.start < second.start < first.end - 0.8 * first.size


def _continues(last: Word, word: Word) -> bool:
    glyph = word.glyphs[0]
    is_level = abs(word.baseline - last.baseline) < 0.6 * max(word.size, last.size)
    # In justified text, one space may be stretched far.
    widest = _WIDEST_SPACE if glyph.spaces == 1 else _CELL_GAP
    is_apart = _gap(last, word) > widest or (word.starts_piece and _overlaps(last, word))
    return glyph.angle == last.glyphs[0].angle and is_level and not is_apart


def _column_edges(words: Sequence[Word]) -> dict[int, list[float]]:
    """The baselines of the words that were placed on their own, by where they begin, end or are centred."""
    edges: dict[int, list[float]] = defaultdict(list)
    for word in words:
        for edge in _edges(word) if word.starts_piece else ():
            edges[edge].append(word.baseline)
    return edges


def _edges(word: Word) -> tuple[int, int, int]:
    return 3 * round(4 * word.start), 3 * round(4 * word.end) + 1, 3 * round(2 * (word.start + word.end)) + 2


def _is_at_edge(word: Word, edges: dict[int, list[float]]) -> bool:
    """Narrow cells are no farther apart than words are, but they line up with those of the next rows."""
    return word.starts_piece and any(
        sum(abs(baseline - word.baseline) < 6 * word.size for baseline in edges[edge][:200]) > 2
        for edge in _edges(word)
    )
