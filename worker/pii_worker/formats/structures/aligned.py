"""Tables whose columns are lined up with spaces, as pandas, kubectl and some database clients print them.

Code is lined up too, so a table needs a header of known names, and is never certain.
"""

import re
from collections.abc import Iterator, Sequence

from pii_worker.formats.document import Segment
from pii_worker.formats.grid import header_score, is_data
from pii_worker.formats.structures import LINE, Structure, lines, lines_with, resume_at_rows
from pii_worker.text.spans import Range
from pii_worker.vocabulary import field_names

_CELL = re.compile(r"\S+(?: \S+)*+")
_GAP = re.compile(r"  (?<=\S  )")
_HEADER = re.compile(r" *+(?:[\w.#/()-]++(?: [\w.#/()-]++){0,3}+(?:  ++| ?$)){2,200}+")
_RULE = re.compile(r" *+[-=]++(?: ++[-=]++)++ *+")


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The tables in `text[start:end]`. Each ends at a line with fewer than two cells."""
    covered = start
    for first, last, following in lines_with(_GAP, text, start, end):
        line = text[first:last]
        if first < covered or not _HEADER.fullmatch(line):
            continue
        names = _CELL.findall(line)
        below = LINE.match(text, following, end)
        is_ruled = below is not None and _RULE.fullmatch(below[1]) is not None
        is_known = sum(map(field_names.is_field_name, names)) > 1 and header_score(names) > 3
        if (is_ruled or is_known) and not any(map(is_data, names)):
            found = _table(text, first, end)
            covered = found.end
            yield found


def _table(text: str, start: int, end: int) -> Structure:
    below = lines(text, start, end)
    _, header_end, stop = next(below)
    header = [match.span() for match in _CELL.finditer(text, start, header_end)]
    names = [text[left:right] for left, right in header]
    offsets = [(left - start, right - start) for left, right in header]
    segments = [Segment(left, right, role="name") for left, right in header]
    table, row_starts = object(), []
    for first, last, following in below:
        if not _RULE.fullmatch(text, first, last):
            cells = [match.span() for match in _CELL.finditer(text, first, last)]
            if len(cells) < 2:
                break
            row_starts.append(first)
            for index, (left, right) in enumerate(cells):
                column = index if len(cells) == len(names) else _above(offsets, left - first, right - first)
                keys = () if column is None else (names[column],)
                segments.append(Segment(left, right, (), keys, (table, column)))
        stop = following
    opening = text[start : row_starts[0]] if row_starts else ""
    return Structure(start, stop, segments, resume_at_rows(start, row_starts, opening)).in_doubt()


def _above(header: Sequence[Range], left: int, right: int) -> int | None:
    """In a row with empty cells or an index, the column whose name stands over `left:right`."""
    return next((index for index, (first, last) in enumerate(header) if first < right and left < last), None)
