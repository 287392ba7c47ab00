"""Giving each cell of a table its header, whatever the table was written in.

Real tables have titles above the header, a second table below the first, or names down the side. So the rows
are walked in order, and a row becomes the header when it looks more like one than the header in force: it
holds known field names, or it is the first full row with no data in it. Where a doubt remains, a cell gets
several keys, and is judged under each.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pii_worker.formats.document import Role
from pii_worker.vocabulary import field_names

NO_HEADER = (
    "a table has no header row, so its columns were judged by their values alone; "
    "add a header, or passwords and plain numbers may be missed"
)

_DATA = re.compile(
    r"""\w@\w | ^[\W\d]*\d[\W\d]*$ | ^[^_]*\d{5} | \d[a-z]{3} | ^(?=\S*\d)\S*[!^*]\S*$ | ^<[A-Z]
      | ^(?:str|string|int|integer|bool|boolean|true|false)$""",
    re.VERBOSE,
)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:\W\d\d){0,2}")
_ENDS_IN_COLON = re.compile("[:：]\0")
_ROWS_LOOKED_AT = 8

Row = Sequence[str]


class Heading(NamedTuple):
    """What a cell stands under: the last three fields of its `Segment`."""

    keys: tuple[str, ...]
    column: Hashable | None
    role: Role = "value"


NO_HEADING = Heading((), None)


class Grid(NamedTuple):
    """`headings` has one entry for each cell. `header_rows` lists the rows that were taken for headers."""

    headings: list[list[Heading]]
    header_rows: list[int]
    lacks_header: bool


def read_grid(rows: Sequence[Row], *, first_is_header: bool = False) -> Grid:
    """Find the headers of `rows`, and say for each cell what it stands under.

    Args:
        rows: The cells' texts. A blank row may be empty.
        first_is_header: The format marks the first row as the header, so no other row is one.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    width = common_width(rows)
    if not first_is_header and _is_form(rows):
        return Grid([_in_pairs(row) for row in rows], [], lacks_header=False)
    if _has_names_down_the_side(rows, width):
        return Grid([_beside_names(row) for row in rows], [], lacks_header=False)
    # A spreadsheet writes separators for empty columns on the right.
    width = min(width, max((sum(map(bool, row)) for row in rows), default=0))
    grid = Grid([], [], lacks_header=False)
    table = _Table([], [], 0)
    rows_under, after_gap = 0, False
    # Some programs leave a blank line after every row, and then a gap means nothing.
    gaps_count = 3 * sum(not any(row) for row in rows) < len(rows) or len(rows) < _ROWS_LOOKED_AT
    for index, row in enumerate(rows):
        if index == 0 if first_is_header else _is_header(row, width, table.names, rows_under, after_gap):
            above = table.names if not rows_under and len(table.names) == len(row) else []
            table = _Table(row, above, _row_name_columns(row, rows[index + 1 : index + _ROWS_LOOKED_AT]))
            grid.header_rows.append(index)
            grid.headings.append(_header_headings(row))
            rows_under = 0
        else:
            grid.headings.append(table.headings(row))
            rows_under += 2 * sum(map(bool, row)) > width
        after_gap = gaps_count and not any(row)
    return grid._replace(lacks_header=not grid.header_rows and rows_under > 0)


def common_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row that has several, the greater one in a tie."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def is_data(cell: str) -> bool:
    """Whether `cell` is surely no column's name."""
    return len(cell) > field_names.LONGEST_NAME or bool(_DATA.search(cell) and not _PERIOD.fullmatch(cell))


def header_score(row: Row) -> int:
    """How much `row` looks like a header by its words. A personal field counts 3, another known one 1."""
    known = [cell for cell in set(row) if field_names.topic(cell) and not is_data(cell)]
    return sum(3 if field_names.is_personal(cell) else 1 for cell in known)


class _Table:
    """The header in force. `above` is a row over it that may be part of it."""

    def __init__(self, names: Row, above: Row, row_name_columns: int) -> None:
        self.names = names
        self._width = row_name_columns + len(names)
        self._headings = [Heading((), (self, "row"))] * row_name_columns
        for index, name in enumerate(names):
            keys = tuple(key[: field_names.LONGEST_NAME] for key in (*above[index : index + 1], name) if key)
            self._headings.append(Heading(keys, (self, index)))
        self._all_named = all(
            keys and not field_names.says_nothing(keys[-1]) for keys, _, _ in self._headings[1:]
        )

    def headings(self, row: Row) -> list[Heading]:
        headings = self._headings[: len(row)]
        if len(row) == 1 < self._width:  # A remark, or a row that was cut short.
            return [Heading(() if row[0].startswith("#") else headings[0].keys, None)]
        headings += [Heading((), (self, index)) for index in range(self._width, len(row))]
        if self.names and any(row[self._width :]):
            # An unquoted separator has pushed some cells to the right, and nothing says which.
            surplus = len(row) - self._width
            for index in range(surplus, len(row)):
                keys = self._headings[index - surplus].keys + headings[index].keys
                headings[index] = Heading(keys, None)
        elif self._all_named and len(row) <= self._width and not _ENDS_IN_COLON.search("\0".join(row)):
            return headings
        for index in range(1, len(row)):
            left, keys = row[index - 1], headings[index].keys
            is_open = not keys or field_names.says_nothing(keys[-1])
            if (is_open and _may_name(left, row[index])) or _is_label(left):
                headings[index] = Heading((left, *keys) if is_open else (*keys, left), None)
        return headings


def _may_name(left: str, cell: str) -> bool:
    """Before a number "Price" is a label, and before a word it may be a surname."""
    topic = field_names.topic(left)
    return topic is not None and not is_data(left) and not (topic == "thing" and cell.isalpha())


def _is_label(cell: str) -> bool:
    return cell.endswith((":", "：")) and field_names.is_personal(cell)


def _is_header(row: Row, width: int, current: Row, rows_under: int, after_gap: bool) -> bool:
    filled = [cell for cell in row if cell]
    if not filled:
        return False
    if current and rows_under and not after_gap:
        # In the middle of a table, it takes much.
        return len(filled) > 1 and all(map(field_names.topic, filled)) and header_score(filled) > len(filled)
    score, data = header_score(filled), sum(map(is_data, filled))
    is_full = 2 * (len(filled) + (not row[0])) > width
    if current and not rows_under:
        return score > header_score(current) and 3 * data <= len(filled) and is_full
    if score >= 3:
        return 3 * data <= len(filled) and (is_full or (len(filled) == 1 and width == 2))
    return is_full and not data and (score > 1 or not rows_under) and not all(map(_PERIOD.fullmatch, filled))


def _header_headings(row: Row) -> list[Heading]:
    headings = [Heading((), None, "name")] * len(row)
    if len(row) == 2 and field_names.is_personal(row[0]) and not field_names.topic(row[1]):
        headings[1] = Heading((row[0],), None)  # This may be the first line of a list of settings.
    return headings


def _row_name_columns(header: Row, below: Sequence[Row]) -> int:
    """R writes no header over its row names."""
    rows = [row for row in below if any(row)]
    is_shifted = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return int(len(header) > 1 and is_shifted)


def _has_names_down_the_side(rows: Sequence[Row], width: int) -> bool:
    full = [row for row in rows if len(row) == width > 1 and row[0]][:100]
    if len(full) < 2:
        return width == 2 and bool(full) and field_names.is_personal(full[0][0]) and is_data(full[0][1])
    names = [row[0] for row in full]
    if any(map(is_data, names)) or any(map(field_names.is_field_name, full[0][1:])):
        return False
    if width > 2 and sum(map(field_names.is_personal, set(names))) < 2:
        return False
    return 3 * sum(field_names.topic(name) is not None for name in names[1:]) >= len(names)


def _is_form(rows: Sequence[Row]) -> bool:
    """Whether labels and values take turns in each row, as in "Surname, Vane, Date of birth, 4 May"."""
    wide = [row for row in rows[:100] if sum(map(bool, row)) > 2 and len(row) > 3]
    labels = [cell for row in wide for cell in row[::2] if cell]
    values = [cell for row in wide for cell in row[1::2] if cell]
    if any(map(is_data, labels)) or 4 * sum(map(field_names.is_field_name, values)) > len(values):
        return False
    # A table has its known names in one row, and repeats what its columns hold.
    known = [{cell for cell in row[::2] if field_names.topic(cell) or cell.endswith(":")} for row in wide]
    distinct = set[str]().union(*known)
    return (
        any(map(field_names.is_personal, distinct))
        and 3 * sum(map(len, known)) >= len(labels)
        and len(distinct) > 1
        and (any(known[1:]) or len(wide) == len(rows) == 1)
        and not any(map(field_names.is_field_name, wide[0][1::2]))
    )


def _in_pairs(row: Row) -> list[Heading]:
    return [heading for at in range(0, len(row), 2) for heading in _beside_names(row[at : at + 2])]


def _beside_names(row: Row) -> list[Heading]:
    if len(row) < 2:
        return [Heading((), None)] * len(row)
    name = row[0][: field_names.LONGEST_NAME]
    return [Heading((), None, "name"), *[Heading((name,) if name else (), None)] * (len(row) - 1)]
