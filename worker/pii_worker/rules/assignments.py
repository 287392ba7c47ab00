"""Checks for secrets known by what comes before them. The match is the name; the value is read from its end."""

import re
from typing import NamedTuple

from pii_worker.rules import shapes
from pii_worker.rules.edges import Place

_OPENING = re.compile(r"(?:[bruLN@]|u8)?(\\{0,7}[\"'`])(?:\1\1(?=[^\s,;)}]))?|([“‘「『【]|\*\*(?=\w)|&quot;)")
_CLOSERS = {"“": "”", "‘": "’", "「": "」", "『": "』", "【": "】"}
_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}
_LONGEST_QUOTED = 8192
# Chinese text and punctuation end a bare value, but accented letters do not.
_BARE = r"(?:[^\s\"'`\\\u2000-\U0010ffff]|\\(?![\\\"'nrt\s])|'(?=\w))"
_BARE_HEAD = re.compile(rf"{_BARE}{{1,{shapes.JUDGED}}}")
_BARE_TAIL = re.compile(r"[^\s\"'`\\,;&<>)\]}\u2000-\U0010ffff]*")
_NEXT_FIELD = re.compile(r"[;&,][A-Za-z_][A-Za-z_.-]+=|&amp;|</|<br")
_NAME_TAIL = re.compile(r"[\w.-]*$", re.ASCII)
_NAME_HEAD = re.compile(r"[\w -]*\w")
_LINE_END = re.compile(r"[ \t]*(?:\r?\n|\Z|#|\\n)")
_LINE_START = re.compile(r"(?:\A|\n|\\n)[ \t]*(?:- |export |ENV |set )?\Z")
_EXPRESSION = re.compile(
    r"""
      [-*&!@$(\[{:]{0,2} (?: [A-Za-z_][\w$]* (?:\??\.|->|::) )* ([A-Za-z_][\w$]*) (?:[(\[<{]|!\(|[?!]?$)
    | [(\[{/|>]
    """,
    re.VERBOSE | re.ASCII,
)
_MEMBER = re.compile(r"[a-z_$]+(?:\??\.|->|::)[A-Za-z_]+(?:$|[^\dA-Za-z])")
_NUMBER = re.compile(
    r"-?\d{1,3}(?:[._,]\d+)*[a-zA-Z]{0,4}|\d+-[a-z]+|0x[0-9a-fA-F]{1,8}|\d{4}-\d\d-\d\d.*|v\d[\d.]*"
)
_KEY_ENDINGS = (
    "secret",
    "apikey",
    "accesskey",
    "secretkey",
    "authkey",
    "appkey",
    "privatekey",
    "token",
    "credential",
    "credentials",
    "pat",
)


class _Value(NamedTuple):
    start: int
    text: str
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def assigned(text: str, start: int, end: int) -> Place | None:
    """`name = value` in its many spellings."""
    stem = _NAME_TAIL.search(text, max(0, start - 48), start)
    name_start = stem.start() if stem else start
    head = _NAME_HEAD.match(text, start, end)
    name = text[name_start : head.end() if head else start]
    grade = _grade(shapes.pieces(name), text[name_start - 1 : name_start])
    if grade is None:
        return None
    own_line = _LINE_START.search(text, max(0, name_start - 40), name_start) is not None
    sign = text[start:end].rstrip()[-1]
    tight = text[end - 1] == "=" and not text[end - 2].isspace()
    value = _read(text, end, whole_word=own_line and (name.isupper() or sign == ":"))
    if value is None:
        return None
    if not value.quoted:
        ends_line = _LINE_END.match(text, value.end) is not None
        if grade == "password" and name_start == 0 and sign == ":" and not ends_line and _is_field(text, end):
            return end, len(text)
        # In env files, flags, URLs, connection strings and YAML a bare word is a literal. In code it is a variable.
        plain = (
            tight
            and (name.isupper() or name[0] == "-" or text[name_start - 1 : name_start] in (";", "?", "&"))
        ) or (
            own_line
            and ends_line
            and (sign == ":" or (tight and name_start < 2 or tight and text[name_start - 1] == "\n"))
        )
        if _is_code(value.text, plain):
            return None
    return _extend(text, value) if shapes.passes(value.text, grade) else None


def argument(text: str, start: int, end: int, grade: str) -> Place | None:
    """A command's or a statement's argument, which is a literal whether quoted or not."""
    value = _read(text, end)
    if value is None or (not value.quoted and _is_word_or_flag(value.text)):
        return None
    return _extend(text, value) if shapes.passes(value.text, grade) else None


def introduced(text: str, start: int, end: int, grade: str) -> Place | None:
    """A value in a sentence, where a bare word is more likely the sentence going on."""
    value = _read(text, end)
    if value is None:
        return None
    if not value.quoted or text[value.start - 1] == "`":
        chinese = not text[start:end].isascii()
        word = value.text.rstrip("!?")
        if (
            _is_code(word, plain=chinese)
            or _NUMBER.fullmatch(word)
            or text[value.end : value.end + 1] == "位"
        ):
            return None
        if not chinese and shapes.is_name(word) and not any(map(str.isdigit, word)):
            return None
    return _extend(text, value) if shapes.passes(value.text, grade) else None


def _grade(parts: list[str], before: str) -> str | None:
    """How much a name proves: that its value is a "password" or a "key", or only if it looks "random"."""
    words = shapes.words
    while parts and (parts[-1].isdigit() or parts[-1] in words("suffixes")):
        parts.pop()
    if not parts:
        return "password"
    last, owner = parts[-1], parts[-2] if len(parts) > 1 else ""
    if owner in words("not_secret_owners") or parts[0] in ("is", "has", "no", "use"):
        return None
    if last in ("pass", "pw", "pin"):
        return "pin" if last == "pin" else "password" if owner in words("owners") else "mixed"
    if last.endswith(("password", "passwd", "passphrase", "passcode", "pwd")) or last in words("passwords"):
        return None if before == "/" else "password"
    if last in ("key", "token", "auth"):
        if owner in words("owners"):
            return "key"
        return "random" if owner or last != "key" or before in ("?", "&") else "undigested"
    return "key" if last.endswith(_KEY_ENDINGS) else None


def _read(text: str, start: int, *, whole_word: bool = False) -> _Value | None:
    """The quoted or bare value at `start`. With `whole_word`, only white space ends a bare one."""
    if opening := _OPENING.match(text, start):
        quote = opening[1] or opening[2]
        start = opening.end()
        end = _closing(text, start, _CLOSERS.get(quote, quote))
        if end is not None:
            return _Value(start, text[start:end], True)
    bare = _BARE_HEAD.match(text, start)
    if bare is None:
        return None
    value = bare[0]
    if not whole_word and (field := _NEXT_FIELD.search(value)):
        value = value[: field.start()]
    elif ";" in value and not whole_word and text[bare.end() : bare.end() + 1] == " ":
        value = re.sub(r";[A-Z][a-z]+$", "", value)
    while value and (
        value[-1] in ",;.:"
        or (value[-1] in _BRACKETS and value.count(value[-1]) > value.count(_BRACKETS[value[-1]]))
    ):
        value = value[:-1]
    return _Value(start, value, False) if value else None


def _closing(text: str, start: int, quote: str) -> int | None:
    limit = start + (_LONGEST_QUOTED if quote.isascii() else shapes.JUDGED)
    end = text.find(quote, start, limit)
    while end > start and text[end - 1] == "\\" and text[end - 2] != "\\" and end < start + shapes.JUDGED:
        end = text.find(quote, end + 1, limit)
    return None if end < 0 or text.find("\n", start, end) >= 0 else end


def _extend(text: str, value: _Value) -> Place:
    """An accepted bare value may go on beyond the part that was judged."""
    tail = None if value.quoted or len(value.text) < shapes.JUDGED - 2 else _BARE_TAIL.match(text, value.end)
    return value.start, tail.end() if tail else value.end


def _is_field(text: str, start: int) -> bool:
    """Whether the rest of a short text is a passphrase, as when a field's name is put before its value."""
    return (
        len(text) - start <= 100
        and "\n" not in text[start:]
        and text[start:].replace(" ", "").isalpha()
        and shapes.is_password(text[start:])
    )


def _is_code(value: str, plain: bool) -> bool:
    """Whether a bare value is an expression. In a `plain` place a lone word is not one."""
    if _MEMBER.match(value) and shapes.is_wordy(value):
        return True
    expression = _EXPRESSION.match(value)
    if expression is None:
        return _NUMBER.fullmatch(value) is not None
    if expression[1] is None:
        return not shapes.is_random(value, 8) or value[0] in "([{" and shapes.is_wordy(value)
    head = expression[0]
    if not shapes.is_wordy(head) and len(head) > 5:
        return False
    if head[-1] in "([<{":
        return (
            shapes.is_wordy(value)
            or not any(map(str.isdigit, value[len(head) :]))
            or shapes.is_wordy(head)
            and value[-1] in ")]"
        )
    if any(map(str.isdigit, value)):
        parts = shapes.pieces(value)
        return not plain and len(parts[-1]) < 2 and not shapes.words("secret").isdisjoint(parts)
    return (
        not plain
        or not value[0].isalpha()
        or (not value.islower() and shapes.pieces(value)[-1] in shapes.words("settings"))
    )


def _is_word_or_flag(value: str) -> bool:
    return (
        value[0] in "-<[(|" or value.lower() in shapes.words("prose") or (value.isalpha() and value.isupper())
    )
