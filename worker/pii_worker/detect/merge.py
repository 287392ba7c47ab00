"""From every detector's spans to one sorted, disjoint list."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from pii_worker.text.characters import cuts_character
from pii_worker.text.spans import Span


class Rank(IntEnum):
    """Whose label wins where spans overlap."""

    REPEAT = 0
    INFERRED = 1
    RULE = 2
    POLICY = 3


class Candidate(NamedTuple):
    """A span that has not been merged with the others yet."""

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
    # A recurrence says nothing of this place, so it does not raise a detector's score.
    alike = (
        one for one in group if one.span.label == span.label and (one.rank != Rank.REPEAT or one.rank == rank)
    )
    score = max(one.span.score for one in alike)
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
