"""Plain text, with the tables and records that may stand anywhere in it.

The finders run in order, each on what the earlier ones left. What remains is prose. The other text formats
find their own structures first and leave the rest to this module, so any text may hold a table.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter

from pii_worker.formats import guttered, resuming
from pii_worker.formats.document import Document, Segment, nested, plain
from pii_worker.formats.resuming import Inner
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

_start, _end = attrgetter("start"), attrgetter("end")
_LINE_ENDS = ("\n", "\r")
# Each with some strings, of which a text must hold one for the finder to be worth running.
_FINDERS: tuple[tuple[Sequence[str], Finder], ...] = (
    ((',"', ';"', '\t"'), delimited.find_at_start),
    (("VALUE", "value", "Value", "COPY "), sql.find),
    (("<table", "<TABLE"), markup.find),
    (("|",), hl7.find),
    (("|", "│", "┃", "║"), ruled.find),
    (_LINE_ENDS, delimited.find),
    (_LINE_ENDS, aligned.find),
    (("[", "{"), records.find),
    (_LINE_ENDS, one_column.find),
)
# It opens with one class of characters, so that the search skips all others quickly.
_MAY_HOLD_STRUCTURE = re.compile(
    r"""[\r\n\\\[{^<V]
    (?: (?<=[\r\n]) | (?<=\\)[nr] | (?<=[\[{])\\*["'\[{] | (?<=\^)\w | (?<=<)table | (?<=V)ALUES )""",
    re.VERBOSE,
)
_NOTHING_MORE = re.compile(r"[\s;]*+\Z")
_DEEPEST_NESTING = 2


def read(text: str, depth: int = _DEEPEST_NESTING) -> Document:
    """`text` as prose, with a segment for each cell of each table in it. `depth` is as for `compose`."""
    document = compose(text, [], depth)
    return document._replace(resume=partial(sql.resume, text, document.resume))


def compose(text: str, found: Sequence[Structure], depth: int = _DEEPEST_NESTING) -> Document:
    """The document for `text`.

    Args:
        text: All of it.
        found: The structures that its format knows of, in order. More are sought between and inside them.
        depth: How many times to look inside a cell for another structure.
    """
    found = _with_more(
        text, sorted([*found, *_behind_gutters(text, found)], key=lambda one: one.start), 0, len(text)
    )
    if not found:
        return plain(text)._replace(resume=partial(resuming.resume, text, [], []))
    segments = [Segment(start, end) for start, end in _gaps(text, found) if not text[start:end].isspace()]
    certain = [one for one in found if one.is_certain]
    passages = [Segment(start, end) for start, end in _gaps(text, certain) if not text[start:end].isspace()]
    inners: list[Inner] = []
    for one in found:
        passages += one.passages if one.is_certain else ()
        segments += _opened(text, one, depth, inners)
    last = found[-1]
    return Document(
        text,
        sorted(segments, key=_start),
        sorted(passages, key=_start),
        notes=tuple(dict.fromkeys(note for one in found for note in one.notes)),
        resume=partial(resuming.resume, text, found, inners),
        open_from=_open_from(text, last, inners),
        last_table=last.start if last.is_table and _NOTHING_MORE.match(text, last.end) else None,
    )


def _with_more(text: str, found: Sequence[Structure], first: int, last: int) -> Sequence[Structure]:
    for signs, finder in _FINDERS:
        if any(text.find(sign, first, last) >= 0 for sign in signs):
            gaps = between(first, last, ((one.start, one.end) for one in found))
            more = [one for start, end in gaps for one in finder(text, start, end)]
            found = sorted([*found, *more], key=_start) if more else found
    return found


def _behind_gutters(text: str, found: Sequence[Structure]) -> Iterator[Structure]:
    for start, end in _gaps(text, found):
        view = without_gutters(View(text[start:end]))
        for first, last in guttered.stretches(view):
            for one in _with_more(view.text, [], first, last):
                moved = guttered.in_original(one, view, text, start)
                # A gutter nearby is no reason to read this one differently.
                if moved.end - moved.start != one.end - one.start:
                    yield moved


def _gaps(text: str, found: Sequence[Structure]) -> Iterator[tuple[int, int]]:
    return between(0, len(text), ((one.start, one.end) for one in found))


def _opened(text: str, found: Structure, depth: int, inners: list[Inner]) -> list[Segment]:
    """The segments of `found`, with the parts of those that hold a table or a record, which join `inners`."""
    segments: list[Segment] = []
    at, done = found.start, 0
    # One search passes over all the cells that hold nothing.
    while depth and (sign := _MAY_HOLD_STRUCTURE.search(text, at, found.end)):
        index = bisect_right(found.segments, sign.start(), key=_end)
        if index == len(found.segments):
            break
        segment = found.segments[index]
        at = segment.start if sign.start() < segment.start else segment.end
        if sign.start() >= segment.start and segment.role == "value":
            view = decoded(text[segment.start : segment.end], segment.layers)
            inner = read(view.text, depth - 1)
            inners.append(Inner(segment, view, inner))
            if len(inner.segments) > 1:
                segments += (*found.segments[done:index], *nested(inner.segments, segment, view))
                done = index + 1
    return segments + found.segments[done:]


def _open_from(text: str, last: Structure, inners: Sequence[Inner]) -> int | None:
    if last.open_from is None and inners and _NOTHING_MORE.match(text, inners[-1].segment.end):
        inside = inners[-1].document.open_from
        return None if inside is None else inners[-1].in_outer(inside)
    return last.open_from
