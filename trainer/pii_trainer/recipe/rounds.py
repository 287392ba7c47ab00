"""The built-in model's training, round by round. Each round draws a fresh mixture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Round:
    """One pass over a mixture."""

    real: float
    """How much real text it has; 1 is about 450,000 tokens."""
    generated: int
    """How many generated examples it has."""
    short: int
    """How many more are generated, of which only single sentences and requests are kept."""
    named: float
    """The share of its real passages that hold a name."""
    share: float
    """The share of it that is trained on, mostly what the model gets wrong."""
    learning_rate: float
    final_share: float
    """The share of the learning rate that is left at the end."""
    averaged: int = 1
    """It starts from the mean of this many earlier rounds' weights, which evens out their quirks."""


# fmt: off
ROUNDS = (
    #     real generated short   named share rate    final share
    Round(1.9, 9_120,    0,      0.62, 1.0,  2.5e-4, 0.3),
    Round(2.0, 9_600,    0,      0.5,  0.4,  1.8e-4, 0.3),
    Round(1.0, 7_000,    20_000, 0.33, 0.42, 1.2e-4, 0.25),
    Round(0.85, 6_000,   10_000, 0.55, 1.0,  4e-5,   0.0, averaged=4),
)
# fmt: on
