"""Putting values back in place of their placeholders, in a whole text or in a stream."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from pii_worker.errors import InputError, LimitError
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.syntax import Replacement, encoded, escape_json, replaced, stored
from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.redact import placeholders
from pii_worker.redact.placeholders import NAME, SUFFIX

Escape = Literal["json"]

_BODY = f"{NAME}_(?:{SUFFIX})"
_BODY_SO_FAR = rf"(?:{NAME}(?:_[0-9a-f]{{0,16}})?)?"
_OPEN = r"(?:<|\\u003[cC])"
_CLOSE = r"(?:>|\\u003[eE])"
_ESCAPE_SO_FAR = r"\\(?:u(?:0(?:03?)?)?)?"
_PLACEHOLDER = re.compile(f"{_OPEN}({_BODY}){_CLOSE}")
# Consumed as a mark of its own, so that the `u003c` after it is not taken for an escape.
_BACKSLASH = "\\\\"
# A mark is a placeholder, or the start of one at the text's end.
_MARKS = {
    None: re.compile(rf"(<{_BODY}>|<{_BODY_SO_FAR}\Z)"),
    "json": re.compile(
        rf"({re.escape(_BACKSLASH)}|{_OPEN}{_BODY}{_CLOSE}"
        rf"|(?:{_OPEN}{_BODY_SO_FAR}|(?:{_OPEN}{_BODY})?{_ESCAPE_SO_FAR})\Z)"
    ),
}


class Restored(msgspec.Struct, frozen=True):
    """`pending` goes before the next chunk. `unknown` lists the placeholders that the vault lacks."""

    text: str
    pending: str
    unknown: list[str]


def restore_text(
    text: str,
    values: Mapping[str, str],
    *,
    partial: bool = False,
    escape: Escape | None = None,
    max_bytes: int | None = None,
) -> Restored:
    """One pass, so a value that itself looks like a placeholder is not replaced again."""
    if not isinstance(text, str):
        raise InputError("`text` must be a string")
    if escape not in (None, "json"):
        raise InputError('`escape` must be "json" or left out')
    parts = _MARKS[escape].split(text)
    counts = Counter(parts[1::2])
    replacements: dict[str, str] = {}
    unknown: dict[str, None] = {}
    pending = ""
    for mark in counts:
        if whole := _PLACEHOLDER.fullmatch(mark):
            if (value := values.get(placeholder := f"<{whole[1]}>")) is None:
                unknown[placeholder] = None
            else:
                replacements[mark] = escape_json(value) if escape else value
        elif partial and mark != _BACKSLASH:
            pending, replacements[mark] = mark, ""
    if max_bytes is not None:
        growth = sum(
            counts[mark] * (_json_size(new) - _json_size(mark)) for mark, new in replacements.items()
        )
        if _json_size(text) + growth > max_bytes:
            message = "the restored text is too big for a frame; restore it in parts, with `partial`"
            raise LimitError("frame_bytes", MAX_FRAME_BYTES, message)
    parts[1::2] = [replacements.get(mark, mark) for mark in parts[1::2]]
    return Restored("".join(parts), pending, list(unknown))


def restore_chunks(
    chunks: Iterable[str], values: Mapping[str, str], *, escape: Escape | None = None
) -> Iterator[str]:
    if not isinstance(chunks, Iterable):
        raise InputError("`chunks` must be a list of strings, or an iterator that is not async")
    pending = ""
    for chunk in chunks:
        if not isinstance(chunk, str):
            raise InputError("every chunk must be a string; decode bytes, and pass '' for an empty chunk")
        step = restore_text(pending + chunk, values, partial=True, escape=escape)
        pending = step.pending
        if step.text:
            yield step.text
    if pending:
        yield pending


def restore_document(document: Document, values: Mapping[str, str]) -> tuple[list[Replacement], list[str]]:
    """The replacements that put `values` back into `document`, and the placeholders that `values` lacks.

    Each value is written as the segment that it lands in needs: escaped in JSON, quoted in CSV.
    """
    text, segments = document.text, document.segments
    by_segment: dict[Segment, list[Replacement]] = {}
    unknown: dict[str, None] = {}
    for shown in placeholders.shown_in(text):
        index = bisect_right(segments, shown.start, key=lambda segment: segment.start) - 1
        is_inside = index >= 0 and shown.end <= segments[index].end
        segment = segments[index] if is_inside else Segment(shown.start, shown.end)
        start, end = shown.start, shown.end
        if stored(text[start:end], segment.layers) != shown.placeholder or not placeholders.parse(
            shown.placeholder
        ):
            continue
        if shown.placeholder not in values:
            unknown[shown.placeholder] = None
            continue
        if (
            shown.kind.endswith(placeholders.AS_NUMBER)
            and text[start - 1 : start] == text[end : end + 1] == "'"
        ):
            start, end = start - 1, end + 1
        by_segment.setdefault(segment, []).append(
            (start, end, encoded(values[shown.placeholder], segment.layers))
        )
    replacements = [one for segment, its in by_segment.items() for one in _enclosed(text, segment, its)]
    return replacements, list(unknown)


def _enclosed(text: str, segment: Segment, replacements: list[Replacement]) -> list[Replacement]:
    """A value that was found elsewhere may hold what an unquoted field cannot."""
    enclose = segment.layers[-1].enclose if segment.layers else None
    if enclose is None:
        return replacements
    inside = [(start - segment.start, end - segment.start, new) for start, end, new in replacements]
    field = replaced(text[segment.start : segment.end], inside)
    return replacements if enclose(field) == field else [(segment.start, segment.end, enclose(field))]


def _json_size(value: str) -> int:
    return len(escape_json(value).encode())
