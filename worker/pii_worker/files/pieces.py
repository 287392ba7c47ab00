"""A file as a row of pieces, each read on its own terms, and the buffer that the readers cut them from."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

WINDOW = 1 << 18
"""About how many characters are read at a time."""

Syntax = Literal[
    "markup",  # Separators and quotes: holds no value.
    "plain",
    "cell",  # An unquoted field of a table.
    "quoted",  # The inside of a quoted field, with its doubled quotes undone.
    "json",  # A JSON document, once `before` and `after` are put around it.
    "string",  # The inside of a long JSON string, likewise.
    "pause",  # The input has gone quiet: write out what can be written.
]


class Piece(NamedTuple):
    """`more` says that the next piece, pauses aside, continues this text."""

    text: str
    syntax: Syntax
    context: str | None = None
    before: str = ""
    after: str = ""
    more: bool = False


PAUSE = Piece("", "pause")
EVERYTHING = re.compile(r".*", re.DOTALL)


def as_written(text: str, syntax: Syntax) -> str:
    return text.replace('"', '""') if syntax == "quoted" else text


class Buffer:
    """Text that has arrived; `text[at:]` is not yet in a piece. An empty chunk marks a pause."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text = ""
        self.at = 0
        self.ended = False

    def __len__(self) -> int:
        return len(self.text) - self.at

    def fill(self) -> Iterator[Piece]:
        """Wait for more text, or for the end. Offsets into `text` hold only relative to `at`."""
        for chunk in self._chunks:
            if chunk:
                self.text, self.at = self.text[self.at :] + chunk, 0
                return
            yield PAUSE
        self.ended = True

    def take(self, length: int) -> str:
        start, self.at = self.at, self.at + length
        return self.text[start : self.at]

    def measure(self, pattern: re.Pattern[str]) -> int:
        """How far `pattern` matches from here."""
        match = pattern.match(self.text, self.at)
        return match.end() - self.at if match else 0

    def run(self, body: re.Pattern[str], like: Piece, lookahead: int = 1) -> Iterator[Piece]:
        """All that `body` matches, however long. It has surely ended once `lookahead` characters follow."""
        while True:
            text = self.take(self.measure(body))
            more = not self.ended and len(self) < lookahead
            if like.syntax == "quoted":
                text = text.replace('""', '"')
            yield Piece(text, like.syntax, like.context, like.before, like.after, more)
            if not more:
                return
            yield from self.fill()
