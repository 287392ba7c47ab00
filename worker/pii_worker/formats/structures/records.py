"""JSON values as segments, each under the keys that lead to it.

Three things name a value besides its own key: a neighbour (`{"name": "PIN", "value": 1234}`), a list of
column names beside a list of rows, as pandas writes, and a header row in a list of rows.

A value is read as running text too, since the fields of a record explain each other. A long list of records
is not: it is a table, and reading it by columns spares the model its keys and brackets.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from pii_worker.formats import structures
from pii_worker.formats.document import Segment
from pii_worker.formats.grid import header_score, is_data
from pii_worker.formats.structures import LONG_TABLE, Structure, between, made
from pii_worker.formats.structures.json_tree import Node, Parse, parse
from pii_worker.formats.syntax import JSON_NUMBER, JSON_STRING, Syntax, decoded
from pii_worker.vocabulary import field_names

# Not `table["key"]`, which is an index, nor a Python module's exports, which one by one look like people.
_START = re.compile(r"""\{\s*+["']|(?<![\w)\]])\[(?<!__all__ = \[)(?<!__all__ \+= \[)\s*+["'{\[]""")
_KEY_BEFORE = re.compile(r'"([\w .-]+)": ?\Z')
_KEY_REACH = 100
_COLUMN_LISTS = {"columns", "cols", "fields", "header", "headers", "columnnames", "column_names", "schema"}
_WHOLE_ESCAPES = re.compile(r"(?:[^\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+")
_NOTHING_MORE = re.compile(r"\s*+\Z")
_ATOMS = ("number", "literal")
_MOST_KEYS = 6


class Writing(NamedTuple):
    """How the strings and the numbers of a JSON value are written."""

    string: Syntax = JSON_STRING
    number: Syntax = JSON_NUMBER


_IN_PLAIN_TEXT = Writing(JSON_STRING.in_plain_text(), JSON_NUMBER.in_plain_text())


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The objects and arrays in `text[start:end]`, which may be prose, a log or code."""
    while opening := _START.search(text, start, end):
        parsed = parse(text, opening.start(), end, python=True)
        # Part of a file, as an agent reads it, may begin after the brace of the object that this is in.
        key = _KEY_BEFORE.search(text, max(start, opening.start() - _KEY_REACH), opening.start())
        if parsed.root and key:
            parsed.root.key, parsed.root.begin = Node("string", *key.span(1), key.start()), key.start()
        start = max(parsed.sound_until, opening.start() + 1)
        is_named = key is not None and field_names.is_personal(key[1])
        if parsed.root and (is_named or len(parsed.root.children) > 2 or _has_keys(parsed.root)):
            found = structure(text, parsed, _IN_PLAIN_TEXT)
            has_table = [passage[:2] for passage in found.passages] != [(found.start, found.end)]
            yield found._replace(is_certain=has_table)
        else:
            start = max(start, parsed.stopped)


def _has_keys(node: Node) -> bool:
    return any(child.key or child.children for child in node.children)


def structure(text: str, parsed: Parse, writing: Writing) -> Structure:
    """The structure for a `parsed` value, whose strings and numbers are written as `writing` says."""
    root = parsed.root
    assert root is not None
    walk = _Walk(text, writing)
    if key := root.key:
        walk.fields.append((key.start, key.end, (writing.string,), (), None, "key"))
    walk.value(root, (text[key.start : key.end],) if key else (), 0, None)
    segments, walk.fields = list(made(Segment, walk.fields)), []
    start, end = root.begin, parsed.sound_until
    passages = [Segment(*rest, (writing.string,)) for rest in between(start, end, _tables(root))]
    resume, open_from = partial(walk.resume, root), _open_from(text, parsed)
    return Structure(start, end, segments, resume, passages=passages, open_from=open_from, is_table=False)


def _open_from(text: str, parsed: Parse) -> int | None:
    """A later member of an object may name an earlier one. A long list, though, can pass item by item."""
    if not parsed.path or not _NOTHING_MORE.match(text, parsed.stopped):
        return None
    unfinished = (node for node in parsed.path if node.kind == "object" or len(node.children) <= LONG_TABLE)
    return next((node.start for node in unfinished), None)


def _tables(node: Node) -> Iterator[tuple[int, int]]:
    if node.kind == "array" and len(node.children) > LONG_TABLE:
        yield node.start, node.end
    else:
        for child in node.children:
            yield from _tables(child) if child.children else ()


@lru_cache(maxsize=8)
def _telling_members(names: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """Which members may name a neighbour, and which may list columns. Records repeat their `names`."""
    naming = [index for index, name in enumerate(names) if field_names.is_naming(name)]
    return naming, [index for index, name in enumerate(names) if name.lower() in _COLUMN_LISTS]


@lru_cache(maxsize=8)
def _paths(keys: tuple[str, ...], names: tuple[str, ...], neighbour: str) -> list[tuple[str, ...]]:
    def path(name: str) -> tuple[str, ...]:
        if name.isdigit() and len(name) < 8:  # A row's number.
            return keys
        return (*keys, neighbour, name) if neighbour and field_names.says_nothing(name) else (*keys, name)

    return [path(name)[-_MOST_KEYS:] for name in names]


class _Header(NamedTuple):
    names: list[str]
    node: Node


class _Walk:
    def __init__(self, text: str, writing: Writing) -> None:
        self.fields: list[tuple[object, ...]] = []  # Of each segment.
        self._text = text
        self._layers = {"string": (writing.string,), "number": (writing.number,)}
        self._namers: dict[int, list[Node]] = {}  # By a container's start, the children that name the others.
        self._rows: set[int] = set()  # The starts of the lists whose items are named by their places.

    def value(self, node: Node, keys: tuple[str, ...], depth: int, header: _Header | None) -> None:
        if node.kind == "object":
            self._object(node, keys, depth)
        elif node.kind == "array":
            self._array(node, keys, depth, header)
        elif node.kind != "literal" and node.start < node.end:
            column = (depth, keys[-1:])  # The same in every line of JSON Lines.
            self.fields.append((node.start, node.end, self._layers[node.kind], keys, column, "value"))

    def _object(self, node: Node, keys: tuple[str, ...], depth: int) -> None:
        names = tuple([self._string(child.key) for child in node.children if child.key])
        naming, listing = _telling_members(names)
        header = self._column_list([node.children[index] for index in listing]) if listing else None
        namers = [child for index in naming if (child := node.children[index]).kind == "string"]
        namer = (
            max(namers, key=lambda child: field_names.is_personal(self._string(child))) if namers else None
        )
        if header or namer:
            self._namers[node.start] = [child for child in (namer, header and header.node) if child]
        paths = _paths(keys, names, self._string(namer) if namer else "")
        own, in_string = object(), self._layers["string"]
        for child, path in zip(node.children, paths, strict=True):
            assert child.key is not None
            if child.key.start < child.key.end:
                self.fields.append((child.key.start, child.key.end, in_string, keys, own, "key"))
            self.value(child, path, depth + 1, header)

    def _array(self, node: Node, keys: tuple[str, ...], depth: int, header: _Header | None) -> None:
        rows = node.children
        if header is None and rows and (header := self._header_row(rows[0])):
            self._namers[node.start] = [header.node]
        for row in rows:
            if row.kind != "array":
                self.value(row, keys, depth + 1, None)
            elif header and row is not header.node and len(row.children) <= len(header.names):
                self._rows.add(row.start)
                for name, cell in zip(header.names, row.children, strict=False):
                    self.value(cell, (*keys, name), depth + 2, None)
            elif len(row.children) == 2 and field_names.is_personal(name := self._string(row.children[0])):
                self.value(row.children[0], keys, depth + 2, None)
                self.value(row.children[1], (*keys, name), depth + 2, None)
            else:
                self._array(row, keys, depth + 1, None)

    def _string(self, node: Node) -> str:
        if node.kind != "string":
            return ""
        raw = self._text[node.start : node.end][: 6 * field_names.LONGEST_NAME]
        return decoded(raw, (JSON_STRING,)).text if "\\" in raw else raw

    def _column_list(self, members: list[Node]) -> _Header | None:
        for child in members:
            if child.kind == "array" and child.children:
                return _Header([self._column_name(column) for column in child.children], child)
        return None

    def _column_name(self, column: Node) -> str:
        named = (
            child for child in column.children if child.key and field_names.is_naming(self._string(child.key))
        )
        return self._string(next(named, column))

    def _header_row(self, row: Node) -> _Header | None:
        names = [self._string(cell) for cell in row.children] if row.kind == "array" else []
        is_header = header_score(names) > 3 * (len(names) == 2) and not any(map(is_data, names))
        return _Header(names, row) if is_header else None

    def resume(self, node: Node, offset: int) -> tuple[int, str]:
        """Go down to the first value that begins near `offset`, and write out the way there."""
        opening = ""
        while offset > max(node.start, node.begin + structures.RESUME_REACH) and node.kind not in _ATOMS:
            opening += self._text[node.begin : node.start]
            if node.kind == "string":
                whole = _WHOLE_ESCAPES.match(self._text, node.start, min(offset, node.end))
                return whole.end() if whole else offset, opening
            if not node.children or offset < node.children[0].begin:
                return node.start, opening
            index = bisect_right(node.children, offset, key=lambda one: one.begin) - 1
            child = node.children[index]
            opening += self._text[node.start] + "null," * (index if node.start in self._rows else 0)
            namers = [
                one
                for one in self._namers.get(node.start, ())
                if one.end - one.begin <= structures.LONGEST_HEADER
            ]
            for namer in namers:
                if namer.begin < child.begin:
                    opening += self._text[namer.begin : namer.end + (namer.kind == "string")] + ","
            if any(namer is child for namer in namers):
                return child.begin, opening
            node = child
        return node.begin, opening
