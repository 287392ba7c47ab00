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
    code: int = 0
    """How many excerpts of real code are added, as clean text."""


# fmt: off
ROUNDS = (
    #     real generated short   named share rate    final share
    Round(1.9, 9_120,    0,      0.62, 1.0,  2.5e-4, 0.3),
    Round(2.0, 9_600,    0,      0.5,  0.4,  1.8e-4, 0.3),
    Round(1.0, 7_000,    20_000, 0.33, 0.42, 1.2e-4, 0.25),
    Round(0.85, 6_000,   10_000, 0.55, 1.0,  4e-5,   0.0, averaged=4),
    Round(0.2, 1_000,    30_000, 0.6,  0.3,  3e-5,   0.0),
    Round(0.08, 600,     2_000,  0.6,  0.22, 3e-5,   0.0, code=4_000),
)
# fmt: on

# The result is this share of the starting model's weights, and the rest the last round's. The starting model
# was trained far longer on generated text, and a part of it keeps the other kinds as good as they were.
STARTING_SHARE = 0.3
