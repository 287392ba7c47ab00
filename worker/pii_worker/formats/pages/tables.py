"""Finding tables and forms among the lines of a page, by how they line up."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pii_worker.formats.grid import Heading, header_score
from pii_worker.formats.layout import Position, find_headings
from pii_worker.formats.pages.lines import Line
from pii_worker.vocabulary import field_names

_LONGEST_CELL = 60
_MOST_LINES = 4
_ROWS_COMPARED = 8
# From baseline to baseline, in sizes of the type.
_ROW_GAP = 4
_LINE_GAP = 1.45


class _Cell:
    """One or more `lines`. `top` and `bottom` are the first baseline and the last."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines, self.text = lines, " ".join(line.text for line in lines)
        self.start, self.end = min(line.start for line in lines), max(line.end for line in lines)
        self.top, self.bottom = lines[0].baseline, lines[-1].baseline
        self.size, self.angle = lines[0].size, lines[0].angle

    def shares_column(self, other: "_Cell") -> bool:
        return max(self.start, other.start) < min(self.end, other.end)

    def lines_up(self, other: "_Cell") -> bool:
        left, right = self.start - other.start, self.end - other.end
        return min(abs(left), abs(right), abs(left + right)) < self.size / 2


_Row = list[_Cell]


class Tables:
    """The tables of one document. One may go on from page to page without its header."""

    def __init__(self) -> None:
        self._header: _Row = []

    def headings(self, lines: Sequence[Line]) -> dict[Line, Heading]:
        """What each of the `lines` of the next page stands under, if it lies in a table."""
        found: dict[Line, Heading] = {}
        for rows in _blocks(_rows(_cells([line for line in lines if len(line.text) <= _LONGEST_CELL]))):
            header = next((row for row in rows[:3] if header_score([one.text for one in row]) >= 3), None)
            widest = max(rows, key=len)
            fits = len(widest) == len(self._header) and all(map(_Cell.shares_column, self._header, widest))
            if header is None and not found and fits and len(rows) > 1:
                rows = [self._header, *rows]
            self._header = header or self._header
            found |= _read_table(rows)
        return found


def _cells(lines: Sequence[Line]) -> Iterator[_Cell]:
    """A cell's lines are drawn one after another, and then the cell beside it."""
    stacks: list[list[Line]] = []
    for line in lines:
        if stacks and _is_rest_of(stacks[-1][-1], line):
            stacks[-1].append(line)
        else:
            stacks.append([line])
    cells = list(map(_Cell, stacks))
    for index, cell in enumerate(cells):
        near = cells[max(0, index - 1) : index + 2]
        if len(cell.lines) <= _MOST_LINES and sum(_share_row(cell, other) for other in near) > 1:
            yield cell
        else:
            yield from (_Cell([line]) for line in cell.lines)


def _is_rest_of(above: Line, line: Line) -> bool:
    return above.is_above(line) and line.baseline - above.baseline < _LINE_GAP * above.size


def _share_row(first: _Cell, second: _Cell) -> bool:
    gap = max(first.top, second.top) - min(first.bottom, second.bottom)
    return first.angle == second.angle and gap < first.size / 2


def _rows(cells: Iterator[_Cell]) -> list[_Row]:
    rows: list[_Row] = []
    for cell in sorted(cells, key=lambda cell: (cell.angle, cell.top)):
        if rows and _share_row(rows[-1][0], cell):
            rows[-1].append(cell)
        else:
            rows.append([cell])
    return [sorted(row, key=lambda cell: cell.start) for row in rows]


def _blocks(rows: Sequence[_Row]) -> Iterator[list[_Row]]:
    """Runs of rows that have several cells. The further lines of a scanned cell may stand between them."""
    block: list[_Row] = []
    full: list[_Row] = []
    for row in rows:
        if block and not _goes_on(block[-1], full, row):
            yield _trimmed(block)
            block, full = [], []
        if block or len(row) > 1:
            block.append(row)
            full += [row] * (len(row) > 1)
    if block:
        yield _trimmed(block)


def _goes_on(last: _Row, full: Sequence[_Row], row: _Row) -> bool:
    """Whether `row` belongs to the table that has these `full` rows so far, and ends with `last`."""
    first = row[0]
    if first.angle != last[0].angle or first.top - max(one.bottom for one in last) > _ROW_GAP * first.size:
        return False
    if len(row) == 1:
        return sum(first.shares_column(one) for one in full[-1]) <= 1
    if len(last) == 1 and header_score([one.text for one in row if field_names.is_field_name(one.text)]) >= 3:
        return False
    cells = [cell for earlier in full[-_ROWS_COMPARED:] for cell in earlier]
    # A header may be centred over cells that are not.
    return len(full) == 1 or 3 * sum(any(map(one.lines_up, cells)) for one in row) >= 2 * len(row)


def _trimmed(block: list[_Row]) -> list[_Row]:
    """Without the text that follows the table."""
    while len(block[-1]) == 1 and not _continued(block[-2], block[-1][0]):
        block.pop()
    return block


def _continued(above: _Row, cell: _Cell) -> _Cell | None:
    return next((one for one in above if _is_rest_of(one.lines[-1], cell.lines[0])), None)


def _read_table(rows: Sequence[_Row]) -> dict[Line, Heading]:
    counts = Counter(len(row) for row in rows if len(row) > 1)
    widest = max(count for count, times in counts.items() if 4 * times >= max(counts.values()))
    full = [row for row in rows if len(row) == widest]
    # Between two columns, the border lies just before the leftmost text of the second.
    borders = sorted(min(row[index].start - 1 for row in full) for index in range(1, widest))
    places: dict[_Cell, Position] = {}
    texts: dict[Position, str] = {}
    for number, row in enumerate(rows):
        for index, cell in enumerate(row if len(row) > 1 else ()):
            column = index if len(row) == widest else _column(cell, full[0], borders)
            places[cell] = number, column
            texts[number, column] = f"{texts.get((number, column), '')} {cell.text}".lstrip()
    headings, _ = find_headings(texts)
    found = {cell: headings[place] for cell, place in places.items() if place in headings}
    for above, row in pairwise(rows):
        if len(row) == 1 and (first := _continued(above, row[0])) and first in found:
            found[row[0]] = found[first]
    return {
        line: heading
        for cell, heading in found.items()
        if heading.role == "value" and heading.keys and not field_names.is_field_name(cell.text)
        for line in cell.lines
    }


def _column(cell: _Cell, model: _Row, borders: Sequence[float]) -> int:
    shared = [index for index, other in enumerate(model) if cell.shares_column(other)]
    return shared[0] if shared else bisect_right(borders, cell.start)
