"""A table of one column, as `cut` or a one-column query prints it. Only its header shows that it is one."""

import re
from collections.abc import Iterator

from pii_worker.formats.document import Segment
from pii_worker.formats.structures import Structure, lines, resume_at_rows, trimmed
from pii_worker.vocabulary import field_names

_FEWEST_ROWS = 2
_LABEL = re.compile(r"[^\W\d]{2,}(?: \w+){0,2} ?[:：]")  # A form under its title.
# A diff's hunk, a code fence, a command, or a file's name.
_FILE_HEADING = re.compile(r"^(?:@@ .*|```\w*|\$ .*|[\w./-]{1,200}\.[a-z]{2,4})\r?\n", re.MULTILINE)


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The columns that a text, or a file shown in it, begins with. Elsewhere such a line is a heading."""
    if not start:
        for column in _column(text, 0, end):
            yield column
            start = column.end
    while heading := _FILE_HEADING.search(text, start, end):
        start = heading.end()
        for column in _column(text, start, end):
            yield column
            start = column.end


def _column(text: str, start: int, end: int) -> Iterator[Structure]:
    below = lines(text, start, end)
    _, header_end, stop = next(below, (start, start, start))
    name = text[start:header_end].strip(' "')
    if not (field_names.is_field_name(name) and field_names.is_personal(name)):
        return
    opening = text[start:stop]
    segments, row_starts = [Segment(start, header_end)], []
    for first, last, following in below:
        is_quoted = last - first > 1 and text[first] == text[last - 1] == '"'
        cell = trimmed(text, first + is_quoted, last - is_quoted)
        if (
            first == last
            or last - first > field_names.LONGEST_NAME
            or _LABEL.match(text, first, last)
            or text.startswith(("```", "$ ", "@@ "), first)
        ):
            break
        if cell.start < cell.end:
            segments.append(Segment(*cell, (name,), name))
        row_starts.append(first)
        stop = following
    if len(row_starts) >= _FEWEST_ROWS:
        yield Structure(start, stop, segments, resume_at_rows(start, row_starts, opening), is_certain=False)
