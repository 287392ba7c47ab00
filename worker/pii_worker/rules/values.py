"""Reading the quoted or bare value that follows a name, and telling a literal from code."""

import re
from typing import NamedTuple

from pii_worker import vocabulary
from pii_worker.rules import shapes
from pii_worker.text.spans import Range

_WRAPPER = r"(?:Secret(?:Str|Bytes)?|Some|String::from|new String|\[\]byte|Buffer\.from|str)?\("
_OPENING = re.compile(
    rf"""
    (?:{_WRAPPER})? (?:\r?\n[ \t]{{1,40}})? (?:[bruLN@]|u8)? (\\{{0,7}}["'`]) (?:\1\1(?=[^\s,;)}}]))?
    | ([“‘「『【]|\*\*(?=\w)|&quot;)
    | [|>]-?\r?\n[ ]{{1,40}}(?=\S)
    """,
    re.VERBOSE,
)
_CLOSERS = {"“": "”", "‘": "’", "「": "」", "『": "』", "【": "】"}
_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}
_LONGEST_QUOTED = 8192
_AFTER_QUOTE = re.compile(r"[ \t]*[,;)\]}]*(?:[\s\"']|\Z)")
# What lies between two strings, when the quote after a name in fact closes the first: "pwd=" + pwd + "&".
_BETWEEN_STRINGS = re.compile(
    r"\s|[,+.)\]};:%]+(?:\s|$)|[+.,]\$?[A-Za-z_][\w.()\[\]]*[+.,]$|\)*\.\w+\(|\)+[+,]"
)
# Chinese text and punctuation end a bare value, but accented letters do not.
_BARE = re.compile(r"(?:[^\s\"'`\\\u2000-\U0010ffff]+|\\(?![\\\"'nrt\s])|(?<![(\[])'(?=\w))+")
_BARE_TAIL = re.compile(r"[^\s\"'`\\,;&<>)\]}\u2000-\U0010ffff]*(?<![.:])")
_NEXT_FIELD = re.compile(
    r"[;&,](?:[A-Za-z_][A-Za-z_.-]+|[a-z]|[A-Z][a-z]+(?: [A-Z]\w+){1,2})=|&amp;|</[a-z]|<br"
)
# ODBC quotes a value with braces.
_BRACED = re.compile(r"(?<==)\{(\w{0,100}[^\w\s{}.:,\[(\"'][^\s{}]{0,100})\};")
_CHAIN = re.compile(r"[*&!@$:]{0,2}([A-Za-z_]\w*)((?:(?:\??\.|->|::)[A-Za-z_$]\w*)*)", re.ASCII)
_QUANTITY = re.compile(
    r"-?\d{1,3}(?:\.\d+)*(?:ms|[smhdx%]|st|nd|rd|th|bits?)?|\d+-[a-z]+|0x[0-9a-fA-F]{1,8}|v\d[\d.]*"
)
_SYMBOLS = re.compile(r"[!#%&*+@^~]")
_DIGIT = re.compile(r"\d")


class Value(NamedTuple):
    """A value's `text` without its quotes, and where that starts."""

    start: int
    text: str
    quoted: bool

    @property
    def end(self) -> int:
        """Where the value ends, before any closing quote."""
        return self.start + len(self.text)


def read(text: str, start: int, *, whole_word: bool = False) -> Value | None:
    """The value at `start`. A bare one ends where the next field begins, unless `whole_word`."""
    if opening := _OPENING.match(text, start):
        start = opening.end()
        if quote := opening[1] or opening[2]:
            end = _closing(text, start, _CLOSERS.get(quote, quote))
            if _BETWEEN_STRINGS.match(text, start, min(end or len(text), start + shapes.JUDGED)):
                return None
            if end is not None:
                return Value(start, text[start:end], True)
    elif braced := _BRACED.match(text, start):
        return Value(start + 1, braced[1], True)
    bare = _BARE.match(text, start, start + shapes.JUDGED)
    if bare is None:
        return None
    end = bare.end()
    if not whole_word and (field := _NEXT_FIELD.search(text, start, end + 30)):
        end = min(end, field.start())
    # On a line of its own, even a last bracket or full stop belongs to a value that has other symbols.
    if whole_word and _SYMBOLS.search(text, start, end - 2) and text[end - 1] not in ",;":
        return Value(start, text[start:end], False)
    value = text[start:end].rstrip(",;.:")
    for _ in range(4):
        last = value[-1:]
        if last not in _BRACKETS or value.count(last) <= value.count(_BRACKETS[last]):
            break
        value = value[:-1].rstrip(",;")
    return Value(start, value, False) if value else None


def _closing(text: str, start: int, quote: str) -> int | None:
    limit = start + (_LONGEST_QUOTED if quote.isascii() else shapes.JUDGED)
    end = text.find(quote, start, limit)
    while start < end < start + shapes.JUDGED and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(quote, end + 1, limit)
    if end < 0 or text.find("\n", start, end) >= 0:
        return None
    # Decoding a document's escapes leaves bare quotes inside its strings.
    if quote == '"' and end > start and text[start] != "+" and not _AFTER_QUOTE.match(text, end + 1):
        later = text.find(quote, end + 1, end + 40)
        if (
            later > 0
            and text[later + 1 : later + 2] in ",}\r\n"
            and not re.search(r"[\s,:=(<>]", text[end:later])
        ):
            return later
    return end


def full_extent(text: str, value: Value) -> Range:
    """Where `value` lies in `text`. A long bare one may go on beyond the part that was judged."""
    cut_short = not value.quoted and len(value.text) >= shapes.JUDGED - 2
    tail = _BARE_TAIL.match(text, value.end) if cut_short else None
    return value.start, tail.end() if tail else value.end


def is_code(value: str, plain: bool) -> bool:
    """Whether a bare value is an expression or a quantity. In a `plain` place a lone word is a literal."""
    chain = _CHAIN.match(value)
    if chain is None:
        if value[0] in "([{/|>":
            if value.startswith("/^"):
                return True
            return len(value) < 8 or shapes.is_wordy(value) or (value[0] != "/" and not plain)
        return _QUANTITY.fullmatch(value) is not None
    rest = value[chain.end() :]
    if rest.startswith("=") and not plain and chain[0].isalpha() and rest.strip("="):
        return True
    if rest.startswith(("(", "[", "<", "{", "!(")):
        closed = value[-1] in ")]>}" and (not plain or shapes.is_wordy(chain[0]))
        return value[-1] in "([" or closed or (shapes.is_wordy(value) and not _DIGIT.search(rest))
    if chain[2] and chain[1] in ("self", "this"):
        return True
    if chain[2] and shapes.is_wordy(chain[0]) and not value.rstrip("!")[-2:].isdigit():
        return not plain or (not _DIGIT.search(value) and not chain[1].istitle())
    if rest not in ("", "?"):
        return not plain and rest[0] in "+|?=" and shapes.is_wordy(value) and not _DIGIT.search(value)
    parts = shapes.pieces(value)
    if _DIGIT.search(value):
        numbered = len(parts[-1]) < 2 and not vocabulary.words("secret").isdisjoint(parts)
        return not plain and (numbered or "_" in value or len(parts) > 3) and shapes.is_wordy(value)
    if len(value) > 7 and not shapes.is_wordy(value):
        return False
    is_type = not value.islower() and not vocabulary.words("settings").isdisjoint(parts)
    is_method = value[0].islower() and len(parts) > 2 and value.isalpha() and min(map(len, parts)) > 2
    return not plain or not value[0].isalpha() or is_type or is_method
