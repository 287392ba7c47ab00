"""The ways in which a model writes a placeholder back.

An *escaped* placeholder says plainly what it is and where it stands, so it is restored, with its value
escaped alike. An *altered* one, such as `[EMAIL_1]`, may be anybody's text, so it is only reported.

Whatever holds a placeholder letter for letter is that placeholder and no more. In `CORP\\<PRIVATE_ACCOUNT_1>`
the backslash is the user's, and taking it for Markdown's would break the round trip.
"""

import html
import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote

from pii_worker.masking.placeholders import AS_NUMBER, NAME, SUFFIX

_OPENINGS = ("<", "&lt;", "&#60;", "&#x3c;", "&#x3C;", "%3C", "%3c")
_CLOSINGS = (">", "\\>", "&gt;", "&#62;", "&#x3e;", "&#x3E;", "%3E", "%3e")
_MARKDOWN_MARK = re.compile(r"[\\`*_\[\]<>|~]")
# How far to look for the colon that makes a quoted placeholder a JSON key.
_GAP = r"\s{0,8}"


def _any_of(strings: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, strings))})"


def _beginning_of(strings: Iterable[str]) -> str:
    return _any_of(sorted({string[:length] for string in strings for length in range(1, len(string))}))


_NAME = r"[A-Z](?:[A-Z0-9]|\\?_){0,63}"
_BODY = rf"{_NAME}\\?_(?:{SUFFIX})"
_OPEN = rf"(?:{_any_of(_OPENINGS)}|\\<(?!{NAME}_(?:{SUFFIX})>))"
_WHOLE = rf"{_OPEN}(?P<body>{_BODY}){_any_of(_CLOSINGS)}"
_BODY_SO_FAR = rf"(?:{_NAME}(?:\\|\\?_[0-9a-f]{{0,16}})?)?"
_SO_FAR = rf"\\|{_beginning_of(_OPENINGS)}|{_OPEN}(?:{_BODY}{_beginning_of(_CLOSINGS)}|{_BODY_SO_FAR})"
_NUMBER = rf"{NAME}(?<={AS_NUMBER.upper()})_(?:{SUFFIX})"

_LOOSE_NAME = "[A-Za-z][A-Za-z0-9_]{0,63}"
ALTERED = re.compile(
    rf"[<\[{{] ?(?P<loose>(?:{_LOOSE_NAME} )?{_LOOSE_NAME}[_ -](?i:{SUFFIX})) ?[>\]}}]"
    rf"|\b(?P<bare>{NAME}_(?:{SUFFIX}))\b",
    re.ASCII,
)
"""In the text between placeholders, what may be an altered one. Its body is the group `loose` or `bare`."""

ALTERED_SO_FAR = (
    re.compile(r"[<\[{] ?([\w -]{0,84})\Z", re.ASCII),
    re.compile(r"\b([A-Z]\w{0,84})\Z", re.ASCII),
)
"""The ends of a text that may go on to be altered placeholders."""


@cache
def marks(quotes: str, *, partial: bool) -> re.Pattern[str]:
    """The pattern of placeholders. One group tells what a match is.

    `body` is an ordinary placeholder's. `number` is that of a masked number, matched with the `quotes` around
    it. With `partial`, `tail` is the end of the text if more text could make a match of it.
    """
    whole, so_far = _WHOLE, _SO_FAR
    if quotes:
        # JSON in a string of JSON has its quotes escaped.
        sign = rf'(?:\\"|[{quotes}])' if '"' in quotes else f"[{quotes}]"
        whole += rf"|(?P<quote>{sign})<(?P<number>{_NUMBER})>(?P=quote)(?!(?<=\"){_GAP}:)"
        so_far += rf"|{sign}(?:<{_NUMBER}>(?:\\|\\?\"{_GAP})?|<{_BODY_SO_FAR})?"
    tail = rf"(?P<tail>{so_far})\Z|" if partial else ""
    # The look-ahead lets the search pass over ordinary text quickly.
    return re.compile(rf"(?=[<&%\\{quotes}])(?:{tail}{whole})")


def placeholder_of(body: str) -> str:
    """The placeholder that the escaped or altered `body` stands for."""
    kind, suffix = re.sub("[ -]", "_", body.replace("\\", "")).rsplit("_", 1)
    return f"<{kind.upper()}_{suffix.lower()}>"


def escaped_like(written: str, value: str) -> str:
    """`value`, escaped for the place where a placeholder is `written` so."""
    if "%" in written:
        return quote(value, safe="", errors="surrogatepass")
    if "&" in written:
        value = html.escape(value)
    return _MARKDOWN_MARK.sub(r"\\\g<0>", value) if "\\" in written else value
