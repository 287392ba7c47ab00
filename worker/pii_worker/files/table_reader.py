"""Cutting CSV and TSV into cells, each with its column's header as context.

The `csv` module only helps to guess the layout: it cannot tell how a field was written.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pii_worker.files.pieces import WINDOW, Buffer, Piece

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 60
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
_PADDING = re.compile(r" *+")
_QUOTED_BODY = re.compile(r'(?:[^"]++|"")*+')
_STRAY_QUOTE = re.compile(f'[{_SEPARATORS}]"[^"]*\\Z')
_DATA = re.compile(r"@\w|^[\W\d]*\d[\W\d]*$|\d{5}|^(?=\S*\d)\S*[!^*]\S*$")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:\W\d\d)?")
_COLUMN_NAME = re.compile(r"[#\w][\w.()/#%?'-]*(?: [\w.()/#%?'&-]+){0,4}")
_SAYS_NOTHING = {"", "value", "val", "data", "setting", "值"}
_LONGEST_CONTEXT = 200


class Table(NamedTuple):
    """`header` names the columns of the rows after the first `top` ones. Blank lines do not count."""

    separator: str
    header: tuple[str, ...] = ()
    top: int = 0


def guess_table(head: str, usual: str) -> Table:
    """The layout of a file that is known to be a table. `usual` is the separator that its name implies."""
    if declared := _DECLARATION.match(head):
        separator = declared[1]
    else:
        separator = max(usual + _SEPARATORS, key=lambda candidate: _fit(_rows(head, candidate)))
    rows = _rows(head, separator)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    columns = min(_width(rows), max(filled, default=0))
    for number, row in enumerate(rows):
        # A title or a comment above the header fills few of the cells. Only an index column has no name.
        named = filled[number] + (not row[0])
        if len(row) < columns or 2 * named <= columns or not filled[number] or (declared and not number):
            continue
        if all(_PERIOD.fullmatch(cell.strip()) or not _DATA.search(cell) for cell in row):
            return Table(separator, tuple(cell.strip()[:_LONGEST_CONTEXT] for cell in row), number + 1)
        if filled[number] >= columns:
            break
    return Table(separator)


def evident_table(head: str, least_rows: int = 2) -> Table | None:
    """The layout of a text with no telling name, if it is plainly a table and not prose or code."""
    if _DECLARATION.match(head):
        return guess_table(head, ",")
    for separator in _SEPARATORS:
        rows = _rows(head, separator, padded=False)
        if len(rows) < least_rows or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
            continue
        index, *names = rows[0]
        if all(
            _COLUMN_NAME.fullmatch(name) and not _DATA.search(name) for name in [index or "index", *names]
        ):
            return Table(separator, tuple(rows[0]), 1)
        # With no header it takes more: logs use tabs and bars, and prose has a space after its commas.
        tight = not any(cell.startswith(" ") for row in rows for cell in row)
        if separator in ",;" and tight and len(rows) > 2 and len(names) > 1:
            return guess_table(head, separator)
    return None


def _rows(head: str, separator: str, *, padded: bool = True) -> list[list[str]]:
    sample = head[: csv.field_size_limit() // 2]
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=padded)
    rows = list(islice(filter(None, reader), _SAMPLE_ROWS))
    cut_short = len(rows) > 2 and not (sample == head and head.endswith(("\r", "\n")))
    return rows[:-1] if cut_short else rows


def _width(rows: list[list[str]]) -> int:
    """The commonest number of cells in a row, the greater one in a tie."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _fit(rows: list[list[str]]) -> tuple[float, int]:
    """The share of rows that a separator cuts alike with no quote astray, and then into how many cells."""
    width = _width(rows)
    alike = sum(len(row) == width > 1 and not any(map(_STRAY_QUOTE.search, row)) for row in rows)
    return (alike / len(rows), width) if alike else (0, 0)


def table_pieces(buffer: Buffer, table: Table) -> Iterator[Piece]:
    unquoted = re.compile(rf"[^{re.escape(table.separator)}\r\n]*+")
    row = column = 0
    left = ""
    while buffer or not buffer.ended:
        padding = buffer.measure(_PADDING)
        if padding == len(buffer) and padding < WINDOW and not buffer.ended:
            yield from buffer.fill()
            continue
        first = buffer.text[buffer.at + padding : buffer.at + padding + 1]
        if not column and not padding and first in "\r\n":
            yield Piece(buffer.take(1), "markup")
            continue
        context = _context(table, row, column, left)
        if first == '"':
            yield Piece(buffer.take(padding + 1), "markup")
            parts = buffer.run(_QUOTED_BODY, Piece("", "quoted", context), lookahead=2)
        else:
            parts = buffer.run(unquoted, Piece("", "cell", context))
        left = ""
        for part in parts:
            left = (left + part.text)[:_LONGEST_CONTEXT]
            yield part
        if first == '"':
            yield Piece(buffer.take(min(1, len(buffer))), "markup")
            if buffer.measure(unquoted):
                yield from buffer.run(unquoted, Piece("", "plain", context))
        ending = buffer.take(min(1, len(buffer)))
        yield Piece(ending, "markup")
        row, column = (row, column + 1) if ending == table.separator else (row + 1, 0)


def _context(table: Table, row: int, column: int, left: str) -> str | None:
    """The column's header, or else the cell to the left: a sheet of settings names its values there."""
    if row == table.top - 1:
        return None
    name = table.header[column] if row >= table.top and column < len(table.header) else ""
    if column and name.lower() in _SAYS_NOTHING and _COLUMN_NAME.fullmatch(left := left.strip(" :")):
        return (name or None) if _DATA.search(left) else left
    return name or None
