"""What a placeholder looks like, in each style."""

import hmac
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from pii_worker.errors import InputError

Style = Literal["numbered", "label", "redacted", "mask", "hash"]
STYLES: tuple[Style, ...] = get_args(Style)
REVERSIBLE = frozenset({"numbered", "hash"})

# Every part is bounded, so a search is linear and a streamed reply is never held back for long.
NAME = "[A-Z][A-Z0-9_]{0,63}"
SUFFIX = "[0-9a-f]{16}|[0-9]{1,9}"
MAX_NUMBER = 999_999_999
AS_NUMBER = "_as_number"

_REVERSIBLE = re.compile(f"<({NAME})_({SUFFIX})>")
# Go's JSON encoder, among others, escapes angle brackets.
_SHOWN = re.compile(rf"(?:<|\\u003[cC]|&lt;)(({NAME}?)(?:_(?:{SUFFIX}))?)(?:>|\\u003[eE]|&gt;)")


class Shown(NamedTuple):
    """Something in a text that has a placeholder's shape."""

    start: int
    end: int
    placeholder: str
    kind: str


def check_options(style: str, key: str | bytes | None) -> None:
    """Raise unless `style` is a style and `key` is given exactly when it is needed."""
    if style not in STYLES:
        raise InputError(f"`style` must be one of {', '.join(STYLES)}")
    if style != "hash":
        if key is not None:
            raise InputError('`key` is only for the style "hash"; set that style or leave `key` out')
    elif not isinstance(key, str | bytes) or not key:
        raise InputError('the style "hash" needs `key`, a secret string that is not empty')


def parse(placeholder: str) -> tuple[str, int] | None:
    """The kind and number of a reversible placeholder. A hashed one has the number 0."""
    match = _REVERSIBLE.fullmatch(placeholder)
    if match is None:
        return None
    return match[1].lower(), 0 if len(match[2]) == 16 else int(match[2])


def shown_in(text: str) -> Iterator[Shown]:
    if "<" in text or "\\u003" in text or "&lt;" in text:
        for match in _SHOWN.finditer(text):
            yield Shown(match.start(), match.end(), f"<{match[1]}>", match[2].lower())


def numbered(kind: str, number: int) -> str:
    return f"<{kind.upper()}_{number}>"


def hashed(kind: str, value: str, key: str | bytes) -> str:
    secret = key if isinstance(key, bytes) else key.encode(errors="surrogatepass")
    digest = hmac.digest(secret, f"{kind}\0{value}".encode(errors="surrogatepass"), "sha256")
    return f"<{kind.upper()}_{digest[:8].hex()}>"


def irreversible(style: Style, kind: str, value: str) -> str:
    if style == "mask":
        return "*" * len(value)
    return "<REDACTED>" if style == "redacted" else f"<{kind.upper()}>"


def as_number(kind: str) -> str:
    """The kind in the placeholder of a bare number that had to be quoted, and is restored without quotes."""
    return kind + AS_NUMBER


def plain_kind(kind: str) -> str:
    """The reverse of `as_number`. Any other kind stays as it is."""
    return kind.removesuffix(AS_NUMBER)
