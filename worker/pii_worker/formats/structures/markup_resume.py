"""Where a window may begin inside HTML or XML, and the tags that it must then open with."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pii_worker.formats import structures


@dataclass
class Table:
    """`rows` holds, for each cell, the indices of the segments that are its text."""

    start: int
    rows: list[list[list[int]]] = field(default_factory=list)
    row_starts: list[int] = field(default_factory=list)
    header_rows: Sequence[int] = ()
    cell: list[int] | None = None
    first_is_header: bool = True
    is_nested: bool = False


class Position(NamedTuple):
    """A place in `table`: how many `rows` have begun, and how many `cells` of the last. None between rows."""

    table: Table
    rows: int
    cells: int | None
    outer: "Position | None"


class Mark(NamedTuple):
    """`text[start:content]` is a tag, or opens a comment or CDATA. The other fields say what encloses it."""

    start: int
    content: int
    open_tags: str
    position: Position | None


def resume(text: str, marks: Sequence[Mark], offset: int) -> tuple[int, str]:
    """At the row or the tag before `offset` if that is near, and else inside the text that follows it."""
    index = max(0, bisect_right(marks, offset, key=_start) - 1)
    position = marks[index].position
    if position and position.cells is not None and position.rows:
        row = position.table.row_starts[position.rows - 1]
        if offset - row <= structures.RESUME_REACH or position.rows - 1 in position.table.header_rows:
            index, offset = bisect_right(marks, row, key=_start) - 1, row
    mark = marks[index]
    opening = mark.open_tags + _tables(text, mark.position)
    if offset - mark.content <= structures.RESUME_REACH:
        return mark.start, opening
    entity = text.rfind("&", offset - structures.RESUME_REACH, offset)
    is_in_entity = entity >= 0 and text[entity + 1 : offset + 1].strip("#;").isalnum()
    return entity if is_in_entity else offset, opening + text[mark.start : mark.content]


def _start(mark: Mark) -> int:
    return mark.start


def _tables(text: str, position: Position | None) -> str:
    opening = ""
    while position:
        table, rows, cells, position = position
        headers = structures.headers_above(table.header_rows, rows - (cells is not None))
        above = "".join(text[table.row_starts[row] : table.row_starts[row + 1]] for row in headers)
        opening = (
            "<table>" + above + ("<tr>" + "<td>" * cells if rows and cells is not None else "") + opening
        )
    return opening
