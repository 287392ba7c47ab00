"""Tables and records that can stand anywhere in a text. Each module has a `find` that yields `Structure`s.

A finder is given the text and a range of it. It reads a structure as far as that is sound, since people paste
fragments and long files are read in windows. Its cost is linear in the range.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import add
from typing import Any, NamedTuple, TypeVar

from pii_worker.formats.document import Resume, Segment
from pii_worker.formats.grid import Grid
from pii_worker.formats.syntax import Layers

T = TypeVar("T", bound=tuple[Any, ...])

RESUME_REACH = 1 << 13
"""How far back a window may begin, so as to begin with a whole row."""

LONGEST_HEADER = 1 << 20
"""How far back it may begin, so as not to cut what may prove to be a header."""

LONG_TABLE = 8
"""With more rows than this, what looks like a table is one, and is read by its columns alone."""

LINE = re.compile(r"([^\r\n]*+)(?:\r\n|[\r\n]|\Z)")


class Structure(NamedTuple):
    """A stretch of a text with `segments` of its own.

    Attributes:
        is_certain: It is surely what it seems. Otherwise it is also read as part of the text around it.
        passages: For a certain one, the parts that are read as running text.
        open_from: Where its last record, row or tag begins, if the text ends in the middle of that.
        is_table: Its rows are judged together, and more may follow.
    """

    start: int
    end: int
    segments: list[Segment]
    resume: Resume
    is_certain: bool = True
    passages: Sequence[Segment] = ()
    notes: tuple[str, ...] = ()
    open_from: int | None = None
    is_table: bool = True

    def in_doubt(self) -> "Structure":
        """This table, where it may be prose. What looks like its header may then be part of a value."""
        segments = [segment._replace(role="value") for segment in self.segments]
        return self._replace(is_certain=False, segments=segments)


class Cell(NamedTuple):
    """Where a cell's content stands, without padding or quotes."""

    start: int
    end: int
    layers: Layers = ()


def trimmed(text: str, start: int, end: int, layers: Layers = ()) -> Cell:
    """`text[start:end]` as a cell, without the white space around it."""
    raw = text[start:end]
    content = raw.strip()
    start += raw.find(content)
    return Cell(start, start + len(content), layers)


def contents(text: str, rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
    """The cells' texts, as `read_grid` takes them."""
    return [[text[start:end] for start, end, _ in row] for row in rows]


def cell_segments(rows: Sequence[Sequence[Cell]], grid: Grid) -> list[Segment]:
    """The segments of the cells that are not empty."""
    fields = map(add, chain.from_iterable(rows), chain.from_iterable(grid.headings))
    return [segment for segment in made(Segment, fields) if segment.start < segment.end]


def made(kind: type[T], fields: Iterable[Sequence[object]]) -> Iterator[T]:
    """A named tuple of `kind` for each set of all its `fields`, three times as fast as by calling `kind`."""
    return map(tuple.__new__, repeat(kind), fields)


def lines(text: str, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """For each line of `text[start:end]`: its start, its end, and the start of the next."""
    for match in LINE.finditer(text, start, end):
        if match.start() < end:
            yield match.start(), match.end(1), match.end()


def lines_with(sign: re.Pattern[str], text: str, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Those of `lines` that hold `sign`. Most of a long text is passed over at the speed of a search."""
    while found := sign.search(text, start, end):
        line = LINE.match(text, line_start(text, start, found.start()), end)
        assert line
        start = line.end()
        yield line.start(), line.end(1), start


def line_start(text: str, start: int, index: int) -> int:
    """Where the line that holds `text[index]` begins, but not before `start`."""
    feed = text.rfind("\n", start, index)
    return max(start, feed + 1, text.rfind("\r", max(start, feed), index) + 1)


def line_above(text: str, start: int, line: int) -> int:
    """Where the line before the one at `line` begins, but not before `start`."""
    return line_start(text, start, line - 1 - text.endswith("\r\n", 0, line)) if line > start else line


def resume_at_rows(start: int, row_starts: Sequence[int], opening: str) -> Resume:
    """Resume at a row of the table that begins at `start`. `opening` repeats its header."""

    def resume(offset: int) -> tuple[int, str]:
        index = bisect_right(row_starts, offset) - 1
        return (row_starts[index], opening) if index >= 0 else (start, "")

    return resume


def headers_above(header_rows: Sequence[int], row: int) -> Sequence[int]:
    """Those of the sorted `header_rows` that are in force at `row`: the nearest, and one just above that."""
    count = bisect_left(header_rows, row)
    nearest = header_rows[max(0, count - 2) : count]
    return [header for header in nearest if header >= nearest[-1] - 1]


def between(start: int, end: int, ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """What is left of `start:end` without `ranges`, which are sorted and disjoint."""
    for first, last in (*ranges, (end, end)):
        if start < first:
            yield start, first
        start = last
