"""Tables and records in a file that a tool shows behind a gutter, as `cat -n`, `grep -n` and a diff do."""

import re
from collections.abc import Iterator, Sequence

from pii_worker.formats.document import Segment
from pii_worker.formats.structures import Structure
from pii_worker.text.gutters import HUNK, PATH_AND_NUMBER
from pii_worker.text.view import View

_LINE_START = re.compile(r"^(?=.)", re.MULTILINE)


def in_original(found: Structure, view: View, text: str, shift: int) -> Structure:
    """A structure that was `found` in a `view` without gutters, of the part of `text` from `shift` on.

    It is read as running text too, whose own view has no gutter, so that nothing in a path goes unread.
    """

    def place(start: int, end: int) -> tuple[int, int]:
        start, end = view.to_original(start, end)
        return shift + start, shift + end

    def resume(offset: int) -> tuple[int, str]:
        inner, opening = found.resume(view.from_original(offset - shift, offset - shift)[0])
        offset = place(inner, inner + 1)[0]
        line = text.rfind("\n", 0, offset) + 1
        first = view.from_original(line - shift, line - shift)[0]
        gutter = text[line : place(first, first + 1)[0]]
        heading = HUNK if gutter in ("+", "-", " ") else ""
        opening = _LINE_START.sub(lambda _: gutter, opening)
        if offset == line + len(gutter):
            return line, heading + opening + "\n" * (opening[-1:] not in ("", "\n"))
        return offset, heading + (opening or gutter)

    start, end = place(found.start, found.end)
    places = (place(cell.start, cell.end) for cell in found.segments)
    cells = [cell._replace(start=a, end=b) for cell, (a, b) in zip(found.segments, places, strict=True)]
    segments = sorted([*cells, *_paths(text, start, end, cells)], key=lambda segment: segment.start)
    return Structure(start, end, segments, resume, is_certain=False, notes=found.notes)


def _paths(text: str, start: int, end: int, cells: Sequence[Segment]) -> Iterator[Segment]:
    """A mask may go into the path that grep puts before a row."""
    edges = [start, *(edge for cell in cells for edge in (cell.start, cell.end)), end]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        yield from (Segment(*found.span("path")) for found in PATH_AND_NUMBER.finditer(text, first, last))
