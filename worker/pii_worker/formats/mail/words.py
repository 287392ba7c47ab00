"""Character sets and encoded words: the text that a header's bytes stand for, and the way back."""

import codecs
import re
from email.errors import HeaderParseError
from email.header import Header, decode_header

LOST = "\ufffd"
"""Stands for bytes that could not be decoded. They are never written back."""

ENCODED_WORD = r"=\?[^?\s]++\?[bBqQ]\?[^?]*+\?="

# Mail programs name the smaller set and write the larger.
_SUPERSETS = {
    "ascii": "utf-8",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
}
_ENCODED_WORDS = re.compile(rf"{ENCODED_WORD}(?:\s*+{ENCODED_WORD})*+")
_LINE_BREAK = re.compile(r"\r\n|[\r\n]")
_CONTROLS = re.compile(r"[\x00-\x08\n-\x1f\x7f\x85\u2028\u2029]+")


def codec_for(charset: str | None) -> str:
    """Python's name for `charset`. UTF-8 if it is missing or unknown."""
    try:
        name = codecs.lookup((charset or "").partition("*")[0]).name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return "utf-8"
    return _SUPERSETS.get(name, name)


def unfolded(raw: str) -> str:
    """A header's value on one line. The parser's surrogates, for bytes above ASCII, are read as UTF-8."""
    return _LINE_BREAK.sub("", raw).encode(errors="surrogateescape").decode(errors="replace")


def decode_words(text: str) -> str:
    """`text` with its encoded words, such as `=?utf-8?q?Zo=C3=AB?=`, decoded."""
    return _ENCODED_WORDS.sub(_decoded_run, text)


def encode_words(text: str, name: str = "") -> str:
    """`text` as the value of the header `name`: in ASCII, and folded with LF."""
    text = one_line(text)
    return Header(text, "us-ascii" if text.isascii() else "utf-8", header_name=name).encode(" ")


def one_line(text: str) -> str:
    """`text` with no line break, which in a restored value would begin a new header."""
    return _CONTROLS.sub(" ", text).encode(errors="replace").decode()


def _decoded_run(match: re.Match[str]) -> str:
    try:
        words = decode_header(match[0])
    except (HeaderParseError, ValueError):
        return LOST
    return "".join(
        word if isinstance(word, str) else word.decode(codec_for(charset), "replace")
        for word, charset in words
    )
