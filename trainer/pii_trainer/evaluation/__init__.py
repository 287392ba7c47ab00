"""How well a detector does on labelled texts."""

from pii_trainer.evaluation.mistakes import Mistake, mistakes
from pii_trainer.evaluation.scoring import Counts, Rates, Scores, score

__all__ = ["Counts", "Mistake", "Rates", "Scores", "mistakes", "score"]
