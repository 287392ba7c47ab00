"""From every detector's spans to one sorted, disjoint list."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from pii_worker.formats.json_leaves import leaves
from pii_worker.text.characters import cuts_character
from pii_worker.text.spans import Span


class Rank(IntEnum):
    """Whose label wins where spans overlap."""

    INFERRED = 0
    RULE = 1
    POLICY = 2


class Candidate(NamedTuple):
    span: Span
    rank: Rank


def merge(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Unite overlapping spans, under the label of the highest rank and, within it, of the longest."""
    result: list[Candidate] = []
    group: list[Candidate] = []
    end = 0
    for candidate in sorted(candidates, key=lambda one: one.span.start):
        if group and candidate.span.start >= end:
            result.append(_united(group, end))
            group = []
        group.append(candidate)
        end = max(end, candidate.span.end)
    return [*result, _united(group, end)] if group else result


def _united(group: list[Candidate], end: int) -> Candidate:
    if len(group) == 1:
        return group[0]
    span, rank = max(group, key=lambda one: (one.rank, one.span.end - one.span.start, one.span.score))
    score = max(one.span.score for one in group if one.span.label == span.label)
    return Candidate(Span(group[0].span.start, end, span.label, score, span.source), rank)


def whole_characters(text: str, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Sorted spans, grown so that none cuts a combining sequence or an emoji."""
    covered = 0
    for span, rank in candidates:
        # A walk stops where the last one did, or a run of marks would be walked once for each span in it.
        start, end = span.start, max(span.end, covered)
        while start >= covered and cuts_character(text, start):
            start -= 1
        while cuts_character(text, end):
            end += 1
        covered = end
        yield Candidate(span.moved(start, end), rank)


def inside_values(document: str, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Sorted, disjoint spans, cut down to a JSON document's values. A number is taken whole."""
    first = 0
    for leaf in leaves(document):
        while first < len(candidates) and candidates[first].span.end <= leaf.start:
            first += 1
        if first == len(candidates):
            return
        for index in range(first, len(candidates)):
            span, rank = candidates[index]
            if span.start >= leaf.end:
                break
            start, end = max(span.start, leaf.start), min(span.end, leaf.end)
            yield Candidate(span.moved(start, end) if leaf.is_string else span.moved(*leaf[:2]), rank)
