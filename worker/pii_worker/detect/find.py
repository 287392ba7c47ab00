"""The first stage: everything that the policy's own lists, the columns, the rules and the model point at."""

from collections.abc import Iterator, Sequence

from pii_worker.detect import columns, headerless, sampling
from pii_worker.detect.detection import Detection
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.reading import Reader, Request
from pii_worker.detect.views import Viewed
from pii_worker.formats.document import Document
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget
from pii_worker.rules.fields import context_for
from pii_worker.text.spans import Span
from pii_worker.text.view import without_surrogates


def find(
    documents: Sequence[Document], reader: Reader, budget: Budget, monitor: Monitor
) -> Iterator[Detection]:
    """The raw findings in each of `documents`. What is found in one depends on no other."""
    all_viewed = [Viewed(document) for document in documents]
    # Patterns come first, so that a request over their budget is refused before any inference.
    all_forced = [_policy_matches(viewed, reader.policy, budget) for viewed in all_viewed]
    plans = [columns.plan(viewed, reader.policy, monitor) for viewed in all_viewed]
    for plan in plans:
        headerless.find_names(plan, reader, monitor.quiet())
        sampling.settle_long_columns(plan, reader, monitor.quiet())
    all_requests = [[*_passages(plan.viewed), *_cells(plan, reader, monitor)] for plan in plans]
    findings = iter(reader.read([request for requests in all_requests for request in requests], monitor))
    for forced, plan, requests in zip(all_forced, plans, all_requests, strict=True):
        read = [next(findings) for _ in requests]
        yield Detection(
            plan.viewed,
            [*forced, *plan.found, *(candidate for one in read for candidate in one.by_rules)],
            [one.guesses for one in read if one.guesses],
            plan.undecided,
            tokens=sum(one.tokens for one in read),
            sensitivity=max((one.sensitivity for one in read if one.sensitivity is not None), default=None),
        )


def _passages(viewed: Viewed) -> Iterator[Request]:
    return (Request(viewed.part(passage), context_for(passage.keys)) for passage in viewed.document.passages)


def _cells(plan: columns.Plan, reader: Reader, monitor: Monitor) -> Iterator[Request]:
    for (context, by_model), segments in plan.to_read.items():
        monitor.check()
        for segment in segments if by_model else reader.worth_reading(plan.viewed, segments, context):
            yield Request(plan.viewed.part(segment), context, by_model)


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
