"""Whether a rewritten graph reads the probes as the original does.

A quantised graph rounds its activations, so even an exact rewrite moves its logits by a few percent. Where
the original is itself undecided, a span may then tip either way. A few such spans are allowed, and no others.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pii_installer.onnx.builder import Array
from pii_installer.onnx.quantiser import relative_error
from pii_installer.tuning.measure import Reading
from pii_worker.model.adapters.pplx import sigmoid

_DECIDED = 0.75
# Exact fusions alone tip nearly this share of an unsure model's spans.
_MOST_TIPPED = 0.1
_CLOSE = 0.1
# This still guards a model that finds nothing in the probes.
_MOST_DRIFT = 0.15

_Key = tuple[int, int, int, str]


@dataclass(frozen=True)
class Verdict:
    spans: int
    """How many the original finds."""
    changed: int
    """Clear spans that only one graph finds or whose score has moved, and sensitivities that have moved."""
    tipped: int
    """Borderline spans of which the same is true."""
    drift: float
    """The relative change in the logits."""

    @property
    def agrees(self) -> bool:
        few = math.ceil(self.spans * _MOST_TIPPED)
        return not self.changed and self.tipped <= few and self.drift <= _MOST_DRIFT

    def __str__(self) -> str:
        return (
            f"{self.changed} clear and {self.tipped} borderline differences in {self.spans} spans, "
            f"logits moved by {self.drift:.1%}"
        )


def judge(original: Sequence[Reading], tuned: Sequence[Reading]) -> Verdict:
    before, after = _scores(original), _scores(tuned)
    differing = before.keys() ^ after.keys()
    differing |= {key for key in before.keys() & after.keys() if abs(before[key] - after[key]) > _CLOSE}
    tipped = sum(_has_tipped(original[index], tuned[index], start, end) for index, start, end, _ in differing)
    moved = int((np.abs(_sensitivities(original) - _sensitivities(tuned)) > _CLOSE).sum())
    drift = relative_error(_logits(original), _logits(tuned))
    return Verdict(len(before), len(differing) - tipped + moved, tipped, drift)


def _scores(readings: Sequence[Reading]) -> dict[_Key, float]:
    return {
        (index, span.start, span.end, span.label): span.score
        for index, reading in enumerate(readings)
        for span in reading.spans
    }


def _has_tipped(original: Reading, tuned: Reading, start: int, end: int) -> bool:
    """Whether the original is unsure of a token in or beside the range, and every sure label has stayed."""
    inside = np.flatnonzero((original.tokens.starts < end) & (original.tokens.ends > start))
    near = slice(max(inside[0] - 1, 0), inside[-1] + 2)
    before, after = original.output.logits[near], tuned.output.logits[near]
    sure = 1 / np.exp(before - before.max(axis=1, keepdims=True)).sum(axis=1) >= _DECIDED
    return not sure.all() and bool((before.argmax(axis=1) == after.argmax(axis=1))[sure].all())


def _sensitivities(readings: Sequence[Reading]) -> Array:
    return sigmoid(np.array([reading.output.sensitivity_logit or 0.0 for reading in readings]))


def _logits(readings: Sequence[Reading]) -> Array:
    return np.concatenate([reading.output.logits for reading in readings])
