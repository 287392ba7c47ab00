"""Replacements in a text, and the way back from the edited text to the original."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pii_worker.text.spans import Source, Span


class Edit(NamedTuple):
    """`text[start:end]` becomes `placeholder`, in quotes if it was a JSON number."""

    start: int
    end: int
    label: str
    score: float
    source: Source
    placeholder: str
    quoted: bool

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.label, self.score, self.source)

    @property
    def replacement(self) -> str:
        return f'"{self.placeholder}"' if self.quoted else self.placeholder


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts: list[str] = []
    at = 0
    for edit in edits:
        parts += text[at : edit.start], edit.replacement
        at = edit.end
    return "".join(parts) + text[at:]


def replaced_ranges(edits: Sequence[Edit]) -> list[tuple[int, int]]:
    """Where the replacements stand in the edited text."""
    places = []
    shift = 0
    for edit in edits:
        places.append((edit.start + shift, edit.start + shift + len(edit.replacement)))
        shift = places[-1][1] - edit.end
    return places


def combine(earlier: Sequence[Edit], later: Sequence[Edit]) -> list[Edit]:
    """Both as edits of the original. `later` are edits of the edited text, between the replacements."""
    ends = [end for _, end in replaced_ranges(earlier)]
    combined = list(earlier)
    for edit in later:
        index = bisect_right(ends, edit.start) - 1
        shift = ends[index] - earlier[index].end if index >= 0 else 0
        combined.append(edit._replace(start=edit.start - shift, end=edit.end - shift))
    return sorted(combined)
