"""Tables and records in a file that a tool shows behind a gutter, as `cat -n`, `grep -n` and a diff do."""

import re
from collections.abc import Iterator, Sequence

from pii_worker.formats.document import Segment
from pii_worker.formats.structures import Structure
from pii_worker.text.gutters import HUNK, PATH_AND_NUMBER
from pii_worker.text.spans import Range
from pii_worker.text.view import View

_NUMBER = re.compile(r"\d+(?=\D*\Z)")
_MOST_LINES_APART = 4


def stretches(view: View) -> Iterator[Range]:
    """The runs of lines in `view` that lost a gutter, each with the line above, which may name its file."""
    text, runs = view.text, list[list[int]]()
    for place in view.passes[-1].new_starts if view.passes else ():
        if runs and text.count("\n", runs[-1][1], place) <= _MOST_LINES_APART:
            runs[-1][1] = place
        else:
            runs.append([place, place])
    for first, last in runs:
        above = text.rfind("\n", 0, max(0, text.rfind("\n", 0, first))) + 1
        # After grep's path comes a line break of its own.
        yield above, text.find("\n", last + 1) + 1 or len(text)


def in_original(found: Structure, view: View, text: str, shift: int) -> Structure:
    """A structure that was `found` in a `view` without gutters, of the part of `text` from `shift` on.

    It is read as running text too, whose own view has no gutter, so that nothing in a path goes unread.
    """

    def place(start: int, end: int) -> tuple[int, int]:
        start, end = view.to_original(start, end)
        return shift + start, shift + end

    def resume(offset: int) -> tuple[int, str]:
        inner, opening = found.resume(view.from_original(offset - shift, offset - shift)[0])
        return resumed(text, view, shift, inner, opening)

    start, end = place(found.start, found.end)
    places = (place(cell.start, cell.end) for cell in found.segments)
    cells = [cell._replace(start=a, end=b) for cell, (a, b) in zip(found.segments, places, strict=True)]
    segments = sorted([*cells, *_paths(text, start, end, cells)], key=lambda segment: segment.start)
    open_from = None if found.open_from is None else place(found.open_from, found.open_from)[0]
    return Structure(start, end, segments, resume, False, (), found.notes, open_from, found.is_table)


def resumed(text: str, view: View, shift: int, inner: int, opening: str) -> tuple[int, str]:
    """Resuming at `inner` of `view` with `opening`, as that is done in `text`: each line gets a gutter."""
    offset = shift + view.to_original(inner, inner)[0]
    line = max(shift, text.rfind("\n", 0, offset) + 1)
    first = view.from_original(line - shift, line - shift)[0]
    path = PATH_AND_NUMBER.match(text, line)
    gutter = path[0] if path else text[line : shift + view.to_original(first, first)[0]]
    heading = HUNK if gutter in ("+", "-", " ") else ""
    *above, last = opening.split("\n")
    is_at_line = offset <= line + len(gutter)
    if is_at_line and last:
        above.append(last)
    lines = [f"{_counted_back(gutter, len(above) - index)}{one}\n" for index, one in enumerate(above)]
    return (
        (line, heading + "".join(lines)) if is_at_line else (offset, heading + "".join(lines) + gutter + last)
    )


def _counted_back(gutter: str, lines: int) -> str:
    """The gutter of an earlier line. Numbers count as one only if they rise."""
    earlier = _NUMBER.sub(lambda number: str(max(0, int(number[0]) - lines)), gutter)
    return earlier if PATH_AND_NUMBER.match(gutter) else earlier.rjust(len(gutter))


def _paths(text: str, start: int, end: int, cells: Sequence[Segment]) -> Iterator[Segment]:
    """A mask may go into the path that grep puts before a row."""
    edges = [start, *(edge for cell in cells for edge in (cell.start, cell.end)), end]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        yield from (Segment(*found.span("path")) for found in PATH_AND_NUMBER.finditer(text, first, last))
