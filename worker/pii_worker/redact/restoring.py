"""Putting values back in place of their placeholders, in a whole text or in a stream."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MAX_FRAME_BYTES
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
                replacements[mark] = _escape_json(value) if escape else value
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


def _escape_json(value: str) -> str:
    """`value` as the inside of a JSON string. A lone surrogate is escaped, since UTF-8 cannot hold it."""
    return json.dumps(value, ensure_ascii=False)[1:-1].encode(errors="backslashreplace").decode()


def _json_size(value: str) -> int:
    return len(_escape_json(value).encode())
