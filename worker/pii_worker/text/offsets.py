"""Converting between code points, which the code counts in, and the units that hosts count in."""

from collections.abc import Sequence
from typing import Literal

from pii_worker.text.spans import Span

Unit = Literal["utf8", "utf16", "codepoint"]


def length(text: str, unit: Unit) -> int:
    """A lone surrogate counts as 3 UTF-8 bytes, or 1 UTF-16 unit."""
    if unit == "codepoint" or text.isascii():
        return len(text)
    if unit == "utf8":
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def in_units(text: str, spans: Sequence[Span], unit: Unit) -> Sequence[Span]:
    """Sorted, disjoint `spans`, counted in `unit`."""
    if unit == "codepoint" or text.isascii():
        return spans
    result: list[Span] = []
    index = position = 0
    for span in spans:
        start = position + length(text[index : span.start], unit)
        position = start + length(text[span.start : span.end], unit)
        index = span.end
        result.append(span.moved(start, position))
    return result


def from_utf8(data: bytes, ranges: Sequence[tuple[int, int]]) -> Sequence[tuple[int, int]]:
    """Sorted, disjoint byte `ranges` of `data`, counted in code points."""
    if data.isascii():
        return ranges
    result: list[tuple[int, int]] = []
    index = position = 0
    for first, last in ranges:
        start = position + len(data[index:first].decode())
        position = start + len(data[first:last].decode())
        index = last
        result.append((start, position))
    return result
