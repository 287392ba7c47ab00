"""Parsing JSON into nodes that know their places. The `json` module gives values, but not where they stood.

The parser stops at the first fault, and keeps what was sound before it. It can also read Python's `repr` of a
dict, which people paste as often as JSON.
"""

import re
from typing import Literal

import msgspec

from pii_worker.limits import MAX_NESTING

_STRING_BODY = re.compile(r'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')

_CUT = r"(?:\\(?:u[0-9a-fA-F]{0,3})?)?\Z"
_STRING = rf'"(?P<string>{_STRING_BODY.pattern})(?:"|{_CUT})'
_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]++)?+"
_OTHERS = (
    rf"(?P<mark>[][{{}}:,])|(?:(?P<number>{_NUMBER})"
    r"|(?P<literal>true|false|null|NaN|-?Infinity%s))(?=[]} \t\r\n,]|\Z)"
)
# The commonest run of tokens, as one: a key, a string or a number, and a comma.
_MEMBER = re.compile(
    rf'[ \t\r\n]*+"({_STRING_BODY.pattern})": ?'
    rf'(?:"(?P<string>{_STRING_BODY.pattern})"|(?P<number>{_NUMBER})),'
)
_TOKEN = re.compile(rf"[ \t\r\n]*+(?:{_STRING}|{_OTHERS % ''})")
_PYTHON_TOKEN = re.compile(
    rf"[ \t\r\n]*+(?:{_STRING}|'(?P<python>(?:[^'\\\n]++|\\.)*+)(?:'|{_CUT})|{_OTHERS % '|True|False|None'})"
)

Kind = Literal["object", "array", "string", "number", "literal"]

_KINDS: dict[str, Kind] = {"{": "object", "[": "array", "number": "number", "literal": "literal"}


class Node(msgspec.Struct, gc=False):  # A tree has no cycles.
    """A value. A string's range leaves its quotes out; `begin` is where it, or its key, begins."""

    kind: Kind
    start: int
    end: int
    begin: int
    key: "Node | None" = None
    children: "list[Node]" = msgspec.field(default_factory=list)


class Parse(msgspec.Struct):
    """`root` is sound up to `sound_until`. The parser stopped at `stopped`, inside the containers `path`."""

    root: Node | None
    sound_until: int
    stopped: int
    is_complete: bool = False
    is_too_deep: bool = False
    path: list[Node] = msgspec.field(default_factory=list)


def parse(text: str, start: int, end: int, *, python: bool = False) -> Parse:
    """Read one value from `text[start:end]`. With `python`, single quotes and `None` are allowed too."""
    pattern = _PYTHON_TOKEN if python else _TOKEN
    result = Parse(None, start, start)
    path = result.path
    key: Node | None = None
    expects = "value"
    while not result.is_complete and (token := pattern.match(text, result.stopped, end)):
        mark = token["mark"]
        if mark in ("]", "}"):
            if not path or key or (path[-1].kind == "array") != (mark == "]"):
                break
            path.pop().end = result.sound_until = token.end()
            expects = ","
        elif mark in (",", ":"):
            if mark != expects:
                break
            expects = "key" if mark == "," and path[-1].kind == "object" else "value"
        else:
            node = _node(token)
            if expects == "key" and node.kind == "string":
                key, expects = node, ":"
            elif expects != "value":
                break
            elif mark and len(path) == MAX_NESTING:
                result.is_too_deep = True
                break
            else:
                if key:
                    node.key, node.begin, key = key, key.begin, None
                if path:
                    path[-1].children.append(node)
                result.root = result.root or node
                if mark:
                    path.append(node)
                    expects = "key" if mark == "{" else "value"
                else:
                    result.sound_until, expects = token.end(), ","
        result.stopped = token.end()
        if expects == "key":
            _read_members(text, end, result)
        result.is_complete = not path
    _close(path, result.sound_until)
    return result


def _read_members(text: str, end: int, result: Parse) -> None:
    at, members = result.stopped, result.path[-1].children
    while member := _MEMBER.match(text, at, end):
        first, last = member.span(1)
        kind: Kind = "string" if member.lastindex == 2 else "number"
        start, stop = member.span(kind)
        members.append(Node(kind, start, stop, first - 1, Node("string", first, last, first - 1)))
        at = member.end()
    if at > result.stopped:
        result.stopped, result.sound_until = at, at - 1


def _node(token: re.Match[str]) -> Node:
    name = token.lastgroup or ""
    start, end = token.span(name)
    if name in ("string", "python"):
        return Node("string", start, end, start - 1)
    return Node(_KINDS[token["mark"] or name], start, end, start)


def _close(path: list[Node], sound_until: int) -> None:
    """End the containers that were left open, and drop those that begin after the last sound value."""
    for node in path:
        node.end = sound_until
        if (
            node.children
            and node.children[-1].start >= sound_until
            and node.children[-1].kind in ("object", "array")
        ):
            node.children.pop()
