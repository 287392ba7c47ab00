"""Fitting spans before they are replaced: around placeholders, to a window, to each other."""

from bisect import bisect_right
from collections.abc import Sequence

import msgspec

from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.formats.document import Document
from pii_worker.formats.syntax import Layers, stored
from pii_worker.text.markup import rejoined
from pii_worker.text.spans import Range, Span


def layers_at(document: Document, span: Span) -> Layers:
    """How the text at `span` is written."""
    index = bisect_right(document.segments, span.start, key=lambda segment: segment.start) - 1
    return document.segments[index].layers if index >= 0 and span.end <= document.segments[index].end else ()


def value_of(document: Document, span: Span) -> str:
    """The value as a vault stores it."""
    return stored(document.text[span.start : span.end], layers_at(document, span))


def whole_values(document: Document, spans: Sequence[Span]) -> list[tuple[str, str]]:
    """The distinct values of `spans`, each with its kind. Pieces that markup cut apart count as one."""
    return list(
        dict.fromkeys((value_of(document, span), span.label) for span in rejoined(document.text, spans))
    )


def within(spans: Sequence[Span], window: Range) -> list[Span]:
    """The `spans` that reach into `window`, less what lies before it."""
    start, end = window
    return [
        span.moved(max(start, span.start), span.end)
        for span in spans
        if max(start, span.start) < min(end, span.end)
    ]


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


def united(found: list[Span], recurring: Sequence[Span]) -> list[Span]:
    """Both as one sorted, disjoint list. Where they overlap, what was found keeps its label and score."""
    if not recurring:
        return found
    candidates = [Candidate(span, Rank.RULE) for span in found]
    candidates += [Candidate(msgspec.structs.replace(span, score=0.0), Rank.INFERRED) for span in recurring]
    return [
        span if rank == Rank.RULE else msgspec.structs.replace(span, score=1.0)
        for span, rank in merge(candidates)
    ]


def touches_word(text: str, spans: Sequence[Span]) -> bool:
    """Whether a letter or digit stands right beside one of `spans`."""
    return any(
        text[span.start - 1 : span.start].isalnum() or text[span.end : span.end + 1].isalnum()
        for span in spans
    )


def is_starred(value: str) -> bool:
    """Whether `value` is what the style "mask" leaves."""
    return "*" in value and not any(map(str.isalnum, value))
