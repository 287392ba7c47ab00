"""The text as detectors should read it, with the way back to the original."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pii_worker.text.escapes import Edit, json_escapes, plain_escapes
from pii_worker.text.spans import Text

_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e007f]+"
)
_MARKED = re.compile("[\u0300-\u036f\u3099\u309a]+")
# Chinese commas, colons and brackets are left: they are that language's own punctuation.
_FOLDS = {
    **{ord(plain) + 0xFEE0: plain for plain in map(chr, range(128)) if plain.isalnum() or plain in "@.+-_/"},
    **dict.fromkeys((0x00A0, 0x2007, 0x2009, 0x202F), " "),
    **dict.fromkeys((0x2010, 0x2011, 0x2012), "-"),
}
_FOLDED = re.compile(f"[{''.join(map(chr, _FOLDS))}]+")


class _Changes(NamedTuple):
    """One pass of edits: the ranges that they had before it, and have after it."""

    old_starts: list[int]
    old_ends: list[int]
    new_starts: list[int]
    new_ends: list[int]


class View(NamedTuple):
    text: str
    passes: tuple[_Changes, ...] = ()

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """Escapes at the edges are taken in whole; dropped characters there are left out."""
        for _, old_ends, new_starts, new_ends in reversed(self.passes):
            before = bisect_right(new_ends, start) - 1
            if before >= 0:
                start += old_ends[before] - new_ends[before]
            before = bisect_left(new_starts, end) - 1
            if before >= 0:
                end += old_ends[before] - new_ends[before]
        return start, end

    def from_original(self, start: int, end: int) -> tuple[int, int]:
        """A range that cuts an escape grows over it. One that holds only dropped characters becomes empty."""
        for old_starts, old_ends, new_starts, new_ends in self.passes:
            edit = bisect_right(old_starts, start) - 1
            if edit >= 0:
                start = (
                    new_starts[edit] if start < old_ends[edit] else start - old_ends[edit] + new_ends[edit]
                )
            edit = bisect_left(old_starts, end) - 1
            if edit >= 0:
                end = new_ends[edit] + max(0, end - old_ends[edit])
        return start, end


def make_view(text: Text) -> View:
    view = View(text.text)
    if text.format == "json":
        view = _edited(view, json_escapes(view.text))
    # A tool's output inside a message inside a log is escaped more than once.
    for _ in range(2):
        decoded = _edited(view, plain_escapes(view.text))
        if decoded is view:
            break
        view = decoded
    if view.text.isascii():
        return view
    view = _edited(view, ((*match.span(), "") for match in _INVISIBLE.finditer(view.text)))
    view = _edited(view, _compositions(view.text))
    folded = _FOLDED.sub(lambda match: match[0].translate(_FOLDS), view.text)
    return View(without_surrogates(folded), view.passes)


def bare_view(text: Text) -> View:
    """Only the changes that a model cannot do without, so that it reads what its makers' runtime gives it."""
    view = _edited(View(text.text), json_escapes(text.text) if text.format == "json" else ())
    return View(without_surrogates(view.text), view.passes)


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _compositions(text: str) -> Iterator[Edit]:
    """A letter and its accents as one character, as they are in nearly all text but macOS file names."""
    for marks in _MARKED.finditer(text, 1):
        start, end = marks.start() - 1, marks.end()
        if end - start <= 4 and len(letter := unicodedata.normalize("NFC", text[start:end])) == 1:
            yield start, end, letter


def _edited(view: View, edits: Iterable[Edit]) -> View:
    changes = _Changes([], [], [], [])
    parts: list[str] = []
    old = new = 0
    for start, end, replacement in edits:
        parts += (view.text[old:start], replacement)
        new += start - old
        changes.old_starts.append(start)
        changes.old_ends.append(old := end)
        changes.new_starts.append(new)
        changes.new_ends.append(new := new + len(replacement))
    return View("".join(parts) + view.text[old:], (*view.passes, changes)) if parts else view
