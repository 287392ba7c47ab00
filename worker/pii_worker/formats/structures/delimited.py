"""CSV and its relatives. The `csv` module cannot say where a field stood, so rows are cut here.

A quote opens a quoted field only if it is closed before a separator or a line end. Any other quote is part
of its cell, so one stray quote does not swallow the rows below it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, islice, repeat
from operator import add, methodcaller
from typing import NamedTuple

from pii_worker.formats import structures
from pii_worker.formats.document import Resume
from pii_worker.formats.grid import NO_HEADER, Grid, common_width, header_score, is_data, read_grid
from pii_worker.formats.structures import (
    LINE,
    LONG_TABLE,
    Cell,
    Structure,
    cell_segments,
    contents,
    headers_above,
    lines,
    lines_with,
    made,
    trimmed,
)
from pii_worker.formats.syntax import Layers, Syntax, escapes_by
from pii_worker.vocabulary import field_names

SEPARATORS = "\t,;|"

_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_DOUBLED_QUOTE = escapes_by('""', lambda _: '"')
_double_quotes = methodcaller("replace", '"', '""')
_QUOTED = Syntax(_DOUBLED_QUOTE, _double_quotes, write=_double_quotes)
_QUOTED_BODY = re.compile(r'(?:[^"]++|"")*+')
# JSON, code and markup have separators too.
_NO_ROW = re.compile(r"""^\s*(?:[\[{<]|//)|["']\s*:|[=({]\s*["'\[{]|\w\([^(),]*+,|[{(]$|\w=\S|^[^;]*\);$""")
_COLUMN_NAME = re.compile(r"(?!\d)[\w .#@/()%-]*")
_MOST_LINES_SKIPPED = 2


class Row(NamedTuple):
    """`end` is where the next row starts."""

    start: int
    end: int
    cells: list[Cell]


class _Dialect(NamedTuple):
    separator: str
    field: re.Pattern[str]
    bare_run: re.Pattern[str]
    """Fields with no quote and no padding, as most are. They are cut in one go."""
    bare: Layers
    quoted: Layers


@cache
def _dialect(separator: str, in_plain_text: bool) -> _Dialect:
    mark = re.escape(separator)
    field = re.compile(rf' *+"({_QUOTED_BODY.pattern})(?:" *+(?=[{mark}\r\n]|\Z)|(\Z))|[^{mark}\r\n]*+')
    word = rf'[^{mark}"\s]++'
    bare = rf"(?:{word}(?:(?!{mark}) ++{word})*+)?+(?=[{mark}\r\n]|\Z)"
    run = re.compile(rf"{bare}(?:{mark}{bare})*+")
    if in_plain_text:
        return _Dialect(separator, field, run, (), (_QUOTED.in_plain_text(),))

    def enclose(cell: str) -> str:
        needs_quotes = cell.startswith('"') or any(one in cell for one in (separator, "\r", "\n"))
        return '"{}"'.format(cell.replace('"', '""')) if needs_quotes else cell

    return _Dialect(separator, field, run, (Syntax(escape=str, enclose=enclose),), (_QUOTED,))


def read_rows(text: str, start: int, end: int, separator: str, *, in_plain_text: bool) -> Iterator[Row]:
    """The rows of `text[start:end]`. A blank line is a row of one empty cell."""
    dialect = _dialect(separator, in_plain_text)
    width = 0
    while start < end:
        row = _row(text, start, end, dialect, width)
        yield row
        start, width = row.end, len(row.cells) if len(row.cells) > 1 else width


def _row(text: str, start: int, end: int, dialect: _Dialect, width: int) -> Row:
    cells: list[Cell] = []
    at = start
    while True:
        if run := dialect.bare_run.match(text, at, end):
            lengths = list(map(len, run[0].split(dialect.separator)))
            starts = list(accumulate(map(add, lengths, repeat(1)), initial=at))
            cells += made(Cell, zip(starts, map(add, starts, lengths), repeat(dialect.bare)))
            at = run.end()
        elif not (match := dialect.field.match(text, at, end)):
            break
        elif match[1] is None:
            cells.append(trimmed(text, at, match.end(), dialect.bare))
            at = match.end()
        elif _is_stray(text, start, match, dialect.separator, width):
            line = LINE.match(text, at, end)
            assert line
            stop = at + len(line[1].partition(dialect.separator)[0])
            cells.append(trimmed(text, match.start(1), stop, dialect.bare))
            at = stop
        else:
            cells.append(Cell(*match.span(1), dialect.quoted))
            at = match.end()
        if not text.startswith(dialect.separator, at, end):
            break
        at += 1
    return Row(start, min(end, at + 1 + text.startswith("\r\n", at)), cells)


def _is_stray(text: str, row_start: int, field: re.Match[str], separator: str, width: int) -> bool:
    """Whether the lines that a quote would take in are whole rows themselves."""
    is_closed = field[2] is None
    if is_closed and field[1].count("\n") < 3:
        return False
    taken_in = [text[first:last] for first, last, _ in islice(lines(text, row_start, field.end()), 4)]
    if len(taken_in) == 1 and not (separator in field[1] and field[1].endswith("\n")):
        return False  # A window has cut the field short.
    return width > 1 + is_closed and all(line.count(separator) == width - 1 for line in taken_in)


def table(text: str, rows: Sequence[Row], grid: Grid, separator: str, preamble: str = "") -> Structure:
    """The structure for `rows`. `preamble` is what a window must begin with, before the header."""
    last = rows[-1].cells[-1]
    is_open = last.end == len(text) and _is_quoted(last)
    return Structure(
        rows[0].start,
        rows[-1].end,
        cell_segments([row.cells for row in rows], grid),
        _resume(text, rows, grid, separator, preamble),
        notes=(NO_HEADER,) if grid.lacks_header else (),
        open_from=rows[-1].start if is_open else None,
    )


def _is_quoted(cell: Cell) -> bool:
    return bool(cell.layers) and cell.layers[0].escapes is _DOUBLED_QUOTE


def _resume(text: str, rows: Sequence[Row], grid: Grid, separator: str, preamble: str) -> Resume:
    def resume(offset: int) -> tuple[int, str]:
        index = max(0, bisect_right(rows, offset, key=lambda row: row.start) - 1)
        headers = [rows[number] for number in headers_above(grid.header_rows, index)]
        opening = preamble + "".join(text[row.start : row.end] for row in headers)
        row = rows[index]
        reach = structures.LONGEST_HEADER if index in grid.header_rows else structures.RESUME_REACH
        if offset - row.start <= reach:
            return row.start, opening
        column = max(0, bisect_right(row.cells, offset, key=lambda cell: cell.start) - 1)
        cell = row.cells[column]
        if offset < cell.start:  # In the padding before the first cell.
            return offset, opening
        if column and grid.headings[index][0].role == "name":  # The names are down the side.
            opening += text[row.start : row.cells[1].start].rpartition(separator)[0]
        opening += separator * column
        offset = cell.start if offset - cell.start <= structures.RESUME_REACH else min(offset, cell.end)
        if not _is_quoted(cell):
            return offset, opening
        return offset - text.count('"', cell.start, offset) % 2, opening + '"'

    return resume


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The tables in `text[start:end]`, which may be prose or code."""
    tried_until = dict.fromkeys(SEPARATORS, start)
    covered = start
    for first, last, following in lines_with(_SEPARATOR, text, start, end):
        if first < covered or following == end:
            continue
        line = text[first:last]
        for separator in SEPARATORS:
            if first >= tried_until[separator] and separator in line and _may_open(line, separator):
                rows = _block(text, first, end, separator)
                if found := _judged(text, rows, separator):
                    yield found
                    covered = found.end
                    break
                # A long block that is no table is not read again from each of its lines.
                tried_until[separator] = rows[-1].end if len(rows) > 3 else first


def find_at_start(text: str, start: int, end: int) -> Iterator[Structure]:
    """The table that `text` begins with, under known names. It comes before those in its quoted cells."""
    header = "" if start else next(text[first:last] for first, last, _ in lines(text, 0, end))
    for separator in SEPARATORS.replace("|", "") if len(header) < end else ():
        if _may_open(header, separator) and header_score(header.replace('"', "").split(separator)):
            yield from filter(None, [_judged(text, _block(text, 0, end, separator), separator)])
            return


def _may_open(line: str, separator: str) -> bool:
    cells = [cell.strip(' "') for cell in line.strip().split(separator)]
    if len(cells) - cells.count("") < 2:
        return False
    # Prose and code have a space after their commas, and code is indented.
    is_tight = separator + " " not in line and not line.startswith(("\t\t", "  "))
    return (is_tight or any(map(field_names.is_field_name, cells))) and not _NO_ROW.search(line)


def _block(text: str, start: int, end: int, separator: str) -> list[Row]:
    """The rows from `start`.

    Blank lines or remarks between them count, if a row of the same width follows.
    """
    rows: list[Row] = []
    skipped: list[Row] = []
    for row in read_rows(text, start, end, separator, in_plain_text=True):
        if len(row.cells) < 2:
            skipped.append(row)
            if not rows or len(skipped) > _MOST_LINES_SKIPPED:
                break
        elif skipped and (len(row.cells) != len(rows[-1].cells) or _is_spaced(text, row, separator)):
            break
        else:
            rows += (*skipped, row)
            skipped = []
    return rows


def _is_spaced(text: str, row: Row, separator: str) -> bool:
    """Whether `row` has a space after a separator, as prose and code have."""
    return any(text.endswith(separator + " ", 0, cell.start) for cell in row.cells)


def _judged(text: str, rows: list[Row], separator: str) -> Structure | None:
    """`rows` as a table, if they are one. A sentence after it may have a comma, and is left out."""
    if len(rows) < 2:
        return None
    cells = contents(text, [row.cells for row in rows])
    width = common_width(cells)
    while len(cells[-1]) != width and (len(cells[-1]) < 2 or _is_spaced(text, rows[-1], separator)):
        del rows[-1], cells[-1]
    count, alike = sum(len(row) > 1 for row in cells), sum(len(row) == width for row in cells)
    if count < 2 or 2 * alike < count:
        return None
    grid = read_grid(cells)
    found = table(text, rows, grid, separator)
    header = cells[grid.header_rows[-1]] if grid.header_rows else []
    is_tight = not any(_is_spaced(text, row, separator) for row in rows[:3])
    has_data = any(is_data(cell) for row in cells[1:20] for cell in row)
    is_regular = is_tight and alike + 2 >= 0.9 * count
    is_plain_header = header_score(header) > (0 if count > 3 else 3) or (has_data and count > LONG_TABLE)
    if is_regular and header and all(header[1:-1]) and is_plain_header:
        return found
    is_named = any(field_names.is_personal(key) for segment in found.segments[:1000] for key in segment.keys)
    if is_named and (is_tight or has_data) and all(len(name.split()) <= 5 for name in header):
        return found.in_doubt()._replace(notes=())
    has_names = bool(header) and all(map(_COLUMN_NAME.fullmatch, header))
    if is_tight and alike == count and (has_names or min(width, alike) > 2):
        # Code is full of rows of numbers, so a missing header is worth a warning only where a text begins.
        return found.in_doubt()._replace(notes=() if found.start else found.notes)
    return None
