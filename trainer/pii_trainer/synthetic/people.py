"""Made-up people, whose names, user names and mail addresses agree within an example."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from .locales import HOME_LOCALES, draw_name_lists, name_lists, russian_name_lists

Word = Callable[[str], str]

# In a further language, the share of people who have a name of that language.
_LOCAL = 0.8


@dataclass(frozen=True, slots=True)
class Person:
    """The forms of one name. The ASCII ones go into user names and mail addresses."""

    first: str
    last: str
    full: str
    first_ascii: str
    last_ascii: str


# The slots that read from a person.
PARTS: dict[str, Callable[[Person], str]] = {
    "p_first": lambda person: person.first,
    "p_last": lambda person: person.last,
    "p_full": lambda person: person.full,
    "p_upper": lambda person: person.full.upper(),
    "p_lower": lambda person: person.full.lower(),
    "p_first_lower": lambda person: person.first.lower(),
    "p_initial": lambda person: person.first[0],
    "p_last_initial": lambda person: person.last[0].upper(),
    "p_first_upper": lambda person: person.first.upper(),
    "p_last_upper": lambda person: person.last.upper(),
    "fn": lambda person: person.first_ascii,
    "ln": lambda person: person.last_ascii,
    "fi": lambda person: person.first_ascii[0],
    "li": lambda person: person.last_ascii[0],
    "fn_title": lambda person: person.first_ascii.title(),
    "ln_title": lambda person: person.last_ascii.title(),
}


def draw_person(rng: Random, language: str, word: Word) -> Person:
    """Someone who might appear in a text in `language`. `word` draws from that language's word lists."""
    if language in HOME_LOCALES and rng.random() < _LOCAL:
        first, last, full = _local(rng, language, word)
        return _person(first, last, full, word)
    chinese, pinyin = (0.88, 0.92) if language == "zh" else (0.015, 0.09)
    roll = rng.random()
    if roll < chinese:
        return _chinese(rng, word)
    if roll < pinyin:
        first, last = _pinyin(rng, word)
        full = f"{last} {first}" if rng.random() < 0.65 else f"{first} {last}"
        return Person(first, last, full, first.lower(), last.lower())
    return _international(rng, word)


def _local(rng: Random, language: str, word: Word) -> tuple[str, str, str]:
    """A first, last and full name, in the order and script of `language`."""
    if language in ("ja", "ko"):
        first, last = word("given_name"), word("family_name")
        gap = rng.choice(("", "", " ")) if language == "ja" else ""
        return first, last, word("foreign_name") if rng.random() < 0.12 else last + gap + first
    if language == "ru" and rng.random() < 0.12:
        first, last = word("given_name"), word("family_name")
        return first, last, f"{first} {last}"
    if language == "ru":
        first, middle, last = map(rng.choice, russian_name_lists(rng.choice(("male", "female"))))
        forms = (f"{last} {first} {middle}", f"{first} {middle}", f"{last} {first[0]}.{middle[0]}.")
        return first, last, rng.choice((*forms, f"{first} {last}", f"{first} {last}"))
    firsts, lasts = name_lists(rng.choice(HOME_LOCALES[language]))
    first, last = rng.choice(firsts), rng.choice(lasts)
    has_two_surnames = language in ("es", "pt") and rng.random() < 0.5
    return first, last, f"{first} {last} {rng.choice(lasts)}" if has_two_surnames else f"{first} {last}"


def _pinyin(rng: Random, word: Word) -> tuple[str, str]:
    return "".join(word("pinyin_given") for _ in range(rng.choice((1, 2, 2)))).title(), word("pinyin_surname")


def _chinese(rng: Random, word: Word) -> Person:
    last = word("han_surname")
    given = "".join(word("han_given") for _ in range(rng.choice((1, 2, 2))))
    # One character is not used alone as a name.
    familiar = given if len(given) == 2 else rng.choice(("小" + given, "阿" + given, given * 2, last + given))
    first_ascii, last_ascii = _pinyin(rng, word)
    full = word("han_foreign_name") if rng.random() < 0.03 else last + given
    return Person(familiar, last, full, first_ascii.lower(), last_ascii.lower())


def _international(rng: Random, word: Word) -> Person:
    firsts, lasts = draw_name_lists(rng)
    first, last = rng.choice(firsts), rng.choice(lasts)
    roll = rng.random()
    if roll < 0.12:
        first = word("everyday_first")
    elif roll < 0.24:
        first, last = word("world_first"), word("world_last")
    elif roll < 0.3:
        last = rng.choice(draw_name_lists(rng)[1])
    elif roll < 0.33:
        last = f"{last}-{rng.choice(lasts)}"
    roll = rng.random()
    if roll < 0.08:
        full = f"{first} {rng.choice(firsts)[0]}{rng.choice(('.', '.', ''))} {last}"
    elif roll < 0.13:
        full = f"{first} {rng.choice(firsts)} {last}"
    elif roll < 0.15:
        full = f"{first[0]}. {last}"
    else:
        full = f"{first} {last}"
    return _person(first, last, full, word)


def _person(first: str, last: str, full: str, word: Word) -> Person:
    """A name in another script gets an unrelated one for its mail address."""
    first_ascii = _ascii(first) or _ascii(word("everyday_first"))
    return Person(first, last, full, first_ascii, _ascii(last) or _ascii(word("world_last")))


def _ascii(name: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name.lower()))
