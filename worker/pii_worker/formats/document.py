"""The one interface between formats and the rest: a `Document`, cut into `Segment`s.

A format turns its input into one string, `Document.text`, and marks two kinds of stretch in it:

- **Segments** are the only places where a placeholder may go. Everything between them is syntax, and is
  never changed. A segment knows how it is written (`layers`) and what it stands under (`keys`).
- **Passages** are read as running text. What is found in one is cut down to the segments that it touches.
  A segment that lies in no passage, such as a table's cell, is read on its own, under its keys.

For a text format, `text` is the input itself, so offsets in it are the user's. A binary format joins the
texts that it holds, and gives `build`, which makes the file again from replacements in that string.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from pii_worker.formats.syntax import Layers, Replacement, replaced
from pii_worker.text.view import View

Role = Literal["value", "name", "key"]
"""A `name`, such as a column's header, is rarely personal. A `key` is a name that must stay unique."""

Resume = Callable[[int], tuple[int, str]]
"""Given an offset, a place at or before it, and the text that leaves a reader in the state it has there."""


def _anywhere(offset: int) -> tuple[int, str]:
    return offset, ""


class Segment(NamedTuple):
    """`Document.text[start:end]`.

    Attributes:
        layers: How it is written, outermost syntax first.
        keys: The headers, keys or element names that it stands under, nearest last.
        column: Segments that share one are judged together. None for running text.
        role: Whether it holds data or names it.
    """

    start: int
    end: int
    layers: Layers = ()
    keys: tuple[str, ...] = ()
    column: Hashable | None = None
    role: Role = "value"


class Document(NamedTuple):
    """What a format makes of its input. `segments` are sorted and disjoint, and so are `passages`.

    Attributes:
        notes: Warnings for the user, such as that a table has no header. They quote no content.
        unread: The parts that were passed on without being read, such as pictures.
        places: For a binary format, where each named part (a sheet, a page) begins in `text`.
        resume: Lets a long file be read in windows.
        build: For a binary format, makes the file from sorted, disjoint replacements in `text`.
        open_from: Where a record, a row or a tag begins that `text` ends in the middle of.
        last_table: Where the table begins that `text` ends with, and that more rows may follow.
    """

    text: str
    segments: Sequence[Segment]
    passages: Sequence[Segment]
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    places: tuple[tuple[int, str], ...] = ()
    resume: Resume = _anywhere
    build: Callable[[Sequence[Replacement]], bytes] | None = None
    open_from: int | None = None
    last_table: int | None = None

    def rebuilt(self, replacements: Sequence[Replacement]) -> str | bytes:
        """The input again, with `replacements` made: bytes for a binary format, else text."""
        return self.build(replacements) if self.build else replaced(self.text, replacements)

    def under(self, name: str) -> "Document":
        """This document as the value of a field called `name`."""
        return self._replace(
            segments=[segment._replace(keys=(name, *segment.keys)) for segment in self.segments],
            passages=[passage._replace(keys=(name, *passage.keys)) for passage in self.passages],
        )


def plain(text: str) -> Document:
    """`text` as one passage, with no search for tables in it."""
    whole = [Segment(0, len(text))] if text else []
    return Document(text, whole, whole)


def nested(inner: Iterable[Segment], outer: Segment, view: View) -> list[Segment]:
    """The segments or passages of a document that was read from inside another.

    Args:
        inner: Their offsets count in `view.text`.
        outer: The segment that holds them. They take on its layers and keys.
        view: `decoded(text[outer.start : outer.end], outer.layers)`.
    """
    moved = []
    for segment in inner:
        start, end = view.to_original(segment.start, segment.end)
        layers, keys = outer.layers + segment.layers, outer.keys + segment.keys
        moved.append(Segment(outer.start + start, outer.start + end, layers, keys, *segment[4:]))
    return moved


def joined(
    parts: Sequence[tuple[str, Document]], build: Callable[[list[list[Replacement]]], bytes]
) -> Document:
    """One document for a file that holds several, such as a mail's headers, bodies and attachments.

    Args:
        parts: Each with a name for reports, such as "sheet 2". A name must not quote content.
        build: Makes the file from the replacements of each part, counted from that part's start.
    """
    starts = list(accumulate((len(part.text) + 1 for _, part in parts), initial=0))
    segments: list[Segment] = []
    passages: list[Segment] = []
    places: list[tuple[int, str]] = []
    for start, (name, part) in zip(starts, parts, strict=False):
        segments += shifted(part.segments, start)
        passages += shifted(part.passages, start)
        places += [(start + at, f"{name}, {inner}") for at, inner in part.places] or [(start, name)]

    def build_whole(replacements: Sequence[Replacement]) -> bytes:
        by_part: list[list[Replacement]] = [[] for _ in parts]
        for start, end, new in replacements:
            index = bisect_right(starts, start) - 1
            by_part[index].append((start - starts[index], end - starts[index], new))
        return build(by_part)

    return Document(
        "\n".join(part.text for _, part in parts),
        segments,
        passages,
        notes=tuple(f"{name}: {note}" for name, part in parts for note in part.notes),
        unread=tuple(f"{name}: {what}" for name, part in parts for what in part.unread),
        places=tuple(places),
        build=build_whole,
    )


def shifted(segments: Iterable[Segment], by: int) -> list[Segment]:
    """`segments`, moved `by` characters to the right."""
    return [Segment(segment.start + by, segment.end + by, *segment[2:]) for segment in segments]
