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
    start: dict[int, float] | None = None
    """The share of each earlier round in the weights that it starts from. By default it follows the last."""
    relabels: bool = False
    """The teacher first labels new text, where the last round's model is unsure."""
    miss_cost: float = 1.0
    """How many times a name counts in real text other than English, where the model is the more timid."""
    code: int = 0
    """How many excerpts of real code are added, as clean text."""
    drills: int = 0
    """How many examples are added of the rarer ways to write a name."""


# fmt: off
ROUNDS = (
    #     real generated short   named share rate    final share
    Round(1.9, 9_120,    0,      0.62, 1.0,  2.5e-4, 0.3),
    Round(2.0, 9_600,    0,      0.5,  0.4,  1.8e-4, 0.3),
    Round(1.0, 7_000,    20_000, 0.33, 0.42, 1.2e-4, 0.25),
    Round(0.85, 6_000,   10_000, 0.55, 1.0,  4e-5,   0.0, start={0: 0.25, 1: 0.25, 2: 0.25, 3: 0.25}),
    Round(0.2, 1_000,    30_000, 0.6,  0.3,  3e-5,   0.0),
    Round(0.08, 600,     2_000,  0.6,  0.22, 3e-5,   0.0, code=4_000),
    # Round 0 was trained far longer on generated text, and a part of it restores the other kinds.
    Round(1.5, 3_500,    6_000,  0.6,  0.55, 1.5e-4, 0.6,  miss_cost=2, code=800,
          start={0: 0.3, 6: 0.7}, relabels=True),
    Round(1.5, 4_000,    8_000,  0.6,  0.4,  1.2e-4, 0.4,  miss_cost=2, code=1_000),
    Round(1.2, 5_000,    24_000, 0.5,  0.4,  8e-5,   0.3,  miss_cost=2, code=1_000,
          start={0: 0.09, 6: 0.21, 8: 0.7}),
    Round(0.7, 6_000,    36_000, 0.5,  0.35, 5e-5,   0.0,  miss_cost=2, code=2_000),
    Round(0.5, 4_000,    24_000, 0.5,  0.3,  5e-5,   0.0,  miss_cost=2, code=2_500, drills=4_000,
          start={0: 0.2, 10: 0.8}),
    Round(0.25, 5_000,   10_000, 0.45, 0.25, 2.5e-5, 0.0,  miss_cost=2, code=2_500, drills=600,
          start={10: 0.4, 11: 0.6}),
    Round(0.6, 4_000,    14_000, 0.5,  0.16, 4e-5,   0.0,  miss_cost=2, code=11_000, drills=2_000,
          start={0: 0.1, 12: 0.9}),
)
# fmt: on

# The share of each round in the published weights. A mean evens out the quirks of single rounds.
PUBLISHED = {10: 0.2, 12: 0.15, 13: 0.65}
