"""Settling a long column from a few of its cells.

A header costs the model more than the cell under it, so reading every cell would make a table far slower than
prose. The model reads a sample, each cell after its header. If nearly all are one kind, so is the rest. If
none holds anything, numbers and codes like the sampled ones are left to the rules, and short texts are
skimmed in bundles; a cell that looks suspect there is then read alone.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from pii_worker.detect import boundaries, suppress
from pii_worker.detect.columns import CODE, SAMPLE, WHOLE_CELL, Plan, winner
from pii_worker.detect.detection import Column
from pii_worker.detect.merge import Rank, merge
from pii_worker.detect.reading import Findings, Reader, Request
from pii_worker.detect.views import Part
from pii_worker.formats.document import Segment
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.rules import fields
from pii_worker.text.spans import Ranges, Span

T = TypeVar("T")

_LONGEST_SKIMMED = 40
_BUNDLE_CELLS = 16
_SHAPE = re.compile(r"[^\W_]+")


def settle_long_columns(plan: Plan, reader: Reader, monitor: Monitor) -> None:
    """Sample each of `plan`'s long columns with `reader`, and add to `plan` what follows for its cells."""
    while plan.long:
        _settle(plan, plan.long.pop(), reader, monitor)


def spread_over(items: Sequence[T]) -> list[T]:
    """A sample of `items`, from first to last."""
    count = min(SAMPLE, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _settle(plan: Plan, cells: Column, reader: Reader, monitor: Monitor) -> None:
    values = list(cells)
    spread = spread_over(values)
    by_shape = {_shape(value): value for value in reversed([*spread, *values])}
    sample = list(dict.fromkeys([*spread, *list(by_shape.values())[: 2 * SAMPLE]]))
    parts = [plan.viewed.part(cells[value][0]) for value in sample]
    findings = reader.read([Request(part, fields.context_for(part.segment.keys)) for part in parts], monitor)
    spans = [reported(found, reader.policy) for found in findings]
    votes = [_covering(its, cells[value][0]) for value, its in zip(spread, spans, strict=False)]
    if like := winner(votes, more_than=0.7):
        plan.report(cells, like, Rank.INFERRED)
        plan.read(cells, by_model=False)  # A rule knows the kind of an unusual value better.
        return
    first = cells[values[0]][0]
    suspect = set(values) if any(span.source == "model" for its in spans for span in its) else set()
    if not suspect and not plan.viewed.in_passage(first):
        sampled = set(map(_shape, sample))
        unseen = [value for value in values if not (CODE.fullmatch(value) and _shape(value) in sampled)]
        suspect = {value for value in unseen if len(value) > _LONGEST_SKIMMED}
        short = [value for value in unseen if value not in suspect]
        suspect |= _skim(short, fields.context_for(first.keys), reader, monitor)
    plan.read({value: its for value, its in cells.items() if value in suspect}, by_model=True)
    plan.read({value: its for value, its in cells.items() if value not in suspect}, by_model=False)


def reported(found: Findings, policy: CompiledPolicy) -> list[Span]:
    """What the later stages would make of one cell."""
    candidates = [one for one in found.by_rules if policy.is_wanted(one.span)]
    if found.guesses:
        mended = boundaries.mended(found.guesses)
        candidates += mended.in_document(suppress.believed(mended, policy))
    return [span for span, _ in merge(candidates)]


def _skim(values: Sequence[str], context: str | None, reader: Reader, monitor: Monitor) -> set[str]:
    """Those of `values` in which anything of a wanted kind is seen, however faintly, in a list of them."""
    bundles = [values[start : start + _BUNDLE_CELLS] for start in range(0, len(values), _BUNDLE_CELLS)]
    texts = ["\n".join(bundle) for bundle in bundles]
    requests = [Request(Part.of(text), context) for text in texts]
    suspect = set()
    for bundle, (by_rules, guesses, _, _) in zip(bundles, reader.read(requests, monitor), strict=True):
        found = [*by_rules, *(guesses.in_document(guesses.spans) if guesses else ())]
        seen = Ranges((span.start, span.end) for span, _ in found if span.label in reader.policy.kinds)
        ends = accumulate(len(value) + 1 for value in bundle)
        suspect |= {
            value for value, end in zip(bundle, ends, strict=True) if seen.overlaps(end - 1 - len(value), end)
        }
    return suspect


def _shape(value: str) -> str:
    """The same for `AB-1234` and `XY-9876`."""

    def run(match: re.Match[str]) -> str:
        return "a" if match[0].isalpha() else f"{match[0].isdigit():d}{min(len(match[0]) // 3, 6)}"

    return _SHAPE.sub(run, value)


def _covering(spans: Sequence[Span], cell: Segment) -> Span | None:
    return next(
        (span for span in spans if span.end - span.start >= WHOLE_CELL * (cell.end - cell.start)), None
    )
