"""From documents to their spans.

    segments -> view -> rules and model -> columns -> policy -> repeats -> spans

Every step here works in the document's offsets. What is found in one document depends on no other, though the
model reads them in shared batches.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pii_worker.detect.columns import Columns, could_name_a_person
from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.detect.reading import Findings, Reader, Request
from pii_worker.detect.repeats import REPEATED_KINDS, KnownValues, is_distinctive
from pii_worker.detect.views import Part, Viewed
from pii_worker.formats.document import Document, Segment
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget
from pii_worker.rules.fields import context_for
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import without_surrogates

_PERSON = "private_person"
# The kind and score of a name that an email address spells out.
_OWNER = Span(0, 0, _PERSON, 0.85, "repeat")
_LEAST_CONFIRMED = 0.4


class Ranges:
    """Some `ranges` of a document, which may overlap."""

    def __init__(self, ranges: Iterable[Range] = ()) -> None:
        self._ranges = ordered = sorted(ranges)
        self._starts = [start for start, _ in ordered]
        self._reach = [0, *accumulate((end for _, end in ordered), max)]

    def covers(self, span: Span | Segment) -> bool:
        """Whether `span` lies inside one of the ranges."""
        return span.end <= self._reach[bisect_right(self._starts, span.start)]

    def moved(self, move: Callable[[int], int]) -> "Ranges":
        """The same ranges with `move` applied to each edge."""
        return Ranges((move(start), move(end)) for start, end in self._ranges)


class Detection(NamedTuple):
    """What was found in a document.

    Attributes:
        spans: Sorted and disjoint, and within its segments.
        allowed: What the policy allows. The name in an allowed address is allowed with it.
    """

    viewed: Viewed
    spans: Sequence[Span]
    allowed: Ranges = Ranges()
    tokens: int = 0
    sensitivity: float | None = None

    @property
    def document(self) -> Document:
        return self.viewed.document


def detect(documents: Sequence[Document], reader: Reader, monitor: Monitor) -> list[Detection]:
    """Find the values in each of `documents` with `reader`'s detectors and policy."""
    policy = reader.policy
    budget = Budget(sum(len(document.text) for document in documents), monitor)
    all_viewed = [Viewed(document) for document in documents]
    # Patterns come first, so that a request over their budget is refused before any inference.
    all_forced = [_policy_matches(viewed, policy, budget) for viewed in all_viewed]
    all_columns = [Columns(viewed, reader, monitor.quiet()) for viewed in all_viewed]
    plans = [
        [*_passages(viewed), *columns.to_read]
        for viewed, columns in zip(all_viewed, all_columns, strict=True)
    ]
    views = {part.decoded.text: part.view for plan in plans for part, _ in plan}
    findings = iter(reader.read([request for plan in plans for _, request in plan], monitor, views))
    detections = []
    for viewed, forced, columns, plan in zip(all_viewed, all_forced, all_columns, plans, strict=True):
        monitor.check()
        read = [(part, next(findings)) for part, _ in plan]
        detections.append(_conclude(viewed, forced, columns, read, policy, budget))
    return detections


def _policy_matches(viewed: Viewed, policy: CompiledPolicy, budget: Budget) -> list[Candidate]:
    if not policy.has_searches:
        return []
    matches_left = budget.matches_left
    in_views: list[Span] = []
    for part in viewed.parts:
        found = policy.search(part.view.text, budget)
        budget.matches_left -= len(found)
        in_views += (span.moved(*part.to_document(span.start, span.end)) for span in found)
    # A pattern may have been written for the text as it stands. A match in both forms counts once.
    text = viewed.document.text
    budget.matches_left = matches_left
    is_same = len(viewed.parts) == 1 and viewed.parts[0].view.text == text
    as_written = [] if is_same else policy.search(without_surrogates(text), budget)
    budget.matches_left -= max(len(in_views), len(as_written))
    return [Candidate(span, Rank.POLICY) for span in (*in_views, *as_written)]


def _passages(viewed: Viewed) -> Iterator[tuple[Part, Request]]:
    for passage in viewed.document.passages:
        part = viewed.part(passage)
        yield part, Request(part.decoded.text, context_for(passage.keys))


def _conclude(
    viewed: Viewed,
    forced: list[Candidate],
    columns: Columns,
    read: Sequence[tuple[Part, Findings]],
    policy: CompiledPolicy,
    budget: Budget,
) -> Detection:
    seen = [*forced, *columns.found, *(one for part, findings in read for one in findings.in_document(part))]
    found = list(
        _in_segments(viewed, (one for one in seen if one.rank == Rank.POLICY or policy.is_wanted(one.span)))
    )
    found += list(columns.vote(found))
    allowed = (
        _allowed(viewed, [*seen, *found, *merge(found)], policy, budget) if policy.has_allowed else Ranges()
    )
    found = [one for one in found if one.rank == Rank.POLICY or not allowed.covers(one.span)]
    repeats = list(_repeats(viewed, found, policy))
    if confirmed := [
        one for one in _in_segments(viewed, _confirmed(seen, repeats)) if not allowed.covers(one.span)
    ]:
        found += confirmed
        repeats = list(_repeats(viewed, found, policy))
    found += [Candidate(span, Rank.INFERRED) for span in repeats if not allowed.covers(span)]
    sensitivities = [findings.sensitivity for _, findings in read if findings.sensitivity is not None]
    return Detection(
        viewed,
        tuple(candidate.span for candidate in viewed.placed(found)),
        allowed,
        sum(findings.tokens for _, findings in read),
        max(sensitivities, default=None),
    )


def _in_segments(viewed: Viewed, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Programs depend on keys, so the model's word is not taken for one that looks like an identifier."""
    for segment, candidate in viewed.by_segment(candidates):
        is_guess = candidate.rank == Rank.INFERRED and segment.role != "value"
        if not is_guess or could_name_a_person(viewed.part(segment).view.text):
            yield candidate


def _allowed(viewed: Viewed, seen: Sequence[Candidate], policy: CompiledPolicy, budget: Budget) -> Ranges:
    places = {(span.start, span.end) for span, _ in seen}
    matched = [place for place in places if policy.allows(viewed.value(*place), budget)]
    return Ranges([*viewed.search(policy.allow), *matched])


def _confirmed(seen: Sequence[Candidate], repeats: Sequence[Span]) -> Iterator[Candidate]:
    """The names that scored too low, but hold a known one. Else "SMITH, JO" would lose only its surname."""
    known = sorted((span for span in repeats if span.label == _PERSON), key=lambda span: span.start)
    for span, rank in seen if known else ():
        if span.label == _PERSON and span.score >= _LEAST_CONFIRMED:
            at = bisect_left(known, span.start, key=lambda one: one.start)
            if at < len(known) and known[at].end <= span.end and span.score < known[at].score:
                yield Candidate(known[at].moved(span.start, span.end), rank)


def _repeats(viewed: Viewed, found: list[Candidate], policy: CompiledPolicy) -> Iterator[Span]:
    """The other places of the names and secrets in `found`, and of the names that its emails spell out."""
    merged = merge(found)
    # A rule's edges are exact, so its value is sought too where a model's span made it longer.
    sources = [span for span, _ in merged] + [span for span, rank in found if rank != Rank.INFERRED]
    best: dict[str, Span] = {}
    for span in sorted(
        (span for span in sources if span.label in REPEATED_KINDS), key=lambda span: -span.score
    ):
        best.setdefault(viewed.value(span.start, span.end), span)
    known = KnownValues()
    for value, span in best.items():
        if is_distinctive(value, span.label):
            known.add(value, span.label, span.score)
    if policy.uses_rules and policy.is_wanted(_OWNER):
        for span in (span for span, _ in merged if span.label == "email"):
            known.add_owner(viewed.value(span.start, span.end), _OWNER.score)
    covered = Ranges((span.start, span.end) for span, _ in merged)
    return (span for span in known.find(viewed) if not covered.covers(span))
