"""text -> view -> model spans + rule spans -> policy -> merge -> spans."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pii_worker import rules
from pii_worker.detect.merge import Candidate, Rank, inside_values, merge, whole_characters
from pii_worker.detect.repeats import repeats
from pii_worker.model.reader import Model, Reading
from pii_worker.policy.compiled import Selection
from pii_worker.policy.patterns import Budget
from pii_worker.text.spans import Span, Text
from pii_worker.text.view import View, bare_view, make_view, without_surrogates
from pii_worker.watch import Watch

_UNREAD = Reading([], 0, None)


class Detection(NamedTuple):
    spans: tuple[Span, ...]
    sensitivity: float | None
    tokens: int


def detect(texts: Sequence[Text], selection: Selection, model: Model | None, watch: Watch) -> list[Detection]:
    """Until `_finished`, all spans are in the coordinates of their text's view."""
    views: list[View] = []
    matched: list[list[Candidate]] = []
    budget = Budget(sum(len(text.text) for text in texts), watch)
    # Patterns come first, so that a request over their budget is refused before any inference.
    for text in texts:
        watch.check()
        views.append(make_view(text))
        matched.append(list(_matches(text, views[-1], selection, budget)))
    readings = [_UNREAD] * len(texts)
    if model is not None and selection.uses_model:
        readings = _readings(texts, views, selection, model, watch)
    return [
        Detection(
            _finished(text, view, found, reading.spans, selection, budget),
            reading.sensitivity,
            reading.tokens,
        )
        for text, view, found, reading in zip(texts, views, matched, readings, strict=True)
    ]


def _matches(text: Text, view: View, selection: Selection, budget: Budget) -> Iterator[Candidate]:
    if selection.has_forced:
        forced = selection.forced(view.text, budget)
        # A pattern may have been written for the text as it stands.
        unviewed = selection.forced(without_surrogates(text.text), budget) if view.text != text.text else []
        budget.matches_left -= max(len(forced), len(unviewed))
        forced += _into(view, unviewed)
        yield from (Candidate(span, Rank.POLICY) for span in forced)
    if selection.rule_kinds and view.text:
        lead_in = f"{_context(text)}: " if text.context else ""
        for span in _after(len(lead_in), rules.find(lead_in + view.text, selection.rule_kinds)):
            yield Candidate(span, Rank.RULE)


def _readings(
    texts: Sequence[Text], views: list[View], selection: Selection, model: Model, watch: Watch
) -> list[Reading]:
    read = views if selection.uses_rules else [bare_view(text) for text in texts]
    lead_ins = [model.lead_in(_context(text)) if text.text else "" for text in texts]
    inputs = [lead_in + view.text for lead_in, view in zip(lead_ins, read, strict=True)]
    readings = model.read(inputs, selection.biases, selection.argmax, watch)
    for index, reading in enumerate(readings):
        spans = reading.spans
        if selection.uses_rules:
            spans = [span for span in spans if not rules.is_harmless(inputs[index], span)]
        spans = list(_after(len(lead_ins[index]), spans))
        if not selection.uses_rules:
            spans = list(_into(views[index], _out_of(read[index], spans)))
        readings[index] = reading._replace(spans=spans)
    return readings


def _finished(
    text: Text,
    view: View,
    matched: list[Candidate],
    inferred: list[Span],
    selection: Selection,
    budget: Budget,
) -> tuple[Span, ...]:
    found = matched + [Candidate(span, Rank.INFERRED) for span in inferred]
    if not found:
        return ()
    seen = [candidate.span for candidate in found]
    kept = [one for one in found if one.rank == Rank.POLICY or selection.is_wanted(one.span)]
    kept = selection.not_allowed(view.text, kept, seen, budget)
    merged = merge(kept)
    # A rule's edges are exact, so its value is sought too where a model's span made it longer.
    sources = [one.span for one in merged] + [one.span for one in kept if one.rank != Rank.INFERRED]
    if text.format == "json":  # A key is never a finding, so it has no repeats.
        sources = _in_values(text, view, merged)
    if again := repeats(view.text, sources):
        merged = merge(kept + [Candidate(span, Rank.INFERRED) for span in again])
    merged = selection.not_allowed(view.text, merged, seen, budget)
    return tuple(candidate.span for candidate in _placed(text, view, merged))


def _placed(text: Text, view: View, merged: list[Candidate]) -> list[Candidate]:
    """In the original's coordinates, cutting no character and no JSON syntax."""
    whole = merge(whole_characters(view.text, merged))
    placed = (Candidate(span.moved(*view.to_original(span.start, span.end)), rank) for span, rank in whole)
    whole = merge(whole_characters(text.text, placed))
    return merge(inside_values(text.text, whole)) if text.format == "json" else whole


def _in_values(text: Text, view: View, merged: list[Candidate]) -> list[Span]:
    return list(_into(view, (candidate.span for candidate in _placed(text, view, merged))))


def _context(text: Text) -> str:
    return without_surrogates(text.context or "")


def _after(lead_in: int, spans: Iterable[Span]) -> Iterator[Span]:
    return (
        span.moved(max(span.start - lead_in, 0), span.end - lead_in) for span in spans if span.end > lead_in
    )


def _out_of(view: View, spans: Iterable[Span]) -> Iterator[Span]:
    return (span.moved(*view.to_original(span.start, span.end)) for span in spans)


def _into(view: View, spans: Iterable[Span]) -> Iterator[Span]:
    moved = (span.moved(*view.from_original(span.start, span.end)) for span in spans)
    return (span for span in moved if span.start < span.end)
