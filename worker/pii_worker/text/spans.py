"""The values that go into and come out of detection."""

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
