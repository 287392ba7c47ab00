"""Finding encoded characters: percent-encoding, HTML entities, quoted-printable and mail's encoded words.

The standard library does the decoding. These functions add what it does not give: where each character stood,
and whether text that nobody declared to be encoded is so. `%20d` in a format string is still misread, which
is why the rules also read a text as it was before decoding.
"""

import binascii
import codecs
import html
import re
from collections.abc import Iterator

from pii_worker.text.escapes import Rewrite


def _escaped_character(sign: str) -> str:
    """A pattern for one UTF-8 character of several bytes, each written as `sign` and two hex digits."""
    more = f"{sign}[89AB][0-9A-F]"
    return f"(?:[CD][0-9A-F]{more}|E[0-9A-F](?:{more}){{2}}|F[0-4](?:{more}){{3}})"


# Older software writes an accented letter as its one Latin-1 byte.
_LATIN_LETTER = r"(?-i:(?P<latin>[C-F][0-9A-F])(?![0-9A-Z]))"
_PERCENT = re.compile(rf"%(?:{_escaped_character('%')}|[2-7][0-9A-F]|0[9AD]|{_LATIN_LETTER})", re.IGNORECASE)
_FORM_VALUE = re.compile(r"=[\w%.*~'-]++\+[\w%.*~'+-]*+")
_FIELD_BEFORE = re.compile(r"[?&][\w.%\[\]-]{1,40}\Z")
_FIELD_AFTER = re.compile(r"&[\w.%\[\]-]{1,40}=")
_OWN_PLUS = re.compile(r"[A-Za-z0-9]{21}|^=[^+]*\+[^+]*(?:@|%40)")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};?|#[xX][0-9A-Fa-f]{1,6};?|[A-Za-z][A-Za-z0-9]{1,31};)")

_QUOTED = re.compile(rf"=(?:{_escaped_character('=')}|[2-7][0-9A-F]|0[9AD]|{_LATIN_LETTER})")
_SURELY_QUOTED = re.compile(
    rf"=(?:{_escaped_character('=')}|3D(?![0-9A-F]{{2}})|20\r?\n(?<=\W=20\n)|(?<=[A-Za-z]=)[D-F][0-9A-F][a-z]+\b)"
)
_SOFT_BREAK = re.compile(r"=\r?\n")
_CUT_SENTENCE = re.compile(r"(?<![=\w+/])(?:[\w+/]{0,15}| )\Z")
_NEXT_SETTING = re.compile(r"\s|[\w.-]{1,40}(?::\s|=(?![0-9A-F]{2}|\r?\n))|\Z")

# Only the character sets that mail uses: `codecs` also knows slow ones, and remembers every name it is asked.
_CHARSETS = (
    r"utf-?8|us-ascii|iso-8859-(?:[1-9]|1[3-6])|windows-125[0-8]|koi8-[ru]|gb2312|gbk|gb18030|big5|shift_jis"
    r"|euc-jp|euc-kr|ks_c_5601-1987|iso-2022-jp"
)
_WORD = re.compile(
    rf"=\?({_CHARSETS})(?:\*[a-z-]{{1,12}})?\?([bq])\?([!->@-~]{{1,1000}}+)\?=(\s{{1,10}}(?==\?))?",
    re.IGNORECASE | re.ASCII,
)
_WORD_BYTE = re.compile(r"=[0-9A-Fa-f]{2}|.")


def percent_escapes(text: str) -> Iterator[Rewrite]:
    """Each percent-encoded character of `text`."""
    for escape in _PERCENT.finditer(text):
        start, end = escape.span()
        character = _character(escape)
        # No encoder escapes a lone letter or digit, but LIKE '%4155550132%' looks as if one had.
        is_alone = text[end : end + 1] != "%" and text[max(0, start - 3) : start - 2] != "%"
        if character and not (is_alone and character.isascii() and character.isalnum()):
            yield start, end, character


def form_spaces(text: str) -> Iterator[Rewrite]:
    """Each `+` that stands for a space in a query string or form body. Base64 and emails keep theirs."""
    if "+" not in text:
        return
    for value in _FORM_VALUE.finditer(text):
        start, end = value.span()
        in_form = _FIELD_AFTER.match(text, end) or _FIELD_BEFORE.search(text, max(0, start - 41), start)
        if in_form and not _OWN_PLUS.search(text[start : end + 1]):
            yield from ((index, index + 1, " ") for index in range(start, end) if text[index] == "+")


def entities(text: str) -> Iterator[Rewrite]:
    """Each HTML character reference in `text`."""
    for entity in _ENTITY.finditer(text):
        character = html.unescape(entity[0])
        if len(character) == 1:
            yield *entity.span(), character


def soft_breaks(text: str) -> Iterator[Rewrite]:
    """Each `=` with which quoted-printable ends a line that goes on. `KEY=` and base64's padding are not."""
    is_quoted = None
    for soft in _SOFT_BREAK.finditer(text):
        start, end = soft.span()
        if is_quoted is None:
            is_quoted = _is_quoted_printable(text)
        line = text[max(0, start - 80) : start].rpartition("\n")[2]
        is_full = 70 <= len(line) <= 76 and not line.endswith("=")
        cuts_sentence = line.count(" ") > 1 and _CUT_SENTENCE.search(line[-17:])
        if (is_quoted and is_full) or ((is_quoted or cuts_sentence) and not _NEXT_SETTING.match(text, end)):
            yield start, end, ""


def quoted_printable(text: str) -> Iterator[Rewrite]:
    """Each `=XX` character of `text`, if something in it shows that it is quoted-printable."""
    if not _is_quoted_printable(text):
        return
    for escape in _QUOTED.finditer(text):
        start, end = escape.span()
        character = _character(escape)
        is_number = text[start + 1 : end + 1].isdigit() and end < len(text)  # As in `port=2025`.
        if character and not is_number and not (character.isascii() and character.isalnum()):
            yield start, end, character


def encoded_words(text: str) -> Iterator[Rewrite]:
    """The `=?utf-8?q?...?=` words of mail headers. A base64 word is one unit, since it cannot be cut."""
    for word in _WORD.finditer(text):
        charset, encoding, payload = word[1], word[2].lower(), word[3]
        if encoding == "q":
            yield word.start(), word.start(3), ""
            yield from _quoted_word(text, *word.span(3), charset)
            yield word.end(3), word.end(), ""
        elif data := _from_base64(payload):
            yield *word.span(), data.decode(charset, "replace")


def load_codecs() -> None:
    """Load the native libraries that `encoded_words` would otherwise load at first need."""
    for charset in ("gbk", "big5", "shift_jis", "euc-kr", "iso-2022-jp"):
        codecs.lookup(charset)


def _is_quoted_printable(text: str) -> bool:
    return "uoted-printable" in text or _SURELY_QUOTED.search(text) is not None


def _character(escape: re.Match[str]) -> str:
    """What the escaped bytes spell, or nothing if they are no character."""
    data = bytes.fromhex(escape[0].replace(escape[0][0], ""))
    return data.decode("latin-1" if escape["latin"] else "utf-8", "ignore")


def _quoted_word(text: str, start: int, end: int, charset: str) -> Iterator[Rewrite]:
    decoder = codecs.getincrementaldecoder(charset)("replace")
    for byte in _WORD_BYTE.finditer(text, start, end):
        try:
            characters = decoder.decode(binascii.a2b_qp(byte[0], header=True))
        except UnicodeError:  # ISO 2022 raises this on an endless escape sequence, whatever `errors` says.
            return
        if characters:
            if characters != text[start : byte.end()]:
                yield start, byte.end(), characters
            start = byte.end()


def _from_base64(payload: str) -> bytes:
    try:
        return binascii.a2b_base64(payload + "=" * (-len(payload) % 4), strict_mode=True)
    except binascii.Error:
        return b""
