"""Clean code for a round: real excerpts, and the look-alikes of names that programs are full of.

Real prose teaches that an unfamiliar word in a list, or as the subject of a sentence, is often a person. In
a program it is an identifier or a product.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

from pii_trainer.datasets import Example
from pii_trainer.recipe.string_tables import string_table
from pii_trainer.synthetic.sources import Excerpts

# For each excerpt.
_STRING_TABLES = 0.1
_IDENTIFIER_LISTS = 0.2
_RENAMED = 0.12

_IDENTIFIER = re.compile(r"\b[A-Za-z][A-Za-z0-9_]{2,15}\b")
_PRODUCT = re.compile(
    r"(?<![\w./-])(?:Python|PyTorch|Node(?:\.js)?|SymPy|NetworkX|Jinja|ONNX|V8|Windows|Unix|Linux|Mypy)(?![\w/-])"
)
_OPENINGS = ("__all__ = [", "{name} = (", "const {name} = [", "static char *{name}[] = {{", '"{name}": [', "")
_MOST_DRAWS = 40


def clean_code(count: int, excerpts: Excerpts, words: Sequence[str], rng: Random) -> Iterator[Example]:
    """`count` of `excerpts`, and look-alikes in proportion. Products are renamed after ordinary `words`."""
    texts = [_draw(excerpts, rng) for _ in range(count)]
    yield from map(Example, texts)
    yield from (string_table(rng) for _ in range(round(_STRING_TABLES * count)))
    yield from (identifier_list(text, rng) for text in texts[: round(_IDENTIFIER_LISTS * count)])
    for _ in range(round(_RENAMED * count)):
        drawn = (_draw(excerpts, rng) for _ in range(_MOST_DRAWS))
        if text := next(filter(_PRODUCT.search, drawn), None):
            yield Example(_PRODUCT.sub(rng.choice(words).title(), text))


def identifier_list(code: str, rng: Random) -> Example:
    """The identifiers of `code` and their parts as a list of strings, as in a module's exports."""
    found = _IDENTIFIER.findall(code)
    if rng.random() < 0.5:
        found = [part for word in found for part in word.split("_") if len(part) > 2]
    names = list(dict.fromkeys(found))[: rng.randint(6, 24)] or ["items"]
    quote, width = rng.choice("\"'"), rng.choice((1, 4, 6, 24))
    rows = (names[start : start + width] for start in range(0, len(names), width))
    body = ",\n    ".join(", ".join(quote + name + quote for name in row) for row in rows)
    return Example(rng.choice(_OPENINGS).format(name=rng.choice(names)) + body)


def _draw(excerpts: Excerpts, rng: Random) -> str:
    return "\n".join(excerpts.draw(rng) or ())
