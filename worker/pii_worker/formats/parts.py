"""Gathering the many texts of one file, each with its own syntax, into one document."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

from pii_worker.formats.document import Document, Segment, joined
from pii_worker.formats.syntax import Replacement, replaced

T = TypeVar("T")

Changes = list[list[Replacement]]
"""The replacements in each of the documents that were gathered."""

Writer = Callable[[Changes], T]
"""Makes a piece of the file again."""

Place = tuple[str, ...]
"""Where something stands, for reports: ("message 2", "part 1.3"). It quotes no content."""


class Parts:
    """The documents read so far, and what the user must be told of the rest."""

    def __init__(self) -> None:
        self.characters = 0
        self._parts: list[tuple[str, Document]] = []
        self._notes: list[str] = []
        self._unread: list[str] = []

    def add(self, place: Place, document: Document) -> Writer[list[Replacement]]:
        """Add `document`, and return the way to its own replacements."""
        index = len(self._parts)
        self._parts.append((_name(place), document))
        self.characters += len(document.text)
        return lambda changes: changes[index]

    def add_text(self, place: Place, document: Document) -> Writer[str]:
        """Add `document`, and return the way to its masked text."""
        own = self.add(place, document)
        return lambda changes: replaced(document.text, own(changes))

    def add_field(self, place: Place, text: str, key: str | None = None) -> Writer[str]:
        """Add a short `text`, such as a header's. `key` says what it is, as a column's header would."""
        if not text.strip():
            return lambda _changes: text
        whole = [Segment(0, len(text), keys=(key,) if key else ())]
        return self.add_text(place, Document(text, whole, whole))

    def warn(self, place: Place, message: str) -> None:
        """Tell the user `message` about `place`."""
        self._notes.append(f"{_name(place)}: {message}")

    def add_unread(self, place: Place, what: str) -> None:
        """Record that `what` was not read."""
        self._unread.append(f"{_name(place)}: {what}")

    def document(self, write: Writer[bytes]) -> Document:
        """All that was added, as a document that `write` builds again."""
        document = joined(self._parts, write)
        return document._replace(
            notes=(*self._notes, *document.notes), unread=(*self._unread, *document.unread)
        )


def split_replacements(replacements: Sequence[Replacement], starts: Sequence[int]) -> Changes:
    """The `replacements` of each of the texts that begin at `starts`, counted from that start."""
    changes: Changes = [[] for _ in starts]
    for start, end, new in replacements:
        index = bisect_right(starts, start) - 1
        changes[index].append((start - starts[index], end - starts[index], new))
    return changes


def by_piece(pieces: Sequence[str], replacements: Sequence[Replacement]) -> dict[int, str]:
    """The new texts of those `pieces` of one text that change. A replacement goes where it begins."""
    starts = list(accumulate(map(len, pieces), initial=0))
    changes: dict[int, list[Replacement]] = {}
    for start, end, new in replacements:
        index = bisect_right(starts, start) - 1
        while starts[index] < end:
            inside = max(start, starts[index]) - starts[index], min(end, starts[index + 1]) - starts[index]
            changes.setdefault(index, []).append((*inside, new))
            index, new = index + 1, ""
    return {index: replaced(pieces[index], its) for index, its in changes.items()}


def cut_at(text: str, segment: Segment, edges: Sequence[int]) -> Iterator[Segment]:
    """The pieces of `segment` between the sorted `edges`, less those that are blank."""
    inside = edges[bisect_right(edges, segment.start) : bisect_left(edges, segment.end)]
    for start, end in pairwise([segment.start, *inside, segment.end]):
        if text[start:end].strip():
            yield segment._replace(start=start, end=end)


def _name(place: Place) -> str:
    return ", ".join(place) or "body"
