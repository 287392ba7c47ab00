"""Where a finding stands: its line and column, and in a binary format its part."""

import copy
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from pii_worker.files.stream import Stretch


class Cursor:
    """A place in a text that comes in parts. Both count from 1; LF, CRLF and CR each end a line."""

    def __init__(self) -> None:
        self.line = self.column = 1
        self._after_return = False

    def advance(self, text: str) -> None:
        """Move past `text`."""
        if not text:
            return
        breaks = text.count("\n") + text.count("\r") - text.count("\r\n")
        self.line += breaks - (self._after_return and text[0] == "\n")
        self.column = (
            len(text) - max(text.rfind("\n"), text.rfind("\r")) if breaks else self.column + len(text)
        )
        self._after_return = text[-1] == "\r"

    def copy(self) -> "Cursor":
        """A cursor at the same place, which moves on its own."""
        return copy.copy(self)


def by_part(stretches: Iterable[Stretch]) -> Iterator[tuple[str, Stretch]]:
    """`stretches`, cut where a sheet, a page or a header begins. Each has that part's name, or ""."""
    for stretch in stretches:
        places = stretch.document.places if stretch.document else ()
        if not places:
            yield "", stretch
            continue
        start = first = 0
        for (_, name), (end, _) in zip(places, [*places[1:], (len(stretch.text), "")], strict=True):
            last = bisect_left(stretch.edits, end, key=lambda edit: edit.start)
            edits = stretch.edits[first:last]
            # A value that runs on into the next part stays whole.
            end = max(start, end, *(edit.end for edit in edits[-1:]))
            moved = [edit._replace(start=edit.start - start, end=edit.end - start) for edit in edits]
            yield name, Stretch(stretch.text[start:end], moved)
            start, first = end, last
