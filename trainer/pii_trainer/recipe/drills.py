"""Extra practice on the ways of writing a name that are rare in the mixture, and that the model misses most.

These are capitals, "Surname, Given", headings, lower-case chat and scanned text, with medical eponyms as
their clean look-alikes.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

from pii_trainer.datasets import Example
from pii_trainer.synthetic.corpus import DATA, lines_of, load_corpus
from pii_trainer.synthetic.locales import Locales
from pii_trainer.synthetic.passage import join, spans_of, text_of
from pii_trainer.synthetic.scene import Scene
from pii_trainer.synthetic.template import parse
from pii_trainer.synthetic.variation import PERSON, edited, kept

_FILES = ("layouts.txt", "clinical.txt")
_FULL_NAME = re.compile(r"([A-Z]\w+(?: [A-Z]\.)?) ((?:[a-z]{2,3} ){0,2}[A-Z][\w'-]+)")


def drills(count: int, english: Sequence[Example], rng: Random) -> Iterator[Example]:
    """`count` examples from the frames for those forms, and half as many of `english` with names restyled."""
    files = [[parse(line) for line in lines_of(DATA / "frames" / "en" / name)] for name in _FILES]
    locales = Locales(rng)
    for _ in range(count):
        (frames,) = rng.choices(files, [len(frames) for frames in files])
        chosen = rng.sample(frames, rng.choice((1, 1, 2, 3)))
        passage = join("\n", (Scene(rng, load_corpus(), locales, "en").fill(frame) for frame in chosen))
        yield Example(text_of(passage), spans_of(passage))
    named = [example for example in english if any(span.label == PERSON for span in example.spans)]
    yield from (restyled(example, rng) for example in rng.sample(named, min(len(named), count // 2)))


def restyled(example: Example, rng: Random) -> Example:
    """`example` with its names in capitals, in lower case, or with the surname first."""
    style = rng.choice((str.upper, str.upper, str.lower, _surname_first))
    edits = [
        (start, end, style(old) if kind == PERSON else old, kind) for start, end, old, kind in kept(example)
    ]
    return edited(example, edits)


def _surname_first(name: str) -> str:
    parts = _FULL_NAME.fullmatch(name)
    return f"{parts[2]}, {parts[1]}" if parts else name
