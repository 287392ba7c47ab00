"""Variations on an example that keep its labels true."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from pii_trainer.datasets import Example
from pii_worker.text.spans import Span

PERSON = "private_person"

_WORD = re.compile(
    r"(?:(?<![^\n])[A-Z]|(?<=[.!?] )[A-Z]|(?<= )[a-z])[a-z]{3,}(?=[ ,.:?!])|(?P<han>[\u4e00-\u9fff]{2})"
)
_PLACE = re.compile(r"(?:(?<=\bin )|(?<=\bat )|(?<=\bnear ))[A-Z][a-z]+(?: [A-Z][a-z]+)?\b")
_LONG_WORD = re.compile(r"\b[a-z]{5,}\b")

Edit = tuple[int, int, str, str | None]


def swapped(example: Example, names: Sequence[str], rng: Random) -> Example:
    """Other people in the same sentence, so that the model learns the setting and not the celebrity."""
    edits = []
    for span in example.spans:
        old, new = example.text[span.start : span.end], rng.choice(names)
        if " " not in old:
            new = new.split()[rng.choice((0, 0, -1))]
        edits.append((span.start, span.end, new.lower() if old.islower() else new, span.label))
    return edited(example, edits)


def unfamiliar(example: Example, places: Sequence[str], rng: Random) -> Example:
    """Obscure places and a misspelling, so that a strange word is not taken for a name on that ground."""
    edits: list[Edit] = [(*match.span(), rng.choice(places), None) for match in _PLACE.finditer(example.text)]
    if not edits and (words := list(_LONG_WORD.finditer(example.text))):
        word = rng.choice(words)
        letter = rng.randrange(word.start() + 1, word.end())
        edits = [(letter, letter + 1, rng.choice(("", "", *"aeiou")), None)]
    return edited(example, [*kept(example), *(edit for edit in edits if is_outside(example, *edit[:2]))])


def reworded(example: Example, english: Sequence[str], chinese: Sequence[str], rng: Random) -> Example:
    """One word replaced by any other, since the frames use only a small part of each language."""
    words = [word for word in _WORD.finditer(example.text) if is_outside(example, *word.span())]
    # Any other kind may depend on the word that would go.
    if not words or any(span.label != PERSON for span in example.spans):
        return example
    old = rng.choice(words)
    new = rng.choice(chinese if old["han"] else english)
    return edited(example, [*kept(example), (*old.span(), new.title() if old[0].istitle() else new, None)])


def recased(example: Example, rng: Random) -> Example:
    text = rng.choice((str.lower, str.lower, str.upper))(example.text)
    return (
        Example(text, example.spans, example.id, example.kinds) if len(text) == len(example.text) else example
    )


def full_names(examples: Sequence[Example]) -> Iterator[str]:
    for example in examples:
        for span in example.spans:
            name = example.text[span.start : span.end]
            if span.label == PERSON and re.fullmatch(r"[A-Z][^\W\d_A-Z]+ [A-Z][\w'-]*[a-z]", name):
                yield name


def is_outside(example: Example, start: int, end: int) -> bool:
    return all(span.end <= start or end <= span.start for span in example.spans)


def edited(example: Example, edits: Sequence[Edit]) -> Example:
    """Each edit replaces a range with a text, which becomes a span if it has a label."""
    text, spans, done = "", [], 0
    for start, end, new, label in sorted(edits, key=lambda edit: edit[0]):
        text += example.text[done:start]
        if label:
            spans.append(Span(len(text), len(text) + len(new), label))
        text, done = text + new, end
    return Example(text + example.text[done:], tuple(spans), example.id, example.kinds)


def kept(example: Example) -> list[Edit]:
    return [(span.start, span.end, example.text[span.start : span.end], span.label) for span in example.spans]
