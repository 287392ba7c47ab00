"""Putting values back in place of their placeholders.

`Restoration.step` is the one search, behind texts, streams, files and chat replies. It makes one pass, so a
value that itself looks like a placeholder is not replaced again. JSON is decoded first and searched like any
text.

When more text is to come, a step stops before a tail that could still become a placeholder. The next step
starts with that tail, so a text restores the same wherever it is cut.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from pii_worker.errors import LimitError
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import JSON_STRING, Replacement, decoded, encoded, escape_json, replaced
from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.masking import placeholders, spellings
from pii_worker.text.view import View

Escape = Literal["json"]

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_ESCAPE_SO_FAR = re.compile(r"\\(?:u(?:0(?:0[0-9a-fA-F]?)?)?)?\Z")
_ANY_ESCAPE_SO_FAR = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_SUFFIX_SIGN = re.compile(r"[_ -][0-9]|[_ -][0-9a-fA-F]{16}")
_PLAIN = re.compile(f"<{placeholders.NAME}_(?:{placeholders.SUFFIX})>")
_LONGEST_ALTERED = 90
_LONG_TEXT = 100_000


class Restored(msgspec.Struct, frozen=True):
    """The restored `text`. `pending` goes before the next chunk. `unknown` lists what was not restored."""

    text: str
    pending: str
    unknown: list[str]


class Step(NamedTuple):
    """What to do with a text.

    Attributes:
        replacements: Sorted and disjoint. A value is not yet escaped for JSON.
        end: The text from here on must wait for more.
        passed: The last characters before `end`, if they may be the start of an altered placeholder.
    """

    replacements: list[Replacement]
    end: int
    passed: str


class Restoration:
    """The restoring of one reply from `values`, which may grow it by `room` bytes of JSON.

    Attributes:
        unknown: Its keys are what was not restored, as it was met: the placeholders that `values` lacks, the
            altered ones, and those that were kept out of a URL.
    """

    def __init__(self, values: Mapping[str, str], room: int | None = None) -> None:
        self.unknown: dict[str, None] = {}
        self.values, self._room = values, room
        # A reply may repeat a long value a million times. Until `write` has counted them, they are shared.
        self._spelled: dict[str, str] = {}
        self._escaped: dict[str, str] = {}

    def step(
        self,
        text: str,
        *,
        is_json: bool = False,
        is_code: bool = False,
        partial: bool = False,
        passed: str = "",
    ) -> Step:
        """Find the placeholders in `text`.

        Args:
            text: What the last step left, and then the new text.
            is_json: The text is JSON, or a stretch of it.
            is_code: It may hold lines of JSON, as a patch does.
            partial: More text is to come.
            passed: The last step's `passed`.
        """
        end = before_unfinished_escape(text, of_ascii=True) if is_json and partial else len(text)
        view = decoded(text[:end], (JSON_STRING,) if is_json else ())
        self._refuse_early(view.text, len(text))
        quotes = "" if partial and not self._has_numbers else "'\"" if is_json or is_code else "'"
        replacements: list[Replacement] = []
        between, at, viewed_end, size = [], 0, len(view.text), 0
        for mark in spellings.marks(quotes, partial=partial).finditer(view.text):
            start, stop = mark.span()
            if mark.lastgroup == "tail":
                viewed_end, end = start, view.to_original(start, stop)[0]
                break
            between.append(view.text[at:start])
            at = stop
            value = self._value(mark)
            if value is None:
                continue
            if mark.lastgroup == "number" and not _drops_quotes(mark, value, text, view):
                start, stop = start + len(mark["quote"]), stop - len(mark["quote"])
            if view.passes:
                start, stop = view.to_original(start, stop)
            replacements.append((start, stop, value))
            size += len(value)
            # `write` counts exactly. This refuses early what surely cannot fit.
            if self._room is not None and size > self._room + 2 * len(text):
                raise _too_big()
        rest = passed + "\0".join([*between, view.text[at:viewed_end]])
        self.note_altered(rest, partial=partial)
        return Step(replacements, end, self._altered_so_far(rest) if partial else "")

    def escape(self, value: str) -> str:
        """`value` as the inside of a JSON string."""
        if value not in self._escaped:
            self._escaped[value] = escape_json(value)
        return self._escaped[value]

    def write(self, text: str, replacements: list[Replacement]) -> str:
        """`text` with `replacements` made, unless that takes more room than is left."""
        if self._room is not None and replacements:
            sizes = {new: json_size(new) for new in {new for _, _, new in replacements}}
            self._room -= sum(sizes[new] for _, _, new in replacements)
            self._room += json_size("".join(text[start:end] for start, end, _ in replacements))
            if self._room < 0:
                raise _too_big()
        return replaced(text, replacements)

    def _refuse_early(self, text: str, length: int) -> None:
        """Counting the placeholders in a long `text` is much quicker than placing them."""
        if self._room is not None and length > _LONG_TEXT:
            counts = Counter(_PLAIN.findall(text))
            size = sum(count * json_size(self.values.get(one, "")) for one, count in counts.items())
            if size > self._room + 2 * length:
                raise _too_big()

    def _value(self, mark: re.Match[str]) -> str | None:
        """The value for `mark`, escaped as `mark` is."""
        written = mark[0]
        if written not in self._spelled:
            placeholder = spellings.placeholder_of(mark[mark.lastgroup or 0])
            if placeholder not in self.values:
                self.unknown[placeholder] = None
                return None
            self._spelled[written] = spellings.escaped_like(written, self.values[placeholder])
        return self._spelled[written]

    def note_altered(self, text: str, *, partial: bool = False) -> None:
        """Note the altered placeholders in `text`, which has no sound ones. With `partial` it may go on."""
        for match in spellings.ALTERED.finditer(text) if _SUFFIX_SIGN.search(text) else ():
            body = match["loose"] or match["bare"]
            may_go_on = partial and match["bare"] and match.end() == len(text)
            if not may_go_on and spellings.placeholder_of(body) in self.values:
                self.unknown[match[0]] = None

    def _altered_so_far(self, text: str) -> str:
        for pattern in spellings.ALTERED_SO_FAR:
            if match := pattern.search(text, max(0, len(text) - _LONGEST_ALTERED)):
                name = re.sub("[ -]", "_", match[1].upper())
                if any(kind.startswith(name) or name.startswith(kind) for kind in self._kinds):
                    return match[0]
        return ""

    @cached_property
    def _kinds(self) -> set[str]:
        """Such as `EMAIL_`."""
        return {placeholder[1 : placeholder.rindex("_") + 1] for placeholder in self.values}

    @cached_property
    def _has_numbers(self) -> bool:
        """Without masked numbers, no quote need be held back."""
        return any(kind.endswith(f"{placeholders.AS_NUMBER.upper()}_") for kind in self._kinds)


class TextStream:
    """Restores a text that comes in parts, with `restoration`. With `is_json` the text is JSON."""

    def __init__(self, restoration: Restoration, *, is_json: bool) -> None:
        self._restoration, self._is_json = restoration, is_json
        self._passed = ""

    def restore(self, text: str, *, partial: bool) -> tuple[str, str]:
        """The restored part of `text`, and, with `partial`, what must go before the next chunk."""
        restoration = self._restoration
        found, end, self._passed = restoration.step(
            text, is_json=self._is_json, partial=partial, passed=self._passed
        )
        if self._is_json:
            found = [(start, stop, restoration.escape(value)) for start, stop, value in found]
        return restoration.write(text[:end], found), text[end:]


def restore_text(text: str, values: Mapping[str, str], *, partial: bool = False) -> Restored:
    """Put `values` back into the plain `text`. With `partial`, more of it is to come."""
    restoration = Restoration(values)
    restored, pending = TextStream(restoration, is_json=False).restore(text, partial=partial)
    return Restored(restored, pending, list(restoration.unknown))


def restore_document(document: Document, values: Mapping[str, str]) -> tuple[list[Replacement], list[str]]:
    """The replacements that put `values` back into `document`, and what could not be restored.

    Each value is written as the segment that it lands in needs: escaped in JSON, quoted in CSV.
    """
    text, restoration = document.text, Restoration(values)
    by_segment: dict[Segment, list[Replacement]] = {}
    # A label such as `<EMAIL>` stands for no value.
    places = [shown for shown in placeholders.shown_in(text) if placeholders.parse(shown.placeholder)]
    for shown in places:
        segment = _segment_around(document, shown)
        by_segment.setdefault(segment, []).extend(_in_segment(text, shown, segment, restoration))
    replacements = [
        one for segment, its in by_segment.items() if its for one in _enclosed(text, segment, its)
    ]
    restoration.note_altered(replaced(text, ((shown.start, shown.end, "\0") for shown in places)))
    return replacements, list(restoration.unknown)


def json_size(text: str) -> int:
    """The bytes that `text` takes inside a JSON string."""
    return len(escape_json(text).encode())


def _too_big() -> LimitError:
    message = "the restored text is too big for a frame; restore it in parts, with `partial`"
    return LimitError("frame_bytes", MAX_FRAME_BYTES, message)


def _drops_quotes(mark: re.Match[str], number: str, text: str, view: View) -> bool:
    """Whether `number` can stand without the quotes that `mark` matched in the `view` of `text`."""
    if mark["quote"] == "'":
        return True
    size = len(mark["quote"])
    first, last = (text[slice(*view.to_original(at, at + size))] for at in (mark.start(), mark.end() - size))
    # An escaped quote and a bare one are no pair. And SQL has numbers, such as 007, that JSON does not.
    return first == last and _JSON_NUMBER.fullmatch(number) is not None


def before_unfinished_escape(text: str, *, of_ascii: bool = False) -> int:
    """Where the JSON escape begins that `text` breaks off in, or its length. `of_ascii` counts no others."""
    match = (_ESCAPE_SO_FAR if of_ascii else _ANY_ESCAPE_SO_FAR).search(text, max(0, len(text) - 5))
    if match is None:
        return len(text)
    backslashes_before = match.start() - len(text[: match.start()].rstrip("\\"))
    return len(text) if backslashes_before % 2 else match.start()


def _segment_around(document: Document, shown: placeholders.Shown) -> Segment:
    index = bisect_right(document.segments, shown.start, key=lambda segment: segment.start) - 1
    is_inside = index >= 0 and shown.end <= document.segments[index].end
    return document.segments[index] if is_inside else Segment(shown.start, shown.end)


def _in_segment(
    text: str, shown: placeholders.Shown, segment: Segment, restoration: Restoration
) -> Iterator[Replacement]:
    start, end, is_json = shown.start, shown.end, False
    # The quotes around a masked number lie outside its segment.
    if shown.kind.endswith(placeholders.AS_NUMBER):
        if text[start - 1 : start] == text[end : end + 1] == "'":
            start, end = start - 1, end + 1
        elif segment == segment._replace(start=start, end=end, role="value") and segment.layers[-1:] == (
            JSON_STRING,
        ):
            quote = len(encoded('"', segment.layers[:-1]))
            start, end, segment = start - quote, end + quote, segment._replace(layers=segment.layers[:-1])
            is_json = True
    view = decoded(text[start:end], tuple(syntax for syntax in segment.layers if syntax.escape))
    for first, last, value in restoration.step(view.text, is_json=is_json).replacements:
        first, last = view.to_original(first, last)
        yield start + first, start + last, encoded(value, segment.layers)


def _enclosed(text: str, segment: Segment, replacements: list[Replacement]) -> list[Replacement]:
    """A value that was found elsewhere may hold what an unquoted field cannot."""
    enclose = segment.layers[-1].enclose if segment.layers else None
    if enclose is None:
        return replacements
    inside = [(start - segment.start, end - segment.start, new) for start, end, new in replacements]
    field = replaced(text[segment.start : segment.end], inside)
    return replacements if enclose(field) == field else [(segment.start, segment.end, enclose(field))]
