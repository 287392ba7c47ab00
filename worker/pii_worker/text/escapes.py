"""Finding JSON escapes: all of them in a JSON document, and in plain text only the unmistakable ones."""

import re
from collections.abc import Iterator

Rewrite = tuple[int, int, str]
"""A range of the text, and what it reads as. A decoder yields them in order, without overlap."""

_SHORT = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", '"': '"', "/": "/", "\\": "\\"}
_ESCAPE = re.compile(
    r'\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})|\\([nrtbf"/\\])'
)
# Backslashes are judged together with the others in their word, or in their Windows path, spaces and all.
_STRETCH = re.compile(r'(?:\\.?|[^\s"\\])*+')
_REST_OF_PATH = re.compile(r"""(?:[^\r\n"'<>|:\\]*+\\(?!"))*+""")
_PATH_ROOT = re.compile(r"(?:(?<![\w\\])[A-Za-z]:|(?<![^\s\"'=(])(?:\.\.?|~)|%\w+%|\b(?:Users|HK[A-Z_]+))\Z")
_SHARE = re.compile(r"\\\\[\w.$?-]+\\(?!\\)")
_DOMAIN = re.compile(r"\b[A-Z][A-Z0-9-]+\Z")
_USER = re.compile(r"\\[nrt][a-z][\w.-]*")
_BEFORE_A_NAME = re.compile(r'\\(?![nrt](?![a-z])|u[0-9a-fA-F]{4}|["\\])')
_PLAIN_ESCAPES = re.compile(r'(?:[^\\]++|\\[nrt"/\\]|\\u[0-9a-fA-F]{4})*+')


def json_escapes(text: str, start: int = 0, end: int | None = None) -> Iterator[Rewrite]:
    """Every JSON escape in `text[start:end]`. A surrogate pair is one escape."""
    for match in _ESCAPE.finditer(text, start, len(text) if end is None else end):
        high, low, single, short = match.groups()
        if short:
            character = _SHORT[short]
        elif single:
            character = chr(int(single, 16))
        else:
            character = chr(0x10000 + (int(high, 16) - 0xD800) * 0x400 + int(low, 16) - 0xDC00)
        yield *match.span(), character


def plain_escapes(text: str) -> Iterator[Rewrite]:
    """The escapes of text taken from a JSON string. `C:\\Users\\nancy` and `CORP\\tom` have none."""
    start = text.find("\\")
    while start >= 0:
        end = _end_of(_STRETCH, text, start)
        window = max(0, start - 32)
        if _PATH_ROOT.search(text, window, start) and _BEFORE_A_NAME.match(text, start):
            end = max(end, _end_of(_REST_OF_PATH, text, start))
        elif _PLAIN_ESCAPES.fullmatch(text, start, end) and not (
            (_SHARE.match(text, start) and not text[start - 1 : start].isalnum())
            or (_USER.fullmatch(text[start:end].rstrip(",;:)")) and _DOMAIN.search(text, window, start))
        ):
            yield from json_escapes(text, start, end)
        start = text.find("\\", end)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
