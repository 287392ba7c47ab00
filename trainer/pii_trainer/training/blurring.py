"""Blurring the words around a new kind's values.

From a few phrasings alone, a model learns the phrasings. With some words replaced, it must read the values.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from random import Random

from pii_trainer.datasets import Example
from pii_trainer.synthetic.variation import Edit, edited, is_outside, kept

_WORD = re.compile(r"(?<!\S)[A-Za-z][a-z]+(?=[.,:?!]?(?:\s|$))")
_TEXTS_BLURRED = 0.6
_WORDS_REPLACED = 0.6


def words_in(examples: Iterable[Example]) -> list[str]:
    """The lower-case words outside spans, as often as they occur."""
    return [
        word[0]
        for example in examples
        for word in _WORD.finditer(example.text)
        if word[0].islower() and is_outside(example, *word.span())
    ]


def blurred(example: Example, new_kinds: Collection[str], words: Sequence[str], rng: Random) -> Example:
    """A text that holds a value of any other kind is left as it is, since that may depend on its clue."""
    if not words or any(span.label not in new_kinds for span in example.spans):
        return example
    if rng.random() >= _TEXTS_BLURRED:
        return example
    edits: list[Edit] = [
        (*word.span(), " ".join(rng.choices(words, k=rng.choice((1, 1, 2)))), None)
        for word in _WORD.finditer(example.text)
        # A capital inside the text may be a name that nobody labelled.
        if (word[0].islower() or not word.start()) and is_outside(example, *word.span())
        if rng.random() < _WORDS_REPLACED
    ]
    return edited(example, [*kept(example), *edits])
