"""A table of one column, as `cut` or a one-column query prints it. Only its header shows that it is one."""

import re
from collections.abc import Iterator

from pii_worker.formats import field_names
from pii_worker.formats.document import Segment
from pii_worker.formats.structures import Structure, lines, resume_at_rows, trimmed

_FEWEST_ROWS = 2
_LABEL = re.compile(r"[^\W\d]{2,}(?: \w+){0,2} ?[:：]")  # A form under its title.


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The column that `text` begins with, if any. Further down, such a line is more likely a heading."""
    if start:
        return
    below = lines(text, start, end)
    _, header_end, stop = next(below)
    name = text[:header_end].strip(' "')
    if not (field_names.is_field_name(name) and field_names.is_personal(name)):
        return
    opening = text[:stop]
    segments, row_starts = [Segment(0, header_end)], []
    for first, last, following in below:
        is_quoted = last - first > 1 and text[first] == text[last - 1] == '"'
        cell = trimmed(text, first + is_quoted, last - is_quoted)
        if first == last or last - first > field_names.LONGEST_NAME or _LABEL.match(text, first, last):
            break
        if cell.start < cell.end:
            segments.append(Segment(*cell, (name,), name))
        row_starts.append(first)
        stop = following
    if len(row_starts) >= _FEWEST_ROWS:
        yield Structure(0, stop, segments, resume_at_rows(0, row_starts, opening), is_certain=False)
