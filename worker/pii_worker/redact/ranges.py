"""Fitting spans to a text before they are replaced: to JSON's values, around placeholders, to each other."""

import json
from bisect import bisect_right
from collections.abc import Sequence

import msgspec

from pii_worker.detect.merge import Candidate, Rank, merge, whole_characters
from pii_worker.formats.json_leaves import leaves
from pii_worker.text.spans import Span, Text


def value_of(text: Text, span: Span) -> str:
    """The value as a vault stores it: as it stood, but decoded in JSON."""
    raw = text.text[span.start : span.end]
    return json.loads(f'"{raw}"') if text.format == "json" and "\\" in raw else raw


def number_starts(text: Text) -> set[int]:
    return (
        {leaf.start for leaf in leaves(text.text) if not leaf.is_string} if text.format == "json" else set()
    )


def fit_recurrences(text: Text, spans: list[Span]) -> list[Span]:
    """Sorted, disjoint spans that cut no character and, in JSON, lie in its values."""
    if text.format == "json":
        spans = _in_values(text.text, spans)
    candidates = merge(Candidate(span, Rank.INFERRED) for span in spans)
    return [one.span for one in merge(whole_characters(text.text, candidates))]


def _in_values(document: str, spans: list[Span]) -> list[Span]:
    """A number is taken whole, but its decimals are no recurrence."""
    values = list(leaves(document))
    starts = [leaf.start for leaf in values]
    kept = []
    for span in spans:
        index = bisect_right(starts, span.start) - 1
        if index >= 0 and span.end <= (leaf := values[index]).end:
            if leaf.is_string:
                kept.append(span)
            elif document[leaf.start : span.start] in ("", "-"):
                kept.append(span.moved(leaf.start, leaf.end))
    return kept


def outside(text: Text, spans: Sequence[Span], shown: Sequence[tuple[int, int]]) -> list[Span]:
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
            kept += _remainder(text, span.moved(start, shown[index][0]))
            start = ends[index]
            index += 1
        kept += _remainder(text, span.moved(start, span.end))
    return kept


def _remainder(text: Text, span: Span) -> list[Span]:
    if not any(map(str.isalnum, value_of(text, span))):
        return []
    raw = text.text[span.start : span.end]
    return [span.moved(span.end - len(raw.lstrip()), span.start + len(raw.rstrip()))]


def unite(found: Sequence[Span], recurring: Sequence[Span]) -> list[Span]:
    """Both as one sorted, disjoint list. Where they overlap, what was found keeps its label and score."""
    candidates = [Candidate(span, Rank.RULE) for span in found]
    candidates += [Candidate(msgspec.structs.replace(span, score=0.0), Rank.INFERRED) for span in recurring]
    return [
        span if rank == Rank.RULE else msgspec.structs.replace(span, score=1.0)
        for span, rank in merge(candidates)
    ]


def touches_word(text: str, spans: Sequence[Span]) -> bool:
    return any(
        text[span.start - 1 : span.start].isalnum() or text[span.end : span.end + 1].isalnum()
        for span in spans
    )


def blanked(text: Text, spans: Sequence[Span]) -> Text:
    """`text` with stars in place of the spans, so that offsets hold."""
    parts: list[str] = []
    at = 0
    for span in spans:
        parts += text.text[at : span.start], "*" * (span.end - span.start)
        at = span.end
    return Text("".join(parts) + text.text[at:], format=text.format)
