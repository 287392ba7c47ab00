"""Precision, recall and F1 of predicted spans. Plain functions: any predictions can be scored."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, get_args

import msgspec

from pii_trainer.datasets import Example
from pii_worker.text.spans import Range, Span

Measure = Literal["exact", "overlap", "character", "byte"]
Blind = Literal["span", "character", "byte"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
BLIND_MEASURES: tuple[Blind, ...] = get_args(Blind)


class Rates(msgspec.Struct, frozen=True):
    """None stands for a rate with nothing to divide by."""

    precision: float | None
    recall: float | None
    f1: float | None


class Counts(msgspec.Struct, frozen=True):
    """`correct` of `predicted` were right, and `found` of `expected` were reported."""

    correct: int = 0
    predicted: int = 0
    found: int = 0
    expected: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.correct + other.correct,
            self.predicted + other.predicted,
            self.found + other.found,
            self.expected + other.expected,
        )

    @property
    def precision(self) -> float | None:
        """The share of predictions that were right, or None if there were none."""
        return self.correct / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        """The share of true values that were found, or None if there were none."""
        return self.found / self.expected if self.expected else None

    @property
    def f1(self) -> float | None:
        """The harmonic mean of precision and recall, or None if nothing was predicted or expected."""
        if not self.predicted and not self.expected:
            return None
        precision, recall = self.precision, self.recall
        return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


class Scores(msgspec.Struct, frozen=True):
    """What `score` counted.

    Attributes:
        by_kind: Counts for each kind and measure. A match needs the same kind.
        covered_by_kind: Spans that lie wholly inside the other side's spans, whatever their labels. Recall is
            listed under the true span's kind, and precision under the predicted span's.
        coverage: The same over all kinds, in spans, characters and bytes.
        texts: How many texts were scored.
        clean_texts: How many had no true span of a scored kind.
        clean_flagged: How many of those had a predicted one.
    """

    by_kind: Mapping[str, Mapping[Measure, Counts]]
    covered_by_kind: Mapping[str, Counts]
    coverage: Mapping[Blind, Counts]
    texts: int
    clean_texts: int
    clean_flagged: int

    def micro(self, measure: Measure) -> Counts:
        """The counts for `measure`, added over all kinds."""
        return sum((counts[measure] for counts in self.by_kind.values()), Counts())

    def macro(self, measure: Measure) -> Rates:
        """The mean of `measure` over kinds with a true span. A kind never predicted has precision 0."""
        rows = [counts[measure] for counts in self.by_kind.values() if counts[measure].expected]
        if not rows:
            return Rates(None, None, None)
        return Rates(
            fmean(row.precision or 0 for row in rows),
            fmean(row.recall or 0 for row in rows),
            fmean(row.f1 or 0 for row in rows),
        )

    @property
    def clean_flagged_share(self) -> float | None:
        """The share of clean texts that were flagged, or None if no text was clean."""
        return self.clean_flagged / self.clean_texts if self.clean_texts else None


def score(
    examples: Iterable[Example], predictions: Iterable[Sequence[Span]], kinds: Collection[str] | None = None
) -> Scores:
    """Compare predicted spans with the true ones.

    Args:
        examples: The labelled texts. Each is scored only on the kinds that it labels.
        predictions: The spans found in each, in the same order, from any source.
        kinds: If given, only these kinds are scored.
    """
    by_kind: dict[str, dict[Measure, Counts]] = defaultdict(lambda: dict.fromkeys(MEASURES, Counts()))
    covered: dict[str, Counts] = defaultdict(Counts)
    coverage = dict.fromkeys(BLIND_MEASURES, Counts())
    texts = clean = flagged = 0
    for example, everything in zip(examples, predictions, strict=True):
        expected = scored(example.spans, example, kinds)
        predicted = scored(everything, example, kinds)
        texts += 1
        clean += not expected
        flagged += not expected and bool(predicted)
        # A value masked under a kind that is not being scored is masked all the same.
        true, masked = united(example.spans), united(everything)
        for kind in {span.label for span in (*expected, *predicted)}:
            wanted = [span for span in expected if span.label == kind]
            given = [span for span in predicted if span.label == kind]
            for measure, counts in _compare(example.text, wanted, given).items():
                by_kind[kind][measure] += counts
            covered[kind] += Counts(_inside(given, true), len(given), _inside(wanted, masked), len(wanted))
        for unit in ("character", "byte"):
            coverage[unit] += _sizes(example.text, unit, united(expected), united(predicted), true, masked)
    coverage["span"] = sum(covered.values(), Counts())
    return Scores(
        dict(sorted(by_kind.items())), dict(sorted(covered.items())), coverage, texts, clean, flagged
    )


def scored(spans: Iterable[Span], example: Example, kinds: Collection[str] | None) -> list[Span]:
    """Those of `spans` whose kind `example` labels, and which is among `kinds` if they are given."""
    return [
        span
        for span in spans
        if (example.kinds is None or span.label in example.kinds) and (kinds is None or span.label in kinds)
    ]


def united(spans: Iterable[Span]) -> list[Range]:
    """The sorted, disjoint ranges that `spans` cover."""
    ranges: list[Range] = []
    for start, end in sorted((span.start, span.end) for span in spans):
        if ranges and start <= ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(end, ranges[-1][1]))
        else:
            ranges.append((start, end))
    return ranges


def shared(start: int, end: int, ranges: Sequence[Range]) -> Iterator[Range]:
    """The parts of `start:end` that lie in the sorted, disjoint `ranges`."""
    index = bisect_right(ranges, start, key=lambda pair: pair[1])
    while index < len(ranges) and ranges[index][0] < end:
        yield max(start, ranges[index][0]), min(end, ranges[index][1])
        index += 1


def _compare(text: str, expected: Sequence[Span], predicted: Sequence[Span]) -> dict[Measure, Counts]:
    true, masked = united(expected), united(predicted)
    exact = len({(s.start, s.end) for s in expected} & {(s.start, s.end) for s in predicted})
    return {
        "exact": Counts(exact, len(predicted), exact, len(expected)),
        "overlap": Counts(
            _touching(predicted, true), len(predicted), _touching(expected, masked), len(expected)
        ),
        "character": _sizes(text, "character", true, masked, true, masked),
        "byte": _sizes(text, "byte", true, masked, true, masked),
    }


def _touching(spans: Iterable[Span], ranges: Sequence[Range]) -> int:
    return sum(any(shared(span.start, span.end, ranges)) for span in spans)


def _inside(spans: Iterable[Span], ranges: Sequence[Range]) -> int:
    return sum((span.start, span.end) in shared(span.start, span.end, ranges) for span in spans)


def _sizes(
    text: str,
    unit: str,
    expected: Sequence[Range],
    predicted: Sequence[Range],
    true: Sequence[Range],
    masked: Sequence[Range],
) -> Counts:
    """How much of `predicted` is `true`, and how much of `expected` is `masked`."""

    def size(ranges: Iterable[Range]) -> int:
        if unit == "byte":
            return sum(len(text[start:end].encode("utf-8", "surrogatepass")) for start, end in ranges)
        return sum(end - start for start, end in ranges)

    return Counts(
        sum(size(shared(start, end, true)) for start, end in predicted),
        size(predicted),
        sum(size(shared(start, end, masked)) for start, end in expected),
        size(expected),
    )
