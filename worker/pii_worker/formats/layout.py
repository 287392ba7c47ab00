"""Finding the tables on a sheet, which may stand side by side or one below another, and their headers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from pii_worker.formats.document import Document, Segment
from pii_worker.formats.grid import Heading, header_score, is_data, read_grid
from pii_worker.formats.sizes import TooLargeError
from pii_worker.formats.structures import Structure
from pii_worker.formats.text import compose
from pii_worker.vocabulary import field_names

Position = tuple[int, int]
"""A row and a column, counted from 1."""

MAX_GRID_CELLS = 10_000_000
_FEWEST_ROWS_OF_A_TABLE = 3
_ROWS_OF_TITLES = 10

_Rows = dict[int, dict[int, str]]


def find_headings(texts: Mapping[Position, str]) -> tuple[dict[Position, Heading], bool]:
    """What each of the cells with these `texts` stands under, and whether some table has no header."""
    rows: _Rows = {}
    for (row, column), text in sorted(texts.items()):
        rows.setdefault(row, {})[column] = text
    if len(rows) * len(_columns(rows)) > MAX_GRID_CELLS:
        raise TooLargeError(f"has a table of more than {MAX_GRID_CELLS:,} cells, counting the empty ones")
    headings: dict[Position, Heading] = {}
    lacks_header = False
    for band in _bands(rows):
        for columns in _side_by_side(_columns(band)):
            lacks_header |= _read_table(band, columns, headings)
    return headings, lacks_header


def with_cells(text: str, cells: Iterable[Segment]) -> Document:
    """`text` as prose, in which the sorted `cells` are also read under their own keys."""
    found = [Structure(one.start, one.end, [one], lambda at: (at, ""), is_certain=False) for one in cells]
    return compose(text, found)._replace(notes=())


def _columns(rows: _Rows) -> list[int]:
    return sorted({column for cells in rows.values() for column in cells})


def _bands(rows: _Rows) -> Iterator[_Rows]:
    """A blank row ends a table only if field names follow it."""
    band: _Rows = {}
    for number, cells in rows.items():
        if band and number - 1 not in rows:
            # A title may stand over the header.
            first = rows.get(number + 1, cells) if len(cells) == 1 else cells
            if _opens_table(list(first.values())):
                yield band
                band = {}
        band[number] = cells
    yield band


def _opens_table(row: Sequence[str]) -> bool:
    is_labelled = len(row) == 2 and field_names.is_field_name(row[0]) and field_names.is_personal(row[0])
    return is_labelled or (len(row) > 1 and _is_header(row))


def _is_header(row: Sequence[str]) -> bool:
    return header_score(row) >= 3 and not any(map(is_data, row))


def _side_by_side(columns: Sequence[int]) -> Iterator[list[int]]:
    """An empty column ends a table, unless all there is before it is one column, which may hold labels."""
    table = list(columns[:1])
    for left, column in pairwise(columns):
        if column > left + 1 and len(table) > 1:
            yield table
            table = []
        table.append(column)
    yield table


def _read_table(band: _Rows, columns: Sequence[int], headings: dict[Position, Heading]) -> bool:
    numbers: list[int] = []
    rows: list[list[str]] = []
    for number, cells in band.items():
        row = [cells.get(column, "") for column in columns]
        if not any(row):
            continue
        if numbers and numbers[-1] < number - 1:
            numbers.append(number - 1)
            rows.append([])
        numbers.append(number)
        rows.append(row)
    grid = read_grid(rows)
    named = [index for index, row in enumerate(rows[:_ROWS_OF_TITLES]) if _is_header(row)]
    if grid.lacks_header and named:
        # Columns for working things out often have no header, and may outnumber those that have.
        numbers, grid = numbers[named[0] :], read_grid(rows[named[0] :], first_is_header=True)
    for number, its in zip(numbers, grid.headings, strict=True):
        for column, heading in zip(columns, its, strict=False):
            if column in band[number]:
                headings[number, column] = heading
    return grid.lacks_header and len(columns) > 1 and len(rows) >= _FEWEST_ROWS_OF_A_TABLE
