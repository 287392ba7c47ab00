"""The values that go into and come out of detection."""

from typing import Literal

import msgspec

Source = Literal["model", "rule", "repeat"]


class Span(msgspec.Struct, frozen=True):
    """A found value: `text[start:end]`, counted in code points."""

    start: int
    end: int
    label: str
    score: float = 1.0
    source: Source = "rule"

    def moved(self, start: int, end: int) -> "Span":
        return Span(start, end, self.label, self.score, self.source)


class Text(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A text to read. `context`, such as a field name, is read before it and never reported."""

    text: str
    context: str | None = None
    format: Literal["text", "json", "html"] | None = None
