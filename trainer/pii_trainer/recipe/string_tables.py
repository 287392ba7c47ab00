"""Clean tables of words in many languages, as programs keep their translations.

Real text teaches that an unfamiliar capitalised word is often a name. A list of countries or months in a
language that the model hardly knows is full of such words.
"""

import importlib
import pkgutil
import string
from functools import cache
from random import Random

from faker.providers import address, color, date_time, job

from pii_trainer.datasets import Example

_LISTS = ("countries", "states", "regions", "provinces", "all_colors", "jobs", "MONTH_NAMES", "DAY_NAMES")
_ROWS = (
    '"{word}",',
    '{{ "{key}", "{word}" }},',
    "'{key}': '{word}',",
    "{key} = {word}",
    '<string name="{key}">{word}</string>',
    'msgstr "{word}"',
    '"{word}", "{other}", "",',
    '{key} => "{word} {other}",',
)


def string_table(rng: Random) -> Example:
    """A few rows of code, each with a place, a month, a colour or a trade in one language."""
    words, row, indent = rng.choice(_word_lists()), rng.choice(_ROWS), rng.choice(("", "  ", "    ", "\t"))
    rows = (
        row.format(word=rng.choice(words), other=rng.choice(words), key=_key(rng))
        for _ in range(rng.randint(3, 9))
    )
    return Example("\n".join(indent + line for line in rows))


def _key(rng: Random) -> str:
    code = "".join(rng.choices(string.ascii_uppercase, k=3))
    return rng.choice((code, code[:2], code.lower(), f"label.{code.lower()}", f"item_{rng.randrange(99)}"))


@cache
def _word_lists() -> list[list[str]]:
    found = set()
    for package in (address, color, date_time, job):
        for locale in (module for module in pkgutil.iter_modules(package.__path__) if module.ispkg):
            own = vars(importlib.import_module(f"{package.__name__}.{locale.name}").Provider)
            for name in _LISTS & own.keys():
                listed = own[name].values() if name.endswith("_NAMES") else own[name]
                found.add(tuple(sorted(word for word in listed if isinstance(word, str))))
    return [list(words) for words in sorted(found) if words]
