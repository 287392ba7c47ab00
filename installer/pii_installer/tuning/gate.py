"""Whether a rewritten graph reads the probes as the original does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pii_installer.tuning.measure import Reading
from pii_worker.model.adapters.pplx import sigmoid

MAX_SCORE_GAP = 0.1
MAX_DRIFT = 0.25


@dataclass(frozen=True)
class Verdict:
    spans: int
    """How many the original finds."""
    changed: int
    score_gap: float
    drift: float

    @property
    def agrees(self) -> bool:
        return not self.changed and self.score_gap <= MAX_SCORE_GAP and self.drift <= MAX_DRIFT

    def __str__(self) -> str:
        return (
            f"{self.changed} of {self.spans} spans changed, scores moved by up to {self.score_gap:.3f} "
            f"and logits by {self.drift:.1%}"
        )


def judge(original: Sequence[Reading], tuned: Sequence[Reading]) -> Verdict:
    before, after = _scores(original), _scores(tuned)
    gaps = [abs(before[key] - after[key]) for key in before.keys() & after.keys()]
    gaps += np.abs(_sensitivities(original) - _sensitivities(tuned)).tolist()
    return Verdict(
        len(before), len(before.keys() ^ after.keys()), max(gaps, default=0), _drift(original, tuned)
    )


def _scores(readings: Sequence[Reading]) -> dict[tuple[int, int, int, str], float]:
    return {
        (index, span.start, span.end, span.label): span.score
        for index, reading in enumerate(readings)
        for span in reading.spans
    }


def _sensitivities(readings: Sequence[Reading]) -> np.typing.NDArray[np.float64]:
    return sigmoid(np.array([reading.output.sensitivity_logit or 0.0 for reading in readings]))


def _drift(original: Sequence[Reading], tuned: Sequence[Reading]) -> float:
    """The change in the logits, against how much they vary from token to token."""
    before, after = (np.concatenate([one.output.logits for one in side]) for side in (original, tuned))
    return float(
        np.linalg.norm(after - before) / max(float(np.linalg.norm(before - before.mean(axis=0))), 1e-9)
    )
