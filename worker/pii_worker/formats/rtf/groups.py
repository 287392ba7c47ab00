"""Cutting RTF into its texts. Each remembers where its pieces stand, so that they can be replaced there."""

import codecs
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats.sizes import TooLargeError
from pii_worker.formats.zip_members import DAMAGED

MAX_DEPTH = 200
MAX_TOKENS = 5_000_000

_TOKEN = re.compile(
    r"(?s)(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)"
    r"|\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\(?P<symbol>.)|[{}]"
)
_BYTE = re.compile(r"(?s)\\'(..)|\\(.)|[\r\n]")
_ONE_CHARACTER = re.compile(r"(?s)[\r\n]*+(?:\\'..|\\.|.)")
_BREAKS = dict.fromkeys(["par", "line", "sect", "page", "row", "nestrow", "\n", "\r"], "\n")
_BREAKS |= dict.fromkeys(["tab", "cell", "nestcell"], "\t") | {"deleted": " ", "revised": " "}
_CHARACTERS = {"~": " ", "_": "-", "-": "", "emdash": "—", "endash": "–", "lquote": "‘", "rquote": "’"}
_CHARACTERS |= {"ldblquote": "“", "rdblquote": "”", "bullet": "•", "emspace": " ", "enspace": " "}
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256}
_CODE_PAGES |= {186: 1257, 204: 1251, 222: 874, 238: 1250}
# Any group that begins with `\*` holds a text of its own too.
_OWN_TEXT = re.compile(
    "(?:head|foot)er[lrf]?|footnote|fonttbl|colortbl|stylesheet|pict|object|nonshppict|shptxt|listtext|pntext"
    "|author|operator|manager|company|title|subject|keywords|comment|doccomm|category|hlinkbase|sn|sv|fldinst"
    "|propname|staticval|xe|tc"
)


class Piece(NamedTuple):
    """`text`, written at `start:end` of the file. A break, which is never replaced, has no length there."""

    text: str
    start: int
    end: int
    word: str = ""


@dataclass
class Story:
    """The text of the group at `start:end`, which the control word `name` opens. `words` are all in it."""

    name: str
    start: int
    end: int = 0
    pieces: list[Piece] = field(default_factory=list)
    words: set[str] = field(default_factory=set)


@dataclass
class _Group:
    story: Story
    start: int
    codec: str = ""
    fallback: int = 1
    is_starred: bool = False
    is_new: bool = True


def read_stories(source: str) -> list[Story]:
    """The body of `source`, which is the file as Latin-1, and then each group with a text of its own."""
    return _Reader(source).read()


class _Reader:
    def __init__(self, source: str) -> None:
        self._source, self._at = source, 0
        self._stories = [Story("body", 0, len(source))]
        self._groups = [_Group(self._stories[0], 0)]
        self._usual_codec, self._font = "cp1252", 0
        self._codecs: dict[int, str] = {}

    def read(self) -> list[Story]:
        for _ in range(MAX_TOKENS):
            token = _TOKEN.match(self._source, self._at)
            if token is None:
                break
            self._at, group = token.end(), self._groups[-1]
            if token["text"]:
                self._add_text(group, token)
            elif token[0] == "{":
                if len(self._groups) > MAX_DEPTH:
                    raise TooLargeError(f"has groups nested more than {MAX_DEPTH} deep")
                self._groups.append(replace(group, start=token.start(), is_starred=False, is_new=True))
            elif token[0] == "}" and len(self._groups) > 1:
                if self._groups.pop().story is not self._groups[-1].story:
                    group.story.end = self._at
            elif token["symbol"] == "*":
                group.is_starred = True
            elif token[0] != "}":
                self._obey(group, token)
        else:
            raise TooLargeError(f"has more than {MAX_TOKENS:,} control words and runs of text")
        if len(self._groups) > 1 or self._at < len(self._source):
            raise InputError(DAMAGED.format("it is cut short"))
        return self._stories

    def _add_text(self, group: _Group, token: re.Match[str]) -> None:
        written = _BYTE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2] or "", token[0])
        if written.strip("\0"):
            text = written.encode("latin-1").decode(group.codec or self._usual_codec, "replace")
            start = token.end() - len(token[0].lstrip("\r\n"))
            group.story.pieces.append(Piece(text, start, start + len(token[0].strip("\r\n"))))
            group.is_new = False

    def _obey(self, group: _Group, token: re.Match[str]) -> None:
        word, number = token["word"] or token["symbol"], int(token["number"] or 0)
        if group.is_new and len(self._groups) > 2 and (group.is_starred or _OWN_TEXT.fullmatch(word)):
            group.story = Story(word, group.start)
            self._stories.append(group.story)
        group.is_new = False
        group.story.words.add(word)
        if word == "u":
            # What follows is the same character for older programs.
            for _ in range(min(group.fallback, 9)):
                other = _ONE_CHARACTER.match(self._source, self._at)
                if other and not re.fullmatch(r"[\r\n]*(?:[{}]|\\[a-zA-Z])", other[0]):
                    self._at = other.end()
            group.story.pieces.append(Piece(chr(number % 0x10000), token.start(), self._at))
        elif word in _BREAKS:
            group.story.pieces.append(Piece(_BREAKS[word], token.start(), token.start(), word))
        elif word in _CHARACTERS:
            group.story.pieces.append(Piece(_CHARACTERS[word], *token.span()))
        elif word == "intbl":
            group.story.pieces.append(Piece("", token.start(), token.start(), word))
        elif word == "bin":
            self._at += max(0, number)
        else:
            self._set(group, word, number)

    def _set(self, group: _Group, word: str, number: int) -> None:
        if word == "uc":
            group.fallback = number
        elif word == "ansicpg":
            self._usual_codec = _codec(number) or self._usual_codec
        elif word == "mac":
            self._usual_codec = "mac_roman"
        elif word == "f":
            self._font, group.codec = number, self._codecs.get(number, "")
        elif word == "fcharset":
            self._codecs[self._font] = _codec(_CODE_PAGES.get(number, 0))


def _codec(code_page: int) -> str:
    try:
        return codecs.lookup(f"cp{code_page}").name
    except LookupError:
        return ""
