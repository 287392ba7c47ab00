"""The text as detectors should read it, with the way back to the original.

A view is made in passes. In each, one decoder lists the ranges that read as something else, and the pass
records where they were and where they are now. A range is mapped by a binary search in each pass.

1. What is certain is undone first: JSON escapes, twice over, colour codes, and the gutter before each line.
2. Encodings and tags are undone in up to `DEPTH` rounds, since they nest. Anything deeper stays encoded.
3. Invisible characters are dropped, accents composed, and full-width characters folded.
4. A line break inside a number or a key is closed.

Steps 2 and 4 are guesses, and even a right one can lose a value's edge: `password=a%20b` ends at the space
once it is decoded. So the view keeps the text as it was before each of them, for the rules to read as well.

Each pass is linear and their number is fixed. A decoder whose sign is not in the text does not run.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pii_worker.text import encoded, gutters, markup, wrapping
from pii_worker.text.escapes import Rewrite, plain_escapes
from pii_worker.text.spans import Range

DEPTH = 3
"""How many layers of one encoding are undone."""


class _Decoder(NamedTuple):
    sign: str
    """Every text that it would change holds this."""
    find: Callable[[str], Iterable[Rewrite]]
    is_markup: bool = False
    """Masks leave what it finds in place."""


_ESCAPES = (_Decoder("\\", plain_escapes),)
_COLOURS = (_Decoder("[", markup.colour_codes, is_markup=True),)
# From the outermost to the innermost, as in a mail that holds a page that holds a link.
_ENCODINGS = (
    _Decoder("=?", encoded.encoded_words),
    _Decoder("=", encoded.soft_breaks),
    _Decoder("=", encoded.quoted_printable),
    _Decoder("<", markup.tags, is_markup=True),
    _Decoder("&", encoded.entities),
    _Decoder("=", encoded.form_spaces),
    _Decoder("%", encoded.percent_escapes),
)
_LINE_BREAKS = (_Decoder("\n", wrapping.breaks_in_numbers), _Decoder("\n", wrapping.breaks_in_keys))
_SIGN = re.compile(r"[\\\[=<&%\n→]")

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

MAY_BE_DECODED = re.compile(
    "[{}]".format(
        "".join(one.pattern.rstrip("+")[1:-1] for one in (_SIGN, _SURROGATE, _INVISIBLE, _MARKED, _FOLDED))
    )
)
"""A text with none of these characters is its own view."""


class _Pass(NamedTuple):
    """The ranges that one decoder rewrote: as they were before it, and as they are after it."""

    old_starts: list[int]
    old_ends: list[int]
    new_starts: list[int]
    new_ends: list[int]
    is_markup: bool

    def back(self, start: int, end: int) -> Range:
        index = bisect_right(self.new_ends, start)
        if index < len(self.new_starts) and self.new_starts[index] <= start:
            start = self.old_starts[index]
        elif index:
            start += self.old_ends[index - 1] - self.new_ends[index - 1]
        index = bisect_left(self.new_starts, end) - 1
        if index >= 0:
            end = self.old_ends[index] + max(0, end - self.new_ends[index])
        return start, end

    def forward(self, start: int, end: int) -> Range:
        index = bisect_right(self.old_starts, start) - 1
        if index >= 0:
            beyond = start - self.old_ends[index]
            start = self.new_starts[index] if beyond < 0 else self.new_ends[index] + beyond
        index = bisect_left(self.old_starts, end) - 1
        if index >= 0:
            end = self.new_ends[index] + max(0, end - self.old_ends[index])
        return start, end

    def back_in_pieces(self, start: int, end: int) -> Iterator[Range]:
        start, end = self.back(start, end)
        if self.is_markup:
            for index in range(bisect_right(self.old_ends, start), bisect_left(self.old_starts, end)):
                if start < self.old_starts[index]:
                    yield start, self.old_starts[index]
                start = self.old_ends[index]
        if start < end:
            yield start, end


class View(NamedTuple):
    """A decoded `text`. `earlier` holds views of the same original that were decoded less far."""

    text: str
    passes: tuple[_Pass, ...] = ()
    earlier: Sequence["View"] = ()
    has_gutter: bool = False

    def to_original(self, start: int, end: int) -> Range:
        """Where `text[start:end]` stood.

        Escapes at its edges are taken whole, and dropped text is left out.
        """
        for one in reversed(self.passes):
            start, end = one.back(start, end)
        return start, end

    def from_original(self, start: int, end: int) -> Range:
        """Where the original's `[start:end]` is in `text`. It grows over a cut escape, and may be empty."""
        for one in self.passes:
            start, end = one.forward(start, end)
        return start, end

    def to_pieces(self, start: int, end: int) -> list[Range]:
        """What to mask for `text[start:end]`: `to_original`, less markup and the white space beside it."""
        pieces = [(start, end)]
        for one in reversed(self.passes):
            pieces = [piece for outer in pieces for piece in one.back_in_pieces(*outer)]
        if pieces == [self.to_original(start, end)]:
            return pieces
        return [trimmed for piece in pieces if (trimmed := self._trimmed(*piece))]

    def _trimmed(self, start: int, end: int) -> Range | None:
        first, last = self.from_original(start, end)
        shown = self.text[first:last]
        if shown.isspace():
            return None
        if shown == shown.strip():
            return start, end
        first, last = self.to_original(last - len(shown.lstrip()), first + len(shown.rstrip()))
        return (max(start, first), min(end, last)) if first < end and start < last else None


def make_view(text: str) -> View:
    """The view of `text`, decoded as far as it goes."""
    view = View(text)
    if not _SIGN.search(view.text):
        return _normalised(view)
    # A tool's output inside a message inside a log is escaped more than once.
    unescaped = _decoded(view, _ESCAPES)
    view = _decoded(view if unescaped is view else edited(unescaped, _inner_escapes(unescaped)), _COLOURS)
    bare = without_gutters(view)
    has_gutter = bare is not view
    # A path that grep repeats on each line is dropped, but whatever it holds must be masked on each.
    earlier = [_normalised(view)] if has_gutter and gutters.PATH_AND_NUMBER.search(view.text) else []
    if "\\\\" in text and unescaped.passes:
        earlier.append(
            _normalised(View(text))
        )  # A password's own backslash may have been taken for an escape.
    view = bare
    for _ in range(DEPTH):
        decoded = _decoded(view, _ENCODINGS)
        if decoded is view:
            break
        earlier.append(_normalised(view))
        view = decoded
    view = _normalised(view)
    joined = _decoded(view, _LINE_BREAKS)
    if joined is not view:
        earlier.append(view)
    return View(joined.text, joined.passes, earlier, has_gutter) if earlier or has_gutter else joined


def _inner_escapes(view: View) -> Iterator[Rewrite]:
    """The escapes in an unescaped `view`. A quote that was bare all along closes a string, and is in none."""
    for start, end, meaning in plain_escapes(view.text):
        first, last = view.to_original(end - 1, end)
        if meaning != '"' or last - first > 1:
            yield start, end, meaning


def without_gutters(view: View) -> View:
    """`view` without what a tool put before its lines, or itself if there is nothing."""
    return edited(view, gutters.gutters(view.text), is_markup=True)


def without_surrogates(text: str) -> str:
    """`text` with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _decoded(view: View, decoders: Iterable[_Decoder]) -> View:
    for sign, find, is_markup in decoders:
        if sign in view.text:
            view = edited(view, find(view.text), is_markup)
    return view


def _normalised(view: View) -> View:
    if view.text.isascii():
        return view
    view = edited(view, ((*match.span(), "") for match in _INVISIBLE.finditer(view.text)))
    view = edited(view, _compositions(view.text))
    folded = _FOLDED.sub(lambda match: match[0].translate(_FOLDS), view.text)
    return View(without_surrogates(folded), view.passes)


def _compositions(text: str) -> Iterator[Rewrite]:
    """A letter and its accents as one character, as they are in nearly all text but macOS file names."""
    for marks in _MARKED.finditer(text, 1):
        start, end = marks.start() - 1, marks.end()
        if end - start <= 4 and len(letter := unicodedata.normalize("NFC", text[start:end])) == 1:
            yield start, end, letter


def edited(view: View, rewrites: Iterable[Rewrite], is_markup: bool = False) -> View:
    """`view` after one more pass of `rewrites`, or itself if there are none. Masks leave markup in place."""
    changes = _Pass([], [], [], [], is_markup)
    parts: list[str] = []
    old = new = 0
    for start, end, replacement in rewrites:
        parts += (view.text[old:start], replacement)
        new += start - old
        changes.old_starts.append(start)
        changes.old_ends.append(end)
        changes.new_starts.append(new)
        old, new = end, new + len(replacement)
        changes.new_ends.append(new)
    return View("".join(parts) + view.text[old:], (*view.passes, changes)) if parts else view
