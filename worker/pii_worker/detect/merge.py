"""From every detector's spans to one sorted, disjoint list."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

from pii_worker.text.characters import cuts_character
from pii_worker.text.spans import Span

_start = attrgetter("span.start")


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
    groups: dict[int, list[Candidate]] = {}  # By its place in the result, each set that overlaps.
    end = 0
    for candidate in sorted(candidates, key=_start):
        span = candidate.span
        if result and span.start < end:
            groups.setdefault(len(result) - 1, [result[-1]]).append(candidate)
        else:
            result.append(candidate)
        if span.end > end:
            end = span.end
    for index, group in groups.items():
        result[index] = _united(group)
    return result


def _united(group: list[Candidate]) -> Candidate:
    end = max(one.span.end for one in group)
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
