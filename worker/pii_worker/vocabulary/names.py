"""The lists of public figures, software and eponyms, and the titles that show a person."""

import re
import unicodedata
from functools import cache
from itertools import product

from pii_worker.vocabulary import is_ordinary, read_lines, read_table, words

_NOT_A_LETTER = re.compile(r"[\W_]+")
_WORD_BEFORE = re.compile(r"([^\W\d_]+)[.,]? \Z")
_LONGEST_NAME = 60


def is_public_figure(name: str) -> bool:
    """Whether `name` is on the list, whatever its letter case, accents and punctuation."""
    return len(name) <= _LONGEST_NAME and _key(name) in _listed("public_figures")


def is_software(name: str) -> bool:
    """Whether a well-known program, service, font or algorithm is called `name`."""
    return len(name) <= _LONGEST_NAME and (_key(name) in _listed("software") or is_also_personal(name))


def is_eponym(name: str, noun: str) -> bool:
    """Whether `name` and the `noun` after it are a listed term, such as Hodgkin lymphoma."""
    return len(name) <= _LONGEST_NAME and (_key(name), noun.lower()) in _eponyms()


def is_also_personal(name: str) -> bool:
    """Whether `name` is that of a program, and of many people too."""
    return _key(name) in _listed("software_or_person")


def could_be_anything(name: str) -> bool:
    """Whether a program's `name` says little by itself, being an ordinary word or a common name too."""
    return is_ordinary(name) or is_also_personal(name)


def follows_title(text: str, start: int) -> bool:
    """Whether a title or a relation, such as "Dr" or "colleague", stands just before `text[start]`."""
    before = _WORD_BEFORE.search(text, max(0, start - 16), start)
    word = before[1] if before else ""
    return word.lower() in words("titles") or word in words("relations") or word in words("kin")


def is_total(value: str) -> bool:
    """Whether `value` is the label of a row of sums, such as "Grand total:"."""
    return value.lower().replace(" ", "").rstrip(":") in words("totals")


def _key(name: str) -> str:
    # Decomposed accents are no letters, and so go with the punctuation.
    return _NOT_A_LETTER.sub("", name if name.isascii() else unicodedata.normalize("NFKD", name)).casefold()


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(map(_key, read_lines(name)))


@cache
def _eponyms() -> frozenset[tuple[str, str]]:
    groups = read_table("eponyms").items()
    return frozenset(pair for nouns, its in groups for pair in product(map(_key, its.split()), nouns.split()))
