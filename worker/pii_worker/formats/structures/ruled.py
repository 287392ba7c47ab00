"""Tables drawn with bars and rules: Markdown, and the output of psql, mysql, sqlite3 and DuckDB."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from pii_worker.formats.grid import read_grid
from pii_worker.formats.structures import (
    Cell,
    Structure,
    cell_segments,
    contents,
    headers_above,
    line_above,
    line_start,
    lines,
    trimmed,
)

_BARS = "|│┃║"
_ANY_RULE = "\n--+--\n"
_BAR = re.compile(rf"(?<!\\)[{_BARS}]")
_JOINT = re.compile(r"[-=─━═]:? ?[|+\u2500-\u257f](?<![─━═]) ?:?[-=─━═]|-\[ RECORD \d+ \]|\| ?:?--+:? ?\|")
_RULE = re.compile(r"(?:-\[ RECORD \d+ \])?[-=:+|> \t\u2500-\u257f]*")


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The tables in `text[start:end]`. Each has a rule, and runs on for as long as its lines have bars."""
    at = start
    while joint := _JOINT.search(text, at, end):
        first, last, at = next(lines(text, line_start(text, start, joint.start()), end))
        if not _RULE.fullmatch(text, first, last):
            continue
        # The header stands above the first rule, unless that rule is the table's top border.
        above = line_above(text, start, first)
        found = _table(text, above if _BAR.search(text, above, first) else first, end)
        at = max(at, found.end)
        if found.segments:
            start = at
            yield found


def _table(text: str, start: int, end: int) -> Structure:
    rows: list[list[Cell]] = []
    row_starts: list[int] = []
    rows_above_rule = 0
    stop = start
    for first, last, following in lines(text, start, end):
        line = text[first:last]
        if _RULE.fullmatch(line) and re.search("[-=─━═]", line):
            rows_above_rule = rows_above_rule or len(rows)
        elif _BAR.search(line):
            rows.append(_cells(text, first, last))
            row_starts.append(first)
        else:
            break
        stop = following
    _drop_borders(text, rows)
    has_header = rows_above_rule == 1
    grid = read_grid(contents(text, rows), first_is_header=has_header)
    ends = [*row_starts[1:], stop]

    def resume(offset: int) -> tuple[int, str]:
        index = bisect_right(row_starts, offset) - 1
        if index < 1:
            return start, ""
        headers = "".join(text[row_starts[row] : ends[row]] for row in headers_above(grid.header_rows, index))
        # A window needs a rule to know that it begins in a table.
        return row_starts[index], text[start : ends[0]] if has_header else _ANY_RULE + headers

    return Structure(start, stop, cell_segments(rows, grid), resume)


def _cells(text: str, start: int, end: int) -> list[Cell]:
    bars = [start - 1, *(bar.start() for bar in _BAR.finditer(text, start, end)), end]
    return [trimmed(text, left + 1, right) for left, right in pairwise(bars)]


def _drop_borders(text: str, rows: list[list[Cell]]) -> None:
    """Outer bars, and a quotation's `>`, enclose no cell."""
    for edge in (0, -1):
        if rows and not text[rows[0][edge].start : rows[0][edge].end].strip("> "):
            for row in rows:
                if row and not text[row[edge].start : row[edge].end].strip("> "):
                    del row[edge]
