"""Each kind's default threshold: for names chosen on real text, for the rest on the development set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from pii_manifests import KINDS
from pii_trainer.datasets import Example
from pii_trainer.evaluation import Counts, score
from pii_trainer.recipe import development, real_names
from pii_trainer.synthetic.variation import PERSON
from pii_worker import Detector, Policy, Span

# Coarse and moderate, since a kind has only tens of spans to go by.
_CHOICES = (0.4, 0.5, 0.6, 0.7, 0.8)
_USUAL = 0.6
# What it takes, in errors, to move a step away from the usual threshold.
_STEP_COST = 0.75
# A missed name is a leak, so it counts as this many false alarms.
_MISS_COST = 2
# Of the development set's clean texts, which are written to look personal.
_MOST_FLAGGED = 0.05


def choose_min_scores(manifest: Path, real_sets: Path) -> dict[str, float]:
    """The thresholds for the model at `manifest`, with rules on. `real_sets` holds the scoring sets."""
    detector = Detector(manifest)
    examples = development.examples()
    counts = {choice: _overlaps(detector, examples, choice) for choice in _CHOICES}

    def cost(kind: str, choice: float) -> float:
        return _errors(counts[choice].get(kind, Counts()), 1) + _STEP_COST * abs(choice - _USUAL) * 10

    chosen = {kind: min(_CHOICES, key=lambda choice: cost(kind, choice)) for kind in KINDS}
    clean = [example.text for example in examples if not example.spans]
    return chosen | {PERSON: _for_names(detector, real_sets, clean, chosen)}


def _for_names(detector: Detector, folder: Path, clean: Sequence[str], others: dict[str, float]) -> float:
    """The threshold with the lowest cost on real text, among those that flag few enough `clean` texts."""
    sets = [list(real_names.examples(folder / name, "tuning")) for name in real_names.LANGUAGE_OF]
    lowest = Policy(min_score=min(_CHOICES), public_figures="mask")
    found = [detector.detect_many([example.text for example in some], policy=lowest) for some in sets]
    costs = {}
    for choice in _CHOICES:
        alarms = detector.detect_many(clean, policy=Policy(min_score=others | {PERSON: choice}))
        if sum(map(bool, alarms)) <= _MOST_FLAGGED * len(clean):
            counts = [_names(some, spans, choice) for some, spans in zip(sets, found, strict=True)]
            costs[choice] = fmean(_errors(one, _MISS_COST) / one.expected for one in counts)
    return min(costs, key=costs.__getitem__, default=max(_CHOICES))


def _names(examples: Sequence[Example], found: Sequence[Sequence[Span]], threshold: float) -> Counts:
    kept = [[span for span in spans if span.score >= threshold] for spans in found]
    return score(examples, kept).by_kind[PERSON]["overlap"]


def _overlaps(detector: Detector, examples: Sequence[Example], threshold: float) -> Mapping[str, Counts]:
    """By overlap, since a span with a wrong edge still hides most of its value."""
    found = detector.detect_many([example.text for example in examples], policy=Policy(min_score=threshold))
    return {kind: counts["overlap"] for kind, counts in score(examples, found).by_kind.items()}


def _errors(counts: Counts, miss_cost: int) -> int:
    return miss_cost * (counts.expected - counts.found) + counts.predicted - counts.correct
