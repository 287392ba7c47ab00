"""The masker's changes to a document, and the way between the edited document and the original."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import Replacement, replaced
from pii_worker.masking import fitting
from pii_worker.text.spans import Source, Span


class Edit(NamedTuple):
    """`text[start:end]` becomes `replacement`: a placeholder, escaped or quoted as its place needs."""

    start: int
    end: int
    label: str
    score: float
    source: Source
    replacement: str

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.label, self.score, self.source)


def replacements(edits: Iterable[Edit]) -> list[Replacement]:
    """`edits`, as `Document.rebuilt` takes them."""
    return [(edit.start, edit.end, edit.replacement) for edit in edits]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """`text` with sorted, disjoint `edits` made."""
    return replaced(text, replacements(edits))


class Edited:
    """A document after `edits`, with its segments at their new places.

    Attributes:
        document: The edited document.
        placeholders: Where the replacements stand in it.
    """

    def __init__(self, original: Document, edits: Sequence[Edit]) -> None:
        self._old_ends = [edit.end for edit in edits]
        self._growth = [0, *accumulate(len(edit.replacement) - edit.end + edit.start for edit in edits)]
        self.placeholders = [(self.moved(edit.start), self.moved(edit.end)) for edit in edits]
        self.document = Document(
            apply_edits(original.text, edits),
            [self._moved_segment(segment) for segment in original.segments],
            [self._moved_segment(passage) for passage in original.passages],
        )

    def moved(self, offset: int) -> int:
        """Where an offset of the original, which is not inside an edit, is now."""
        return offset + self._growth[bisect_right(self._old_ends, offset)]

    def outside_edits(self, spans: Sequence[Span]) -> list[Span]:
        """What the sorted `spans` of the edited document hold besides its replacements."""
        return fitting.outside(self.document, spans, self.placeholders)

    def in_original(self, edit: Edit) -> Edit:
        """An `edit` of the edited document, which lies between the replacements, as one of the original."""
        shift = self._growth[bisect_right(self.placeholders, edit.start, key=lambda place: place[1])]
        return edit._replace(start=edit.start - shift, end=edit.end - shift)

    def _moved_segment(self, segment: Segment) -> Segment:
        return Segment(self.moved(segment.start), self.moved(segment.end), *segment[2:])
