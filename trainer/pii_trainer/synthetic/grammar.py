"""Where a name changes the words around it, or they change it: Russian cases and Korean particles."""

import re
from random import Random

from .locales import russian_name_lists

CASES = ("genitive", "dative", "accusative", "instrumental", "prepositional")
# What to replace, and its replacement in each of CASES. The first pattern that matches decides.
_Endings = tuple[tuple[str, str], ...]
_NOUNS_IN_A: _Endings = (
    ("(?<=и)я$", "и и ю ей и"),
    ("я$", "и е ю ей е"),
    ("(?<=[жшчщ])а$", "и е у ей е"),
    ("(?<=[гкх])а$", "и е у ой е"),
    ("а$", "ы е у ой е"),
)
_MALE: _Endings = (
    *_NOUNS_IN_A,
    ("(?<=Пав)ел$", "ла лу ла лом ле"),
    ("(?<=^Л)ев$", "ьва ьву ьва ьвом ьве"),
    ("(?<=и)й$", "я ю я ем и"),
    ("[йь]$", "я ю я ем е"),
    ("(?<=[жшчщц])$", "а у а ем е"),
    ("(?<![еиоуыэю])$", "а у а ом е"),
)
_GIVEN: dict[str, _Endings] = {"male": _MALE, "female": (*_NOUNS_IN_A, ("ь$", "и и ь ью и"))}
_SURNAMES: dict[str, _Endings] = {
    "male": (("(?<=[оеё]в|[иы]н)$", "а у а ым е"), ("(?<=к)ий$", "ого ому ого им ом"), *_MALE),
    "female": (("(?<=[оеё]в|[иы]н)а$", "ой ой у ой ой"), ("ая$", "ой ой ую ой ой")),
}

# Slots for Korean particles: the form after a consonant, and after a vowel.
PARTICLES = {
    "ko_subject": ("이", "가"),
    "ko_topic": ("은", "는"),
    "ko_object": ("을", "를"),
    "ko_and": ("과", "와"),
    "ko_with": ("이랑", "랑"),
    "ko_call": ("아", "야"),
    "ko_familiar": ("이", ""),
}


def russian_name(rng: Random, case: str) -> str:
    """A name in one of `CASES`: whole, in part or with initials."""
    sex = rng.choice(("male", "female"))
    given, patronymic, surname = map(rng.choice, russian_name_lists(sex))
    first, middle, last = declined((given, patronymic, surname), sex, case)
    initials = f"{first[0]}.{rng.choice(('', ' '))}{middle[0]}."
    forms = (f"{last} {first} {middle}", f"{first} {middle}", f"{last} {initials}", f"{initials} {last}")
    return rng.choice((*forms, first, first, last, last, *[f"{first} {last}"] * 3))


def declined(name: tuple[str, str, str], sex: str, case: str) -> tuple[str, ...]:
    """A first name, patronymic and surname in `case`. `sex` is `male` or `female`."""

    def decline(word: str, endings: _Endings) -> str:
        for pattern, forms in endings:
            if found := re.search(pattern, word):
                return word[: found.start()] + forms.split()[CASES.index(case)]
        return word

    return tuple(map(decline, name, (_GIVEN[sex], _GIVEN[sex], _SURNAMES[sex])))


def particle(slot: str, before: str) -> str:
    """The form of one of `PARTICLES` that follows the text `before`."""
    syllable = before[-1:]
    # Unicode orders syllables so that every 28th has no final consonant.
    closed = "가" <= syllable <= "힣" and (ord(syllable) - ord("가")) % 28 != 0
    return PARTICLES[slot][0 if closed else 1]
