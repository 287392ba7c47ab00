"""Checks for secrets whose pattern finds the value itself."""

import binascii
import re

from pii_worker.rules import shapes
from pii_worker.text.spans import Range

_GLUED = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
_MORE_BASE64 = re.compile(r"[+/][A-Za-z0-9+/]{20}")
_FILLER = re.compile(r"(?i:x{6}|your|_here|-here|placeholder|redacted)|0{16}")
_BREAK = r"(?:\s|\\+[nr]|[\"',+>#*]|//|\\\s)"
# Lines of base64, as they stand or quoted in source code, with PEM or PGP headers above them.
_KEY_HEADERS = re.compile(
    rf"(?:{_BREAK}{{1,80}}(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\n\\]{{1,100}}){{0,4}}"
)
_KEY_LINE = re.compile(rf"{_BREAK}{{0,80}}?((?:[A-Za-z0-9+/=]|\\/){{16,}}+)")
_KEY_END = re.compile(r"[^-]{0,120}-{4,5} ?END [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
_CUT_LINE = re.compile(r"(?:\r?\n|\\n)[ \t]{0,40}([A-Za-z0-9+/=]{1,15})(?=\.\.\.|…|[\"']|\s*\Z|\r?\n)")


def vendor_key(text: str, start: int, end: int, strictness: str = "") -> Range | None:
    """A key with a vendor's prefix, unless it is filler or a stretch of longer base64.

    `strictness` is for everyday prefixes. With "random" the rest must not read as words. With "scattered" it
    must also have no run of `A`, as the base64 of binary data has.
    """
    value = text[start : min(end, start + shapes.JUDGED)]
    if _GLUED.match(text, start) or len(set(value[len(value) // 2 :])) < 3:
        return None
    # A stretch of some longer base64.
    if value.isalnum() and text.endswith(("+", "/", "\n"), 0, start) and _MORE_BASE64.match(text, end):
        return None
    if _FILLER.search(value) and (shapes.is_wordy(value) or "xxxxxx" in value.lower()):
        return None
    if strictness == "scattered" and (
        "AAA" in value[4:].lstrip("A") or shapes.is_wordy(value) or not _changes_case_often(value)
    ):
        return None
    if strictness == "random" and shapes.is_wordy(value) and not _changes_case_often(value):
        return None
    return start, end


def _changes_case_often(value: str) -> bool:
    """Random letters can be pronounceable by chance, but their "words" are then two or three letters long."""
    rest = value[4:].lstrip("A")
    return len(shapes.pieces(rest)) * 3.6 >= len(rest)


def private_key(text: str, start: int, end: int) -> Range | None:
    """The match is the BEGIN line. The block runs to its END line, or as far as its body goes."""
    headers = _KEY_HEADERS.match(text, end)
    position = body = headers.end() if headers else end
    while line := _KEY_LINE.match(text, position):
        if position > body and line[1].isalpha() and shapes.is_wordy(line[1][: shapes.JUDGED]):
            break
        position = line.end()
    if position == body or len(set(text[body:position])) < 8:
        return None
    if closing := _KEY_END.match(text, position):
        return start, closing.end()
    cut = _CUT_LINE.match(text, position)
    return start, cut.end() if cut and not (cut[1].isalpha() and shapes.is_wordy(cut[1])) else position


def basic_credentials(text: str, start: int, end: int) -> Range | None:
    """Base64 of `user:password`."""
    try:
        decoded = binascii.a2b_base64(text[start:end] + "==").decode()
    except ValueError:
        return None
    return (start, end) if ":" in decoded and decoded.isprintable() else None


def uri_password(text: str, start: int, end: int) -> Range | None:
    """What stands between `user:` and `@` in a URI, unless it is a port and a path."""
    value = text[start:end]
    port_and_path = value.partition("/")[0].isdigit() and "/" in value
    short = (
        len(value) == 3 and value.isalnum() and value not in ("pwd", "bar") and not shapes.is_stand_in(value)
    )
    return (start, end) if not port_and_path and (short or shapes.is_password(value)) else None


def literal(text: str, start: int, end: int, grade: str) -> Range | None:
    """The match is the value."""
    return (start, end) if shapes.passes(text[start:end], grade) else None
