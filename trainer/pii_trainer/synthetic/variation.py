"""Variations on an example that keep its labels true."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from random import Random

from pii_trainer.datasets import Example
from pii_worker.text.spans import Span

PERSON = "private_person"

_WORD = re.compile(
    r"(?:(?<![^\n])[A-Z]|(?<=[.!?] )[A-Z]|(?<= )[a-z])[a-z]{3,}(?=[ ,.:?!])|(?P<han>[\u4e00-\u9fff]{2})"
)
_PLACE = re.compile(r"(?:(?<=\bin )|(?<=\bat )|(?<=\bnear ))[A-Z][a-z]+(?: [A-Z][a-z]+)?\b")
_LONG_WORD = re.compile(r"\b[a-z]{5,}\b")
_SHORT_EASTERN = re.compile(r"[\u4e00-\u9fff\uac00-\ud7a3]{1,3}")

_Shape = tuple[str, int, int, str]
Edit = tuple[int, int, str, str | None]


class Names:
    """The names in some examples of one language, to be swapped into others."""

    def __init__(self, examples: Iterable[Example]) -> None:
        found = {
            example.text[span.start : span.end]
            for example in examples
            for span in example.spans
            if span.label == PERSON
        }
        self._by_shape: dict[_Shape, list[str]] = {}
        for name in sorted(found):
            self._by_shape.setdefault(_shape(name), []).append(
                name.title() if name.islower() or name.isupper() else name
            )

    def swapped(self, example: Example, rng: Random) -> Example:
        """`example` with other people in it, so that a model learns the setting and memorises nobody."""
        edits = [
            (start, end, self._like(old, rng) if label == PERSON else old, label)
            for start, end, old, label in kept(example)
        ]
        return edited(example, edits)

    def _like(self, old: str, rng: Random) -> str:
        names = self._by_shape.get(_shape(old), [old])
        # Parts of two names, which together are nobody's.
        first, second = rng.choice(names), rng.choice(names)
        if " " in first:
            new = f"{first.split(' ')[0]} {second.partition(' ')[2]}"
        else:
            new = first[0] + second[1:] if _SHORT_EASTERN.fullmatch(first) else first
        if old.islower() or old.isupper():
            return new.lower() if old.islower() else new.upper()
        return new


def _shape(name: str) -> _Shape:
    """What a name must share with one that replaces it: its script, its parts, and any Russian ending."""
    script = unicodedata.name(name[0], "").partition(" ")[0]
    length = len(name) if _SHORT_EASTERN.fullmatch(name) else 0
    return script, name.count(" "), length, name[-1].lower() if script == "CYRILLIC" else ""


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
    """`example` all in lower case or all in capitals, or with only its names in capitals."""
    roll = rng.random()
    if roll < 0.2:
        edits = [
            (start, end, old.upper() if label == PERSON else old, label)
            for start, end, old, label in kept(example)
        ]
        return edited(example, edits)
    text = example.text.lower() if roll < 0.75 else example.text.upper()
    return (
        Example(text, example.spans, example.id, example.kinds) if len(text) == len(example.text) else example
    )


def is_outside(example: Example, start: int, end: int) -> bool:
    """Whether the range from `start` to `end` touches no span of `example`."""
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
    """The edits that leave each span of `example` as it is."""
    return [(span.start, span.end, example.text[span.start : span.end], span.label) for span in example.spans]
