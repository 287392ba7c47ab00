"""Cutting JSON and JSON Lines into documents of bounded size. What is not JSON is passed on as plain text.

A long document is cut between tokens. Each part is made whole again by the brackets and keys that
lead to it, so the keys still serve as context.
"""

import re
from collections.abc import Callable, Generator, Iterator

from pii_worker.errors import InputError
from pii_worker.files.pieces import EVERYTHING, WINDOW, Buffer, Piece
from pii_worker.formats.json_leaves import check_document

STRING_BODY = re.compile(r'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')

_SPACE = re.compile(r"[ \t\r\n]*+")
_LINE = re.compile(r"[^\r\n]*+[\r\n]?")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_OPENING = re.compile(r"[ \t]*+[\[{]")
_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]++)?+"
_TOKEN = re.compile(
    rf'{_SPACE.pattern}([][{{}}:,]|"{STRING_BODY.pattern}"'
    rf"|(?:{_NUMBER}|true|false|null|NaN|-?Infinity)(?=[]}} \t\r\n,]))"
)
_CUT_SHORT = re.compile(
    rf'{_SPACE.pattern}(?:(?P<quote>"){STRING_BODY.pattern}(?:\\(?:u[0-9a-fA-F]{{0,3}})?)?|[\w.+-]*+)\Z'
)
_LONGEST_ESCAPE = len(r"\u0000")
_LONGEST_KEY = 200


class _Grammar:
    """Which token may come next, and how to open and close a document around this point."""

    def __init__(self) -> None:
        self.path: list[str] = []  # `[`, or `{"key":`, for each open container.
        self.expects = "value"
        self.may_close = False

    def accept(self, token: str) -> bool:
        first, expects, path = token[0], self.expects, self.path
        if first in "]}":
            if not self.may_close or path[-1][0] != ("[" if first == "]" else "{"):
                return False
            path.pop()
            expects = ","
        elif first in ",:":
            if expects != first:
                return False
            expects = "key" if first == "," and path[-1] != "[" else "value"
        elif expects == "key" and first == '"':
            path[-1] = "{" + (token if len(token) <= _LONGEST_KEY else '""') + ":"
            expects = ":"
        elif expects != "value":
            return False
        elif first in "[{":
            path.append(first)
            expects = "key" if first == "{" else "value"
        else:
            expects = ","
        self.expects, self.may_close = expects, expects == "," or first in "[{"
        return True

    def opening(self) -> str:
        """A text that leaves a parser where this one is. Only for a point that `may_close`."""
        return "".join(self.path) + ("null" if self.expects == "," else "")

    def closing(self) -> str:
        return "".join("]" if step == "[" else "}" for step in reversed(self.path))


def opens_json(text: str) -> bool:
    """Whether `text` starts with an object or array, which is sound as far as `text` goes."""
    if not text.lstrip(" \t\r\n").startswith(("{", "[")):
        return False
    grammar, at = _Grammar(), 0
    while (token := _TOKEN.match(text, at)) and grammar.accept(token[1]):
        at = token.end()
        if not grammar.path:
            # `[1] Smith, 2020` is a footnote.
            return text[at:].lstrip(" \t")[:1] in ("", "\r", "\n", "{", "[")
    return token is None and _CUT_SHORT.match(text, at) is not None


def json_pieces(buffer: Buffer, on_invalid: Callable[[], None]) -> Iterator[Piece]:
    in_text = False
    while buffer or not buffer.ended:
        line = buffer.text[buffer.at : buffer.at + buffer.measure(_LINE)]
        if not (line.endswith(("\r", "\n")) or buffer.ended or len(line) >= WINDOW):
            yield from buffer.fill()
            continue
        if not line.strip(" \t\r\n"):
            yield Piece(buffer.take(len(line)), "plain" if in_text else "markup", more=in_text)
            continue
        whole = len(line) < WINDOW and _is_document(line)
        if not whole and not opens_json(line[: _LONGEST_KEY * 20]):
            # Lines of text, such as a stack trace between log records, are read together.
            on_invalid()
            in_text = len(line) < WINDOW
            if in_text:
                yield Piece(buffer.take(len(line)), "plain", more=True)
            else:
                yield from buffer.run(_REST_OF_LINE, Piece("", "plain"))
            continue
        if in_text:
            in_text = False
            yield Piece("", "plain")
        if whole:
            yield Piece(buffer.take(len(line)), "json")
        elif not (yield from _documents(buffer)):
            on_invalid()
            # An indented document has no line at which to pick up again.
            rest = EVERYTHING if line.strip() in ("{", "[", "[{") else _REST_OF_LINE
            yield from buffer.run(rest, Piece("", "plain"))
    if in_text:
        yield Piece("", "plain")


def _is_document(line: str) -> bool:
    try:
        check_document(line)
    except InputError:
        return False
    return True


def _documents(buffer: Buffer) -> Generator[Piece, None, bool]:
    """Read the documents of one line: some log shippers write them back to back."""
    while (yield from _document(buffer)):
        if not buffer.measure(_OPENING):
            return True
    return False


def _document(buffer: Buffer) -> Generator[Piece, None, bool]:
    """Read one object or array. At a fault, stop after the last sound value and return False."""
    grammar, before = _Grammar(), ""
    scanned = sound = 0
    while True:
        token = _TOKEN.match(buffer.text, buffer.at + scanned)
        if token is not None and grammar.accept(token[1]):
            scanned = token.end() - buffer.at
            if not grammar.may_close:
                continue
            sound = scanned
            if not grammar.path:
                yield Piece(buffer.take(sound), "json", before=before)
                return True
            # A record is kept together if it can be: one field may say what the next one holds.
            if sound >= (WINDOW // 2 if token[1] in "]}" else WINDOW):
                yield Piece(buffer.take(sound), "json", before=before, after=grammar.closing())
                before, scanned, sound = grammar.opening(), 0, 0
            continue
        unfinished = None if token else _CUT_SHORT.match(buffer.text, buffer.at + scanned)
        if unfinished and not buffer.ended and len(buffer) - scanned < WINDOW:
            yield from buffer.fill()
            continue
        if not (unfinished and unfinished["quote"] and grammar.expects == "value"):
            if sound:
                yield Piece(buffer.take(sound), "json", before=before, after=grammar.closing())
            return False
        after = '"' + grammar.closing()
        yield Piece(buffer.take(unfinished.end("quote") - buffer.at), "json", before=before, after=after)
        before = "".join(grammar.path) + '"'
        yield from buffer.run(STRING_BODY, Piece("", "string", before=before, after=after), _LONGEST_ESCAPE)
        if not buffer.text.startswith('"', buffer.at):
            return False
        grammar.accept('""')
        scanned = sound = 1
