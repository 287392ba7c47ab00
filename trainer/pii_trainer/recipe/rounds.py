"""The built-in model's training, round by round. Each round draws fresh examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pii_trainer.datasets import Example
from pii_trainer.recipe import public_sets, words
from pii_trainer.synthetic import default_clean_sources, generate, variation


@dataclass(frozen=True)
class Round:
    """How many examples are drawn from each source, and the share of them that is trained on."""

    generated: int
    tweets: int
    chinese: int
    share: float
    learning_rate: float
    final_share: float
    averaged: int = 1
    """It starts from the mean of this many earlier rounds' weights, which evens out their quirks."""


# fmt: off
ROUNDS = (
    #     generated tweets chinese share rate  final share
    Round(9_000,    5_000, 500,    1.0,  3e-4, 0.2),
    Round(22_000,   6_000, 500,    0.45, 2.5e-4, 0.15),
    Round(30_000,   7_000, 500,    0.33, 2e-4, 0.15),
    Round(36_000,   8_000, 500,    0.3,  2e-4, 0.15),
    Round(36_000,   8_000, 400,    0.28, 1.7e-4, 0.15),
    Round(36_000,   9_000, 300,    0.28, 1.5e-4, 0.15),
    Round(28_000,   9_000, 200,    0.28, 1.2e-4, 0.1, averaged=4),
    Round(6_000,    7_000, 100,    0.7,  5e-5, 0.0, averaged=5),
)
# fmt: on
SHIPPED_MEAN_OF = 2

_SWAPPED = 0.5
_UNFAMILIAR = 0.4
_REWORDED = 0.35
_RECASED = 0.03
_JOINED = 0.1
_PROSE = ("-sentence", "-request", "-paragraph", "-mail", "-chat")


def draw_examples(plan: Round, seed: int, data: Path) -> list[Example]:
    rng = Random(seed)
    generated = list(generate(plan.generated, seed, default_clean_sources()))
    names = sorted(set(variation.full_names(generated)))
    generated = [_varied(example, rng) if example.id.endswith(_PROSE) else example for example in generated]
    tweets = public_sets.tweets(data)
    # Few tweets name anyone, so those count twice.
    tweets += [tweet for tweet in tweets if tweet.spans]
    drawn = []
    for tweet in rng.sample(tweets, min(plan.tweets, len(tweets))):
        if names and rng.random() < _SWAPPED:
            tweet = variation.swapped(tweet, names, rng)
        if rng.random() < _UNFAMILIAR:
            tweet = variation.unfamiliar(tweet, words.places(), rng)
        drawn.append(_varied(tweet, rng))
    chinese = public_sets.chinese(data)
    chinese = rng.sample(chinese, min(plan.chinese, len(chinese)))
    return [*_some_joined(generated, rng), *_some_joined(drawn, rng), *chinese]


def _varied(example: Example, rng: Random) -> Example:
    if rng.random() < _REWORDED:
        example = variation.reworded(example, words.ordinary_english(), words.ordinary_chinese(), rng)
    return variation.recased(example, rng) if rng.random() < _RECASED else example


def _some_joined(examples: Sequence[Example], rng: Random) -> list[Example]:
    """The examples, some run together, so that every position in a window is trained."""
    count = round(_JOINED * len(examples))
    result, waiting = list(examples[count:]), list(examples[:count])
    rng.shuffle(waiting)
    while waiting:
        text, spans = "", []
        size = rng.randint(3, 8)
        for part in waiting[-size:]:
            spans += [span.moved(span.start + len(text), span.end + len(text)) for span in part.spans]
            text += part.text + rng.choice(("\n", "\n\n"))
        result.append(Example(text.rstrip(), tuple(spans), waiting[-1].id, waiting[-1].kinds))
        del waiting[-size:]
    return result
