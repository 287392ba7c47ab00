"""Whether a rewritten graph is as accurate as the original, on a few hundred labelled values.

A quantised graph rounds its activations, so even an exact rewrite tips spans that the model is unsure of. It
tips as many in as out, which is harmless. Damage shows as a loss that such chance does not explain: the
values lost less those gained, against the spread that the same changes would have with random signs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pii_installer.onnx.builder import Array
from pii_installer.onnx.quantiser import relative_error
from pii_installer.tuning.measure import Reading
from pii_worker.model.adapters.pplx import sigmoid
from pii_worker.text.spans import Span

# A net loss is allowed up to this many standard deviations of chance, within these shares of what is found.
_DEVIATIONS = 2
_LOSS_ALWAYS_ALLOWED, _LOSS_NEVER_ALLOWED = 0.005, 0.03
_MOST_F1_LOST = 0.02
_MOST_SENSITIVITY_MOVED = 0.1
# A model that finds fewer values was made for other ones, and can only be judged by its logits.
_ENOUGH_FOUND = 40
_MOST_DRIFT = 0.15


@dataclass(frozen=True)
class Verdict:
    """How a rewrite compares. Each pair is the original's figure, then the rewrite's.

    Attributes:
        found: How many values are found, in fractions where one is cut short or given another kind.
        chance: The standard deviation that the difference in `found` would have by chance.
        f1: By characters, whatever their kind, so it also falls with false alarms.
        sensitivity_moved: The largest change in a text's sensitivity.
        drift: The relative change in the logits.
    """

    found: tuple[float, float]
    chance: float
    f1: tuple[float, float]
    sensitivity_moved: float
    drift: float

    @property
    def passes(self) -> bool:
        """Whether the rewrite may be used."""
        before, after = self.found
        if self.sensitivity_moved > _MOST_SENSITIVITY_MOVED:
            return False
        if before < _ENOUGH_FOUND:
            return self.drift <= _MOST_DRIFT
        allowed = min(
            max(_DEVIATIONS * self.chance, _LOSS_ALWAYS_ALLOWED * before), _LOSS_NEVER_ALLOWED * before
        )
        return before - after <= allowed and self.f1[0] - self.f1[1] <= _MOST_F1_LOST

    def __str__(self) -> str:
        return (
            f"finds {self.found[1]:.1f} values against {self.found[0]:.1f}, "
            f"F1 {self.f1[1]:.3f} against {self.f1[0]:.3f}, logits moved by {self.drift:.1%}"
        )


def judge(original: Sequence[Reading], tuned: Sequence[Reading]) -> Verdict:
    """Compare the `tuned` graph's readings with the `original`'s of the same texts."""
    before, after = _credits(original), _credits(tuned)
    return Verdict(
        found=(float(before.sum()), float(after.sum())),
        chance=float(np.linalg.norm(after - before)),
        f1=(_f1(original), _f1(tuned)),
        sensitivity_moved=float(np.abs(_sensitivities(original) - _sensitivities(tuned)).max()),
        drift=relative_error(_logits(original), _logits(tuned)),
    )


def _credits(readings: Sequence[Reading]) -> Array:
    """For each value, the share of it that is covered. A span of another kind counts half."""
    return np.array(
        [
            sum(_overlap(span, value) * (1 if span.label == value.label else 0.5) for span in reading.spans)
            / (value.end - value.start)
            for reading in readings
            for value in reading.values
        ]
    )


def _f1(readings: Sequence[Reading]) -> float:
    shared = sum(_overlap(span, value) for one in readings for span in one.spans for value in one.values)
    both = sum(span.end - span.start for one in readings for span in (*one.spans, *one.values))
    return 2 * shared / max(both, 1)


def _overlap(first: Span, second: Span) -> int:
    return max(0, min(first.end, second.end) - max(first.start, second.start))


def _sensitivities(readings: Sequence[Reading]) -> Array:
    return sigmoid(np.array([reading.output.sensitivity_logit or 0.0 for reading in readings]))


def _logits(readings: Sequence[Reading]) -> Array:
    return np.concatenate([reading.output.logits for reading in readings])
