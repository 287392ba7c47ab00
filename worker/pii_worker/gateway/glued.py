"""Noticing the placeholders that a reply writes into paths and identifiers."""

from pii_worker.detect.restored import is_glued
from pii_worker.formats.chat.reply import Piece
from pii_worker.formats.syntax import JSON_STRING, decoded
from pii_worker.masking import placeholders

# More than a placeholder with its neighbours, however it is escaped.
_KEPT = 80


class GluedNames:
    """Is shown each piece of one reply, and adds such placeholders to `found`."""

    def __init__(self, found: set[str]) -> None:
        self._found = found
        self._ends: dict[str | None, str] = {}

    def __call__(self, piece: Piece) -> None:
        text = piece.value.string if piece.value.kind == "string" else piece.value.source
        if piece.channel is not None:
            text = self._ends.get(piece.channel, "") + text
            self._ends[piece.channel] = text[-_KEPT:]
        if "_" in text:
            # A last backslash is the start of an escape, and no part of a path.
            text = decoded(text.rstrip("\\"), (JSON_STRING,)).text if piece.is_json else text
            shown = placeholders.shown_in(text)
            self._found.update([one.placeholder for one in shown if is_glued(text, one.start, one.end)])
