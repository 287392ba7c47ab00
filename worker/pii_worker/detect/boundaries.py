"""The one stage that grows or trims a span. A model sees tokens, so it may stop inside a value.

Each span first loses what is plainly no part of a value: white space, quotes, separators, and the name in
`NAME = "value"`. It then grows by its kind's rule in `GROWERS`, such as to a whole mail address, or else to
whole words. Where the grown text is not a value of that kind, the span stays as it was.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable

from pii_worker import vocabulary
from pii_worker.detect.detection import Detection, Guesses
from pii_worker.model import guard
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget
from pii_worker.text.characters import UNSPACED
from pii_worker.text.spans import Range, Span

_REACH = 512  # How far a span may grow, which keeps repair linear in the text.
_ALNUM = string.ascii_letters + string.digits
_QUOTES = "\"'`"
_SEPARATORS = ",;:|，。；：、！？"
# A secret can end in anything, and an IPv6 address in a colon.
_ANY_EDGE = ("common_secret", "ip_address")

_EMAIL = re.compile(r"[A-Za-z0-9._%+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,63}")
_EMAIL_IN_UNSPACED = re.compile(f"[{UNSPACED}]?({_EMAIL.pattern})[{UNSPACED}]?")
_URL_CHARACTERS = _ALNUM + "./:_-~%?=&#@+"
_URL_HEAD = re.compile(r"(?:\b[a-z]+://|(?<![\w./~%-]))(?:\w[\w./~%-]*+)?\Z", re.ASCII)
_ISO_DATE = re.compile(r"[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])")
_ASSIGNMENT = re.compile(
    r"""["']?[A-Za-z_][\w.-]{0,127}["']?[ \t]{0,8}(?:=>?|:=?)[ \t]{0,8}(["'])""", re.ASCII
)
_SHELL_OPERATOR = re.compile(r"(?<=\S) [&|]{1,2}\Z")
_PLAIN_SECRET = _ALNUM + "_-"
_SECRET_MARKS = "!#$%^&*+~"
_PHONE = re.compile(r"\D*(?:[0-9]\D*){7,15}")
_LETTERS = re.compile(rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f])*")
_DIGITS = re.compile(r"[0-9]*")
_TITLE = "|".join(re.escape(title) for title in sorted(vocabulary.words("titles")))
_TITLES = re.compile(rf"(?:(?i:{_TITLE})\.?[ \u00a0]+)+(?=\w)")
_LETTERED = re.compile(rf"\b(?i:{'|'.join(sorted(vocabulary.words('lettered')))}) \Z")
_INITIAL = re.compile(r"[A-Z]\. +(?=\w)")
_NAME_HEAD = re.compile(r"\b(?:[OD]['’]|[A-Z][a-z]+-)\Z")
_NAME_TAIL = re.compile(rf"(?:-|(?<=\b[OD])['’])[A-Z][^\W\d_A-Z{UNSPACED}]+")


def bound(detection: Detection, _policy: CompiledPolicy, _budget: Budget) -> Detection:
    """`detection` with the edges of the model's spans mended. A rule's edges are exact already."""
    return detection._replace(guesses=list(map(mended, detection.guesses)))


def mended(guesses: Guesses) -> Guesses:
    """`guesses` with their edges mended."""
    spans = repair(guesses.text, guesses.spans)
    return guesses._replace(spans=guard.adjust(guesses.text, spans) if guesses.has_guard_contract else spans)


def repair(text: str, spans: Iterable[Span]) -> list[Span]:
    """The sorted `spans` of `text` with mended edges. Those of one kind that come to overlap are united."""
    result: list[Span] = []
    for span in spans:
        start, end = _trimmed(text, span.start, span.end)
        if start == end:
            continue
        last = result[-1] if result and result[-1].label == span.label else None
        if last is None or end > last.end:
            start, end = _edges(text, start, end, span.label)
        if last is not None and start < last.end:
            score = max(last.score, span.score)
            result[-1] = Span(min(start, last.start), max(end, last.end), span.label, score, span.source)
        else:
            result.append(span.moved(start, end))
    return result


def _trimmed(text: str, start: int, end: int) -> Range:
    value = text[start:end].lstrip()
    return end - len(value), end - len(value) + len(value.rstrip())


def _edges(text: str, start: int, end: int, kind: str) -> Range:
    if kind == "common_secret":
        start, end = _assigned_value(text, start, end)
    for quote in _QUOTES:
        start, end = _unquoted(text, start, end, quote)
    if kind not in _ANY_EDGE:
        start, end = _without_strays(text, start, end)
    return GROWERS.get(kind, whole_words)(text, start, end)


def _assigned_value(text: str, start: int, end: int) -> Range:
    """From `NAME = "value"` or `"name": "value"`, the value alone."""
    if match := _ASSIGNMENT.match(text, start, end):
        close = text.find(match[1], match.end(), end + _REACH)
        value = text[match.end() : close]
        if close > match.end() and end <= close + 1 and not any(mark in value for mark in "\\\r\n"):
            return match.end(), close
    return start, end


def _unquoted(text: str, start: int, end: int, quote: str) -> Range:
    opens, closes = text[start] == quote, text[end - 1] == quote
    new_start = start + (opens and (closes or text[end : end + 1] == quote))
    new_end = end - (closes and (opens or text[start - 1 : start] == quote))
    return (new_start, new_end) if new_start < new_end else (start, end)


def _without_strays(text: str, start: int, end: int) -> Range:
    """Without an emoji, a separator or a bracket that faces outwards, unless nothing else is there."""
    first, last = start, end
    while first < last and _is_stray(text[first], ")]）"):
        first += 1
    while first < last and _is_stray(text[last - 1], "([（"):
        last -= 1
    return (first, last) if first < last else (start, end)


def _is_stray(character: str, brackets: str) -> bool:
    return (
        character.isspace() or character in _SEPARATORS + brackets or unicodedata.category(character) == "So"
    )


def _grown(text: str, start: int, end: int, characters: str) -> Range:
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    return (
        start - len(before) + len(before.rstrip(characters)),
        end + len(after) - len(after.lstrip(characters)),
    )


def _email(text: str, start: int, end: int) -> Range:
    if touching := _EMAIL_IN_UNSPACED.fullmatch(text, start, end):
        start, end = touching.span(1)
    left, right = _grown(text, start, end, _ALNUM + "@._%+-")
    # An ellipsis, a full stop or a dash belongs to the sentence.
    left = start - len(text[left:start].rpartition("..")[2].lstrip("."))
    right = left + len(text[left:right].partition("..")[0].rstrip(".-"))
    is_whole = right >= start + len(text[start:end].rstrip(".-")) and _EMAIL.fullmatch(text, left, right)
    return (left, right) if is_whole else (start, end)


def _secret(text: str, start: int, end: int) -> Range:
    if operator := _SHELL_OPERATOR.search(text, start + 1, end):
        end = operator.start()
    value = text[start:end]
    if value.strip(_PLAIN_SECRET + _SECRET_MARKS + "@./=") or not any(map(str.isalnum, value)):
        return start, end
    left, right = _grown(text, start, end, _PLAIN_SECRET + _SECRET_MARKS + "@")
    before, after = text[left - 1 : left], text[right : right + 1]
    if before and before in _QUOTES and after == before:
        return left, right
    # After `user:` an @ leads to the host, and in a query string a mark leads to the next name.
    if before in (":", "/") or (after in ("=", ".") and text[right + 1 : right + 2].isalnum()):
        return _grown(text, start, end, _PLAIN_SECRET)
    # Outside an assignment, a mark at the edge is more likely emphasis or the end of the sentence.
    if before != "=":
        left = start - len(text[left:start].lstrip("*~#"))
        right = end + len(text[end:right].rstrip("*~!"))
    return left, right


def _phone(text: str, start: int, end: int) -> Range:
    left, right = _grown(text, start, end, string.digits)
    return (left, right) if _PHONE.fullmatch(text, left, right) else (start, end)


def _url(text: str, start: int, end: int) -> Range:
    left, right = _grown(text, start, end, _URL_CHARACTERS)
    # Before it may stand `name=` or `name:`, and after it the end of a sentence.
    head = _URL_HEAD.search(text, left, start)
    return head.start() if head else start, end + len(text[end:right].rstrip(".:?"))


def _date(text: str, start: int, end: int) -> Range:
    left, right = _grown(text, start, end, string.digits + "-")
    return (left, right) if _ISO_DATE.fullmatch(text, left, right) else (start, end)


def whole_words(text: str, start: int, end: int) -> Range:
    """Never stop between two letters or two digits, except in scripts without spaces."""
    backwards = text[max(0, start - _REACH) : start + 1][::-1]
    return start - _run_length(backwards), end + _run_length(text[end - 1 : end + _REACH])


def _run_length(text: str) -> int:
    """How many characters after the first are of its class."""
    match = (_DIGITS if text[0].isdigit() else _LETTERS).match(text)
    return max(0, match.end() - 1) if match else 0


def _person(text: str, start: int, end: int) -> Range:
    start, end = whole_words(text, start, end)
    titles = _TITLES.match(text, start, end)
    start = titles.end() if titles else start
    if (initial := _INITIAL.match(text, start, end)) and _LETTERED.search(text, max(0, start - 16), start):
        start = initial.end()
    head = _NAME_HEAD.search(text, max(0, start - 32), start) if text[start].isupper() else None
    tail = _NAME_TAIL.match(text, end, end + 32)
    return head.start() if head else start, tail.end() if tail else end


GROWERS: dict[str, Callable[[str, int, int], Range]] = {
    "email": _email,
    "common_secret": _secret,
    "phone": _phone,
    "url": _url,
    "private_date": _date,
    "private_person": _person,
}
