"""JSON and JSON Lines. Masked, they stay valid. In a file, what is not JSON is read as plain text."""

import json
import re

from pii_worker.errors import InputError
from pii_worker.formats.document import Document
from pii_worker.formats.json_limits import check_shape, too_deep
from pii_worker.formats.structures import LONG_TABLE, Structure, records
from pii_worker.formats.structures.json_tree import parse
from pii_worker.formats.text import compose

_SPACE = re.compile(r"[ \t\r\n\ufeff]*+")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_AFTER_VALUE = re.compile(r"[ \t]*+(?:[\r\n\[{]|\Z)")
_CUT_SHORT = re.compile(r"\s*+[\w.+-]*+\Z")
_INVALID = "not all of it is valid JSON; the rest is read as plain text"


def read(text: str, writing: records.Writing = records.Writing()) -> Document:  # noqa: B008
    """The values of `text`: one, one on each line, or several back to back."""
    found: list[Structure] = []
    is_valid = True
    at = _skip(_SPACE, text, 0)
    while at < len(text):
        parsed = parse(text, at, len(text))
        if parsed.is_too_deep:
            raise too_deep()
        is_whole = parsed.is_complete and _AFTER_VALUE.match(text, parsed.stopped) is not None
        if parsed.root and (is_whole or parsed.root.children):
            found.append(records.structure(text, parsed, writing))
        if not parsed.is_complete and parsed.root and _CUT_SHORT.match(text, parsed.stopped):
            break  # The end of a window may cut a value anywhere.
        is_valid &= is_whole
        at = max(parsed.sound_until, at + 1)
        at = _skip(_SPACE, text, at if is_whole else _skip(_REST_OF_LINE, text, at))
    if len(found) > LONG_TABLE:
        found = [record._replace(passages=()) for record in found]
    return compose(text, found)._replace(notes=() if is_valid else (_INVALID,))


def check(text: str) -> None:
    """Raise unless `text` is one JSON value, after an optional BOM."""
    check_shape(text.encode(errors="surrogatepass"))
    try:
        # Values are dropped as they are read: only the syntax matters, and huge integers would be refused.
        json.loads(text.removeprefix("\ufeff"), parse_int=_drop, parse_float=_drop, object_pairs_hook=_drop)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
    else:
        return
    raise InputError(
        f'a text with `format` "json" is not valid JSON at {place}; mend it or leave `format` out'
    )


def begins(head: str) -> bool:
    """Whether `head` starts with an object or an array that is sound as far as `head` goes."""
    if not head.lstrip(" \t\r\n").startswith(("{", "[")):
        return False
    parsed = parse(head, 0, len(head))
    # `[1] Smith, 2020` is a footnote.
    return (_AFTER_VALUE if parsed.is_complete else _CUT_SHORT).match(head, parsed.stopped) is not None


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _drop(_value: object) -> None:
    return None
