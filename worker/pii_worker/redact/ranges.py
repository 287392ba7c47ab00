"""Fitting spans to a text before they are replaced: to JSON's values, around placeholders, to each other."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pii_worker.json_leaves import Leaf, leaves
from pii_worker.redact.placeholders import Shown
from pii_worker.spans import Span, Text


class View(NamedTuple):
    text: str

    def to_original(self, span: Span) -> Span:
        return span


def view_of(text: Text) -> View:
    return View(text.text)


def searchable(value: str) -> str:
    return value


def value_of(text: Text, span: Span) -> str:
    """The value as a vault stores it: as it stood, but decoded in JSON."""
    raw = text.text[span.start : span.end]
    return json.loads(f'"{raw}"') if text.format == "json" and "\\" in raw else raw


def number_starts(text: Text) -> set[int]:
    return (
        {leaf.start for leaf in leaves(text.text) if not leaf.is_string} if text.format == "json" else set()
    )


def fit_to_leaves(text: Text, spans: Sequence[Span]) -> list[Span]:
    """In JSON, clip spans to string values and widen them to whole numbers."""
    if text.format != "json" or not spans:
        return list(spans)
    fitted = [
        span.moved(max(span.start, leaf.start), min(span.end, leaf.end))
        if leaf.is_string
        else span.moved(leaf.start, leaf.end)
        for span, leaf in _overlaps(text.text, spans)
    ]
    return unite(fitted, [])


def within_leaves(text: Text, spans: list[Span]) -> list[Span]:
    """In JSON, keep the recurrences that lie in one value. The decimals of a number are no recurrence."""
    if text.format != "json":
        return spans
    return [
        span if leaf.is_string else span.moved(leaf.start, leaf.end)
        for span, leaf in _overlaps(text.text, spans)
        if leaf.start <= span.start
        and span.end <= leaf.end
        and (leaf.is_string or text.text[leaf.start : span.start] in ("", "-"))
    ]


def _overlaps(document: str, spans: Sequence[Span]) -> Iterator[tuple[Span, Leaf]]:
    values = list(leaves(document))
    ends = [leaf.end for leaf in values]
    for span in spans:
        index = bisect_right(ends, span.start)
        while index < len(values) and values[index].start < span.end:
            yield span, values[index]
            index += 1


def outside(text: Text, spans: list[Span], shown: Sequence[Shown]) -> list[Span]:
    """Cut the placeholders out of `spans`. What is left beside one is kept if it holds a letter or digit."""
    if not shown:
        return spans
    ends = [place.end for place in shown]
    kept: list[Span] = []
    for span in spans:
        index, start = bisect_right(ends, span.start), span.start
        if index == len(shown) or shown[index].start >= span.end:
            kept.append(span)
            continue
        while index < len(shown) and shown[index].start < span.end:
            kept += _remainder(text, span.moved(start, shown[index].start))
            start = shown[index].end
            index += 1
        kept += _remainder(text, span.moved(start, span.end))
    return kept


def _remainder(text: Text, span: Span) -> list[Span]:
    if not any(map(str.isalnum, value_of(text, span))):
        return []
    raw = text.text[span.start : span.end]
    return [span.moved(span.end - len(raw.lstrip()), span.start + len(raw.rstrip()))]


def unite(found: Sequence[Span], recurring: Sequence[Span]) -> list[Span]:
    """Sorted, disjoint spans. A union is labelled as its longest found span, else its longest recurrence."""
    ranked = [((True, span.end - span.start), span) for span in found]
    ranked += [((False, span.end - span.start), span) for span in recurring]
    united: list[Span] = []
    best = (False, 0)
    for rank, span in sorted(ranked, key=lambda pair: pair[1].start):
        if united and span.start < (last := united[-1]).end:
            united[-1] = (span if rank > best else last).moved(last.start, max(last.end, span.end))
            best = max(best, rank)
        else:
            united.append(span)
            best = rank
    return united


def touches_word(text: str, spans: Sequence[Span]) -> bool:
    return any(
        text[span.start - 1 : span.start].isalnum() or text[span.end : span.end + 1].isalnum()
        for span in spans
    )


def blanked(text: Text, spans: Sequence[Span]) -> Text:
    """`text` with stars in place of the spans, so that offsets hold."""
    parts, at = [], 0
    for span in spans:
        parts += text.text[at : span.start], "*" * (span.end - span.start)
        at = span.end
    return Text("".join(parts) + text.text[at:], format=text.format)
