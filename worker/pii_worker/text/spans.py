"""The values that go into and come out of detection."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Literal

import msgspec

Range = tuple[int, int]
"""A start and an exclusive end."""

Source = Literal["model", "rule", "repeat"]


class Span(msgspec.Struct, frozen=True):
    """A found value.

    Attributes:
        start: Where it begins in the text. Python counts in code points.
        end: Where it ends, exclusive.
        label: Its kind, such as "email".
        score: The detector's confidence, from 0 to 1.
        source: "model", "rule", or "repeat" for a value that was found elsewhere.
    """

    start: int
    end: int
    label: str
    score: float = 1.0
    source: Source = "rule"

    def moved(self, start: int, end: int) -> "Span":
        """The same finding at `start` and `end`."""
        return Span(start, end, self.label, self.score, self.source)


class Text(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A text to read, with what is known about it.

    Attributes:
        text: The text itself.
        context: A hint, such as the field's name. It is read before the text, and never reported.
        format: "json" or "html" keeps such a document valid. "chat" is the body of a request to an LLM API.
    """

    text: str
    context: str | None = None
    format: Literal["text", "json", "html", "chat"] | None = None


class Ranges:
    """Some `ranges` of a text, which may overlap."""

    def __init__(self, ranges: Iterable[Range] = ()) -> None:
        self._ranges = ordered = sorted(ranges)
        self._starts = [start for start, _ in ordered]
        self._reach = [0, *accumulate((end for _, end in ordered), max)]

    def covers(self, start: int, end: int) -> bool:
        """Whether `start:end` lies inside one of the ranges."""
        return end <= self._reach[bisect_right(self._starts, start)]

    def overlaps(self, start: int, end: int) -> bool:
        """Whether `start:end` shares a character with one of the ranges."""
        return start < self._reach[bisect_left(self._starts, end)]

    def moved(self, move: Callable[[int], int]) -> "Ranges":
        """The same ranges with `move` applied to each edge."""
        return Ranges((move(start), move(end)) for start, end in self._ranges)
