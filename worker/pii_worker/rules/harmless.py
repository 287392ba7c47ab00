"""Which of a model's spans are plainly not values. A wrong yes is a leak, so any doubt is a no."""

import re
from collections.abc import Callable, Sequence

from pii_manifests import KINDS
from pii_worker.rules import clues, logins
from pii_worker.rules.network import is_nobodys_address, is_nobodys_mailbox, is_stated_version
from pii_worker.rules.placeholders import REDACTION, is_placeholder
from pii_worker.rules.public import is_public
from pii_worker.text.spans import Span
from pii_worker.vocabulary import names, words

_REACH = 100
_TRIMMED = " \t\r\n\"'`,;"
_ENCLOSED = re.compile(r"\$?\{\{[^{}\n]*\}\}|[$#]\{[^{}\n]*\}|<[^<>\n]*>|\[[^\[\]\n]*\]")
_WORD = re.compile(r"[\w$%.-]+", re.ASCII)
_TEMPLATE_ADDRESS = re.compile(r"[A-Z]+@[A-Z]+(?![\w.])")
_ADDRESS = re.compile(r"[0-9A-Fa-f:.]+")
# Anything that may be an address, or part of one, however it is disguised: 203[.]0[.]113, ip-203-0-113-9.
_ADDRESS_LIKE = re.compile(
    r"\d(?:\D{1,5}\d{1,3}){3}|\d\d\.\d+\.(?:\d+\.)?[x*]|::|(?:[0-9a-f]{1,4}[:-]){3}|\d{8}|0x[0-9a-f]{8}",
    re.IGNORECASE,
)
_WITH_PORT = re.compile(r"([\d.]+):\d+|\[([^\]]+)\](?::\d+)?")
_EMAIL_NAME = re.compile(r"(?:[a-z]+[._]?)?[eE]-?mail(?:_?[aA]ddress)?")
_EPOCH_MS = re.compile(r"1[2-9]\d{11}")
# The GNU licences' notice, at the top of a great many source files.
_LICENCE_ADDRESS = re.compile(
    r"(?:51 Franklin|59 Temple|675 Mass)[\w\s,.*#/;-]{0,50}?"
    r"MA[\s,*#/;]+0(?:2110-1301|2111-1307|2139)(?:[\s,*#/;]+USA)?"
)
_AFTER_TITLE = re.compile(r"\.?[ \u00a0]+(?:<(?=PRIVATE_PERSON))?(\w)")
_UNIT = re.compile(r"<(?:REDACTED|[A-Z][A-Z0-9_]*_(?:\d{1,6}|[0-9a-f]{16}))>")
_LABELS = frozenset(f"<{kind.upper()}>" for kind in KINDS)
# These are placeholders for a password, but somebody's name.
_NAMES = frozenset({"nil", "null", "true", "none", "hidden", "todo"})


def is_harmless(text: str, span: Span) -> bool:
    """Whether `span` is a placeholder, a reference or a piece of one, or plainly not of its kind."""
    value = text[span.start : span.end].strip(_TRIMMED)
    if span.label == "private_person" and value.lower().split(" ")[0] in _NAMES and value.istitle():
        return False
    return any(check(text, span, value) for check, kinds in LOOK_ALIKES if not kinds or span.label in kinds)


def _is_placeholder(text: str, span: Span, value: str) -> bool:
    if _stands_in(value) or ("<" in value and _only_redactions(value)):
        return True
    return any(map(_stands_in, _surroundings(text, span, _ENCLOSED, _WORD, _TEMPLATE_ADDRESS)))


def _is_public_key(text: str, span: Span, _value: str) -> bool:
    return is_public(text, span.start, span.end)


def _is_no_name(text: str, span: Span, value: str) -> bool:
    """A title counts only before a name or its placeholder, since `Herr` or `Frau` may be a surname."""
    if value.lower() in words("titles"):
        following = _AFTER_TITLE.match(text, span.end)
        return following is not None and following[1].isupper()
    is_plain_word = value.lower() in words("kin") or names.is_total(value)
    return is_plain_word and not names.follows_title(text, span.start)


def _is_no_mailbox(text: str, span: Span, value: str) -> bool:
    is_field = bool(_EMAIL_NAME.fullmatch(value)) and "@" not in text[span.end : span.end + 40]
    return is_field or is_nobodys_mailbox(value)


def _is_nobodys_login(_text: str, _span: Span, value: str) -> bool:
    return logins.is_nobody(value) and not any(map(str.isdigit, value))


def _is_timestamp(text: str, span: Span, value: str) -> bool:
    is_epoch = _EPOCH_MS.fullmatch(value) is not None
    return is_epoch and clues.nearest(text, span.start).topic in (None, "other", "thing")


def _is_licence_address(text: str, span: Span, _value: str) -> bool:
    return bool(_surroundings(text, span, _LICENCE_ADDRESS))


def _stands_in(value: str) -> bool:
    return value in _LABELS or _UNIT.fullmatch(value) is not None or is_placeholder(value)


def _only_redactions(value: str) -> bool:
    rest = REDACTION.sub(lambda found: "" if _stands_in(found[0]) else found[0], value)
    return rest != value and not any(character.isalnum() for character in rest)


def _surroundings(text: str, span: Span, *patterns: re.Pattern[str]) -> list[str]:
    """The matches of `patterns` that hold all of `span`."""
    low, high = max(0, span.start - _REACH), span.end + _REACH
    return [
        found[0]
        for pattern in patterns
        for found in pattern.finditer(text, low, high)
        if found.start() <= span.start and span.end <= found.end()
    ]


def _is_no_address(text: str, span: Span, value: str) -> bool:
    whole = next(iter(_surroundings(text, span, _ADDRESS)), value).rstrip(".")
    with_port = _WITH_PORT.fullmatch(whole)
    if is_nobodys_address(with_port[1] or with_port[2] if with_port else whole):
        return True
    if is_stated_version(text, span.start, span.end):
        return True
    if not any(character.isdigit() for character in whole):
        return whole.count(":") < 3
    return not _ADDRESS_LIKE.search(text, max(0, span.start - 20), span.end + 20)


# Each with the kinds that it applies to, or none for all.
LOOK_ALIKES: Sequence[tuple[Callable[[str, Span, str], bool], tuple[str, ...]]] = (
    (_is_placeholder, ()),
    (_is_public_key, ()),
    (_is_no_name, ("private_person",)),
    (_is_no_address, ("ip_address",)),
    (_is_no_mailbox, ("email",)),
    (_is_nobodys_login, ("account",)),
    # Privacy Filter needs these two. The built-in model does not.
    (_is_timestamp, ("phone", "payment_card")),
    (_is_licence_address, ("private_address",)),
)
