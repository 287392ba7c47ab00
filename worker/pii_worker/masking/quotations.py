"""Giving a value back as its file spells it, where a chat reply quotes that file.

An edit applies only if the text to replace is in the file letter for letter. But a vault holds a value from a
JSON document decoded, and one from any other text as it stood, so it does not say which escapes to write.

So for a value with escapes, the vault records the *spelling* at each place, and what stood before it on its
line. Like a URL's permit, that looks like any other entry. A reply that repeats the line gets the spelling.
"""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from pii_worker.formats.document import Document
from pii_worker.formats.syntax import JSON_STRING, decoded, escape_json
from pii_worker.masking import placeholders
from pii_worker.masking.edits import Edit, apply_edits
from pii_worker.masking.lines import CONTEXT, Line, Strings

_PREFIX = "<SPELLING_"
# Enough for `CONTEXT` characters, however they are escaped.
_WINDOW = 600
# The quote that opened a string may lie before the window.
_LONG_LINE = 200
_TOOL_OUTPUT = frozenset({"output", "stdout", "stderr", "content", "text", "result"})
_TO_LAST_QUOTE = re.compile(r'(?:(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_IN_LITERAL = re.compile(r'(?:[=:(,\[{] ?|\t|  )"(?:[^"\\]++|\\.)*+\Z')
_JSON_STRING_BODY = re.compile(r'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_PATCH_SIGN = re.compile(r"\A\n(?:[-+ ]|@@ )?")
_OLD_TEXT = re.compile(r"old_?(?:str|string|text)", re.IGNORECASE)
_EDIT_TEXT = re.compile(r"(?:old|new)_?(?:str|string|text)", re.IGNORECASE)


class _Place(NamedTuple):
    """After `before`, a value was `written` so, or else as the vault has it, and perhaps `in_literal`."""

    placeholder: str
    before: str
    written: str | None
    in_literal: bool


class Quotations:
    """The spellings that a vault's `values` record, the latest last. `escape` writes a value for JSON."""

    def __init__(self, values: Mapping[str, str], escape: Callable[[str], str] = escape_json) -> None:
        self.escape = escape
        self._places: dict[str, list[_Place]] = {}
        for name in values:
            if name.startswith(_PREFIX):
                # A policy may have a kind of this name.
                with suppress(ValueError, KeyError, RecursionError):
                    place = msgspec.convert(json.loads(values[name]), _Place)
                    self._places.setdefault(values[place.placeholder], []).append(place)

    def __bool__(self) -> bool:
        return bool(self._places)

    def record(
        self,
        request: Document,
        edits: Sequence[Edit],
        values: Mapping[str, str],
        is_by_model: Callable[[int], bool],
    ) -> dict[str, str]:
        """The entries for the `values` that `edits` take out of a `request`, or out of one of its fields.

        `is_by_model` says whether the model wrote what is at an offset.
        """
        entries: dict[str, str] = {}
        masked, growth = "", 0
        for edit in edits:
            written, at = request.text[edit.start : edit.end], edit.start + growth
            growth += len(edit.replacement) - len(written)
            # A value that had escapes before may now be shown without.
            if "\\" not in written and written not in self._places:
                continue
            masked = masked or apply_edits(request.text, edits)
            before = masked[max(0, at - _WINDOW) : at]
            for place in self._places_of(request, edit, before, values, is_by_model):
                self._places.setdefault(values[place.placeholder], []).append(place)
                text = json.dumps(place)
                put_last(entries, [(f"{_PREFIX}{hashlib.sha256(text.encode()).hexdigest()[:16]}>", text)])
        return entries

    def quoted(self, value: str, line: Line) -> str | None:
        """The spelling of `value` at the latest place whose line ends like the reply's `line`, if any."""
        before = _PATCH_SIGN.sub("", line.end)[-CONTEXT:]
        for place in reversed(self._places.get(value, ())):
            if place.before.endswith(before):
                written = place.written or value
                # A sentence of prose may have been copied into JSON.
                if '"' in before or not line.in_json_string or _fits_json(written):
                    return written
        return None

    def is_escaped(self, value: str) -> bool:
        """Whether `value` was taken from a string literal with its escapes, and so needs no more."""
        places = self._places.get(value, ())
        return any(place.in_literal and not place.written for place in places) and _fits_json(value)

    def _places_of(
        self,
        request: Document,
        edit: Edit,
        before: str,
        values: Mapping[str, str],
        is_by_model: Callable[[int], bool],
    ) -> Iterator[_Place]:
        """One for each depth of JSON strings, since a tool may wrap a file in JSON of its own."""
        shown = next(placeholders.shown_in(edit.replacement), None)
        if shown is None or shown.placeholder not in values:
            return
        written, value = request.text[edit.start : edit.end], values[shown.placeholder]
        segment = request.segments[bisect_right(request.segments, edit.start, key=lambda one: one.start) - 1]
        depths = segment.layers.count(JSON_STRING)
        for depth in range(1, depths + 1):
            inside = _TO_LAST_QUOTE.sub("", before, count=1)
            before, written = (decoded(text, (JSON_STRING,)).text for text in (inside, written))
            _, line_break, line = before.rpartition("\n")
            has_escapes = written != value or escape_json(value) != value or value in self._places
            may_be_quoted = '"' in line or len(line) >= _LONG_LINE
            # A file's own line must win over the same words in the JSON around it.
            is_wrapped = depth > 1 and (line_break or not _TOOL_OUTPUT.isdisjoint(segment.keys))
            # The JSON of a call's arguments is no file.
            if (
                has_escapes
                and (may_be_quoted or is_wrapped)
                and not (depth < depths and is_by_model(edit.start))
            ):
                spelling = None if written == value else written
                yield _Place(shown.placeholder, line[-CONTEXT:], spelling, bool(_IN_LITERAL.search(line)))


class Speller(msgspec.Struct, omit_defaults=True):
    """Follows one text of a reply, and spells each value for its place.

    Attributes:
        name: The tool's argument that the text is, if it is just one.
        line: The text itself. None if it is a call's arguments, where only the strings are text.
        strings: Its strings, if it is JSON.
        replaced: The placeholders in the text that the call replaces, which its new text may keep.
    """

    name: str = ""
    line: Line | None = None
    strings: Strings = msgspec.field(default_factory=Strings)
    replaced: set[str] = set()

    def add(self, more: str, *, is_json: bool) -> None:
        """Go on with `more` of the text, as the model wrote it."""
        if self.line:
            self.line.add(more)
        if is_json:
            self.strings.add(more)

    def spell(self, mark: str, value: str, known: Quotations, *, is_tool: bool) -> str:
        """What to write for the `value` of the placeholder `mark`, which comes next."""
        inner = self.strings.open
        if inner is None:
            return self._in(self.line, self.name, mark, value, known, is_tool) if self.line else value
        # A text that is JSON may be a whole file that is written back.
        written = known.quoted(value, self.line) if self.line else None
        if written and (is_tool or _fits_json(written)):
            return written
        return known.escape(self._in(inner, self.strings.name, mark, value, known, True))

    def _in(self, line: Line, name: str, mark: str, value: str, known: Quotations, is_code: bool) -> str:
        if _OLD_TEXT.fullmatch(name):
            self.replaced.add(mark)
        # The text to replace is a quotation even if it starts inside a string.
        is_edit = mark in self.replaced and _EDIT_TEXT.fullmatch(name)
        if (line.in_json_string or is_edit) and (written := known.quoted(value, line)):
            return written
        return (
            known.escape(value) if is_code and line.in_json_string and not known.is_escaped(value) else value
        )


def _fits_json(written: str) -> bool:
    """Whether `written` can stand between the quotes of a JSON string."""
    return _JSON_STRING_BODY.fullmatch(written) is not None


def put_last(entries: MutableMapping[str, str], latest: Iterable[tuple[str, str]]) -> None:
    """Add `latest` to `entries`. A spelling that is there already moves to the end."""
    for name, value in latest:
        if name.startswith(_PREFIX):
            entries.pop(name, None)
        entries[name] = value
