"""Plain text, with the tables and records that may stand anywhere in it.

The finders run in order, each on what the earlier ones left. What remains is prose. The other text formats
find their own structures first and leave the rest to this module, so any text may hold a table.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

from pii_worker.formats import guttered
from pii_worker.formats.document import Document, Resume, Segment, nested, plain
from pii_worker.formats.structures import (
    Structure,
    aligned,
    between,
    delimited,
    hl7,
    markup,
    one_column,
    records,
    ruled,
    sql,
)
from pii_worker.formats.syntax import decoded
from pii_worker.text.view import View, without_gutters

Finder = Callable[[str, int, int], Iterable[Structure]]

_LINE_ENDS = ("\n", "\r")
# Each with some strings, of which a text must hold one for the finder to be worth running.
_FINDERS: tuple[tuple[Sequence[str], Finder], ...] = (
    (("VALUE", "value", "Value", "COPY "), sql.find),
    (("<table", "<TABLE"), markup.find),
    (("|",), hl7.find),
    (("|", "│", "┃", "║"), ruled.find),
    (_LINE_ENDS, delimited.find),
    (_LINE_ENDS, aligned.find),
    (("[", "{"), records.find),
    (_LINE_ENDS, one_column.find),
)
_MAY_HOLD_STRUCTURE = re.compile(r"""[\r\n]|\\[nr]|[\[{]\\*["'\[{]|\^\w|<table|VALUES""")
_DEEPEST_NESTING = 2


def read(text: str) -> Document:
    """`text` as prose, with a segment for each cell of each table in it."""
    document = compose(text, [])

    def resume(offset: int) -> tuple[int, str]:
        offset, opening = document.resume(offset)
        return offset, sql.declarations(text) + opening if offset else opening

    return document._replace(resume=resume)


def compose(text: str, found: Sequence[Structure], depth: int = _DEEPEST_NESTING) -> Document:
    """The document for `text`.

    Args:
        text: All of it.
        found: The structures that its format knows of, in order. More are sought between and inside them.
        depth: How many times to look inside a cell for another structure.
    """
    found = _with_more(text, sorted([*found, *_behind_gutters(text, found)], key=lambda one: one.start))
    if not found:
        return plain(text)
    segments = [Segment(start, end) for start, end in _gaps(text, found) if not text[start:end].isspace()]
    certain = [one for one in found if one.is_certain]
    passages = [Segment(start, end) for start, end in _gaps(text, certain) if not text[start:end].isspace()]
    for one in found:
        passages += one.passages if one.is_certain else ()
        for segment in one.segments:
            segments += _opened(text, segment, depth)
    return Document(
        text,
        sorted(segments, key=_start),
        sorted(passages, key=_start),
        notes=tuple(dict.fromkeys(note for one in found for note in one.notes)),
        resume=_resume(text, found),
    )


def _with_more(text: str, found: Sequence[Structure]) -> Sequence[Structure]:
    for signs, finder in _FINDERS:
        if any(sign in text for sign in signs):
            more = [one for start, end in _gaps(text, found) for one in finder(text, start, end)]
            found = sorted([*found, *more], key=lambda one: one.start) if more else found
    return found


def _behind_gutters(text: str, found: Sequence[Structure]) -> Iterator[Structure]:
    for start, end in _gaps(text, found):
        view = without_gutters(View(text[start:end]))
        for one in _with_more(view.text, []) if view.passes else ():
            moved = guttered.in_original(one, view, text, start)
            # A gutter elsewhere in the text is no reason to read this one differently.
            if moved.end - moved.start != one.end - one.start:
                yield moved


def _start(segment: Segment) -> int:
    return segment.start


def _gaps(text: str, found: Sequence[Structure]) -> Iterator[tuple[int, int]]:
    return between(0, len(text), ((one.start, one.end) for one in found))


def _opened(text: str, segment: Segment, depth: int) -> Sequence[Segment]:
    """`segment`, or its parts if it holds a table or a record itself."""
    if (
        not depth
        or segment.role != "value"
        or not _MAY_HOLD_STRUCTURE.search(text, segment.start, segment.end)
    ):
        return [segment]
    view = decoded(text[segment.start : segment.end], segment.layers)
    inner = compose(view.text, [], depth - 1).segments
    return nested(inner, segment, view) if len(inner) > 1 else [segment]


def _resume(text: str, found: Sequence[Structure]) -> Resume:
    def resume(offset: int) -> tuple[int, str]:
        index = bisect_right(found, offset, key=lambda one: one.start) - 1
        # A table that ends at `offset` may go on in the next window.
        return found[index].resume(offset) if index >= 0 and offset <= found[index].end else (offset, "")

    return resume
