"""Putting values back in place of their placeholders, in a whole text or in a stream."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec

from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.redact.placeholders import NAME, SUFFIX

Escape = Literal["json"]

_BODY = f"(?P<body>{NAME}_(?:{SUFFIX}))"
_BODY_SO_FAR = rf"(?:{NAME}(?:_[0-9a-f]{{0,16}})?)?"
_OPEN = r"(?:<|\\u003[cC])"
_ESCAPE_SO_FAR = r"\\(?:u(?:0(?:03?)?)?)?"
_PATTERNS = {
    None: re.compile(rf"<{_BODY}>|(?P<tail><{_BODY_SO_FAR}\Z)"),
    # An escaped backslash is consumed, so that the `u003c` after it is not taken for an escape.
    "json": re.compile(
        rf"\\\\|{_OPEN}{_BODY}(?:>|\\u003[eE])"
        rf"|(?P<tail>(?:{_OPEN}{_BODY_SO_FAR}|(?:{_OPEN}{NAME}_(?:{SUFFIX}))?{_ESCAPE_SO_FAR})\Z)"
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
    max_chars: int | None = None,
) -> Restored:
    """One pass, so a value that itself looks like a placeholder is not replaced again."""
    if not isinstance(text, str):
        raise InputError("`text` must be a string")
    if escape not in (None, "json"):
        raise InputError('`escape` must be "json" or left out')
    unknown: dict[str, None] = {}
    pending, size = "", 0

    def replace(match: re.Match[str]) -> str:
        nonlocal pending, size
        if match["body"]:
            placeholder = f"<{match['body']}>"
            if (value := values.get(placeholder)) is not None:
                value = _escape_json(value) if escape else value
                size += len(value)
                if max_chars is not None and size > max_chars:
                    message = "the restored text is too big for a frame; restore it in parts, with `partial`"
                    raise LimitError("frame_bytes", MAX_FRAME_BYTES, message)
                return value
            unknown[placeholder] = None
        elif partial and match["tail"]:
            pending = match[0]
            return ""
        return match[0]

    restored = _PATTERNS[escape].sub(replace, text)
    return Restored(restored, pending, list(unknown))


def restore_chunks(
    chunks: Iterable[str], values: Mapping[str, str], *, escape: Escape | None = None
) -> Iterator[str]:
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
