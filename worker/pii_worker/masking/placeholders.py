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
# Every form in `spellings`, also as it stands in JSON strings, where Go and others escape `<`, `>` and `&`.
# The second look-ahead leaves out the backslashes before a placeholder that is written letter for letter.
_SLASHES = r"\\{0,8}"
_SHOWN = re.compile(
    rf"(?=[<\\&%])(?!\\{{1,8}}<{NAME}(?:_[0-9a-f]{{16}})?>)"
    rf"{_SLASHES}(?:<|\\u003[cC]|%3[cC]|(?:&|\\u0026)(?:lt|#60|#x3[cC]);)"
    rf"(([A-Z](?:[A-Z0-9]|{_SLASHES}_){{0,63}}?)(?:{_SLASHES}_(?:{SUFFIX}))?)"
    rf"{_SLASHES}(?:>|\\u003[eE]|%3[eE]|(?:&|\\u0026)(?:gt|#62|#x3[eE]);)"
)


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
    """The placeholders of any style in `text`, escaped or not."""
    if any(sign in text for sign in ("<", "\\u00", "&", "%3")):
        for match in _SHOWN.finditer(text):
            body, kind = match[1].replace("\\", ""), match[2].replace("\\", "")
            yield Shown(match.start(), match.end(), f"<{body}>", kind.lower())


def numbered(kind: str, number: int) -> str:
    """The placeholder for the value of `kind` that has `number`."""
    return f"<{kind.upper()}_{number}>"


def hashed(kind: str, value: str, key: str | bytes) -> str:
    """The placeholder that `value` of `kind` always has under `key`."""
    secret = key if isinstance(key, bytes) else key.encode(errors="surrogatepass")
    digest = hmac.digest(secret, f"{kind}\0{value}".encode(errors="surrogatepass"), "sha256")
    return f"<{kind.upper()}_{digest[:8].hex()}>"


def irreversible(style: Style, kind: str, value: str) -> str:
    """What replaces `value` of `kind` in a `style` that cannot be restored."""
    if style == "mask":
        return "*" * len(value)
    return "<REDACTED>" if style == "redacted" else f"<{kind.upper()}>"


def as_number(kind: str) -> str:
    """The kind in the placeholder of a bare number that had to be quoted, and is restored without quotes."""
    return kind + AS_NUMBER


def plain_kind(kind: str) -> str:
    """The reverse of `as_number`. Any other kind stays as it is."""
    return kind.removesuffix(AS_NUMBER)
