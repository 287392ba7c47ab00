"""Fitting spans before they are replaced: around placeholders, and to a window."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from pii_worker.formats.document import Document
from pii_worker.formats.syntax import Layers, stored
from pii_worker.text.spans import Range, Span

_start = attrgetter("start")


def layers_at(document: Document, span: Span) -> Layers:
    """How the text at `span` is written."""
    index = bisect_right(document.segments, span.start, key=_start) - 1
    return document.segments[index].layers if index >= 0 and span.end <= document.segments[index].end else ()


def value_of(document: Document, span: Span) -> str:
    """The value as a vault stores it."""
    return stored(document.text[span.start : span.end], layers_at(document, span))


def within(spans: Sequence[Span], window: Range) -> list[Span]:
    """The `spans` that reach into `window`, less what lies before it."""
    start, end = window
    inside = (span for span in spans if start < span.end and span.start < end and start < end)
    return [span.moved(start, span.end) if span.start < start else span for span in inside]


def outside(document: Document, spans: Sequence[Span], shown: Sequence[Range]) -> list[Span]:
    """Cut the placeholders out of `spans`. What is left beside one is kept if it holds a letter or digit."""
    if not shown:
        return list(spans)
    ends = [end for _, end in shown]
    kept: list[Span] = []
    for span in spans:
        index, start = bisect_right(ends, span.start), span.start
        if index == len(shown) or shown[index][0] >= span.end:
            kept.append(span)
            continue
        while index < len(shown) and shown[index][0] < span.end:
            kept += _remainder(document, span.moved(start, shown[index][0]))
            start = ends[index]
            index += 1
        kept += _remainder(document, span.moved(start, span.end))
    return kept


def _remainder(document: Document, span: Span) -> list[Span]:
    if not any(map(str.isalnum, value_of(document, span))):
        return []
    raw = document.text[span.start : span.end]
    return [span.moved(span.end - len(raw.lstrip()), span.start + len(raw.rstrip()))]


def is_starred(value: str) -> bool:
    """Whether `value` is what the style "mask" leaves."""
    return "*" in value and not any(map(str.isalnum, value))
