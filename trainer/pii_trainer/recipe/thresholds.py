"""Each kind's default least score, chosen on the development set."""

from pathlib import Path

from pii_manifests import KINDS
from pii_trainer.evaluation import Counts, score
from pii_trainer.recipe import development
from pii_worker import Detector, Policy

# Coarse and moderate, since a kind has only tens of spans to go by.
_CHOICES = (0.4, 0.5, 0.6, 0.7, 0.8)
_USUAL = 0.6
# What it takes, in errors, to move a step away from the usual score.
_STEP_COST = 0.75


def choose_min_scores(manifest: Path) -> dict[str, float]:
    """The scores that give the fewest missed and wrong spans, with rules on."""
    examples = development.examples()
    texts = [example.text for example in examples]
    detector = Detector(manifest)
    costs: dict[str, dict[float, float]] = {kind: {} for kind in KINDS}
    for choice in _CHOICES:
        by_kind = score(examples, detector.detect_many(texts, policy=Policy(min_score=choice))).by_kind
        for kind in KINDS:
            # By overlap: a span with a wrong edge still hides most of its value.
            counts = by_kind[kind]["overlap"] if kind in by_kind else Counts()
            errors = counts.expected - counts.found + counts.predicted - counts.correct
            costs[kind][choice] = errors + _STEP_COST * abs(choice - _USUAL) * 10
    return {kind: min(_CHOICES, key=costs[kind].__getitem__) for kind in KINDS}
