"""Parsed JSON that is walked like a dict, while each value still knows where it stands in the text."""

import json
from collections.abc import Iterator

from pii_worker.formats.json_limits import too_deep
from pii_worker.formats.structures.json_tree import Node, parse


class Value:
    """The `node` of `text`, which is the member or element `key` of `parent`.

    A member that is missing is an empty value, so `event["delta"]["text"].string` never raises.
    """

    # Each event of a stream makes dozens, so they are kept light.
    __slots__ = ("_by_name", "_children", "key", "kind", "node", "parent", "text")

    def __init__(self, text: str, node: Node, parent: "Value | None" = None, key: str | int = "") -> None:
        self.text, self.node, self.parent, self.key = text, node, parent, key
        self.kind = node.kind
        self._children: list[Value] | None = None
        self._by_name: dict[str | int, Value] | None = None

    def __bool__(self) -> bool:
        """Whether it is there, and not null."""
        return self.kind != "literal" or self.source not in ("", "null")

    def __getitem__(self, name: str) -> "Value":
        if self._by_name is None:
            self._by_name = {child.key: child for child in self.children}
        return self._by_name.get(name, _ABSENT)

    @property
    def source(self) -> str:
        """The value as it is written. For a string, that is what stands between the quotes."""
        return self.text[self.node.start : self.node.end]

    @property
    def string(self) -> str:
        """The decoded string, or "" for any other value."""
        return _string(self.source) if self.kind == "string" else ""

    @property
    def children(self) -> "list[Value]":
        """The members or the elements, in order. A key that is given twice is there twice."""
        if self._children is None:
            text = self.text
            self._children = [
                Value(text, child, self, _string(text[child.key.start : child.key.end]) if child.key else at)
                for at, child in enumerate(self.node.children)
            ]
        return self._children

    def lineage(self) -> "Iterator[Value]":
        """This value, its parent, and so on up to the root."""
        value: Value | None = self
        while value is not None:
            yield value
            value = value.parent


_ABSENT = Value("", Node("literal", 0, 0, 0))


def parse_value(text: str, start: int = 0) -> Value | None:
    """The JSON value that begins at `start` of `text`, or None if there is no whole one."""
    parsed = parse(text, start, len(text))
    if parsed.is_too_deep:
        raise too_deep()
    return Value(text, parsed.root) if parsed.root and parsed.is_complete else None


def _string(source: str) -> str:
    return str(json.loads(f'"{source}"')) if "\\" in source else source
