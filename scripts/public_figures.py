"""Check and extend the list of public figures, keeping off it any name that many private people share.

A listed name is not masked, so each private bearer is a leak. Bearers are estimated as the population times
the share of each part of the name, in the country where that is highest. The frequency lists are thin for
India, Africa, China, Korea and the Arab world: judge such names yourself before adding them.
"""

import argparse
import csv
import gzip
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

LIST = Path(__file__).absolute().parents[1] / "worker" / "pii_worker" / "vocabulary" / "public_figures.txt"
# Names that a reader always takes for the famous bearer. These may have more private ones.
HOUSEHOLD = Path(__file__).with_name("household_names.txt")
MOST_BEARERS, MOST_FOR_HOUSEHOLD = 50, 1_500

# The population, and for given names and surnames the weight that stands for all of it.
_COUNTED = {
    "en_us_census": (330e6, 200, 100),
    "en_us_births": (330e6, 776, 100),
    "es_census": (47e6, 47e6, 47e6),
}
_UNCOUNTED = ("world_faker", "world_popular", "pt_br_census", "de_cologne_births", "ja_names")
# The estimate where the lists show that a name is common, but not how common.
_COMMON = 300
# A guess at how many people of a country bear one of its listed surnames.
_LISTED_PEOPLE = 10e6
# The census gives this share to every surname that is too rare to count.
_RARE = 2e-6
_INITIAL = 1 / 15
# A guess at the share of people who go by two given names, as in Juan Carlos.
_TWO_GIVEN = 0.1
_PARTICLES = {"de", "del", "der", "den", "di", "da", "du", "la", "le", "van", "von", "of", "the", "y", "bin"}
_SUFFIXES = {"jr", "sr"}
_TITLED = re.compile(r"(Mrs?|Dr|St|Saint|President|General|Captain|Chief|Father|Lady|Lord|King|Prince)\b")


def unaccented(name: str) -> str:
    """`name` without the accents of Latin letters."""
    plain = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", name))
    return unicodedata.normalize("NFC", plain).replace("ø", "o").replace("ł", "l").replace("ё", "е")


def spellings(name: str) -> set[str]:
    """`name` as people type it: with or without accents, and the stops and spaces of initials."""
    close = re.sub(r"(?<=\b[A-Z]\.) (?=[A-Z]\.)", "", name)
    forms = {name, close, re.sub(r"(?:(?<=\b[A-Z])|(?<=\bJr))\.", "", close)}
    return forms | set(map(unaccented, forms))


def _key(name: str) -> str:
    return unaccented(name).lower().replace("'", "")


def _rows(folder: Path, name: str) -> Iterator[dict[str, str]]:
    with gzip.open(folder / f"{name}.tsv.gz", "rt", encoding="utf-8") as file:
        yield from csv.DictReader(file, delimiter="\t")


class Bearers:
    """Estimates of how many people have a name, from a folder of name frequencies."""

    def __init__(self, folder: Path) -> None:
        self._shares: dict[tuple[str, str, str], float] = defaultdict(float)
        for source, (_, given, surname) in _COUNTED.items():
            for row in _rows(folder, source):
                whole = given if row["part"] == "given" else surname
                self._shares[source, row["part"], _key(row["name"])] += float(row["weight"]) / whole
        self._locales: dict[tuple[str, str], set[str]] = defaultdict(set)
        for source in _UNCOUNTED:
            for row in _rows(folder, source):
                self._locales[row["part"], _key(row["name"])].add(row["locale"])
        self._sizes = Counter((row["locale"], row["part"]) for row in _rows(folder, "world_faker"))

    def __call__(self, name: str) -> float:
        """The expected number of people called `name`."""
        words = [word for word in re.split(r"[ .]+", _key(name)) if word and word not in _SUFFIXES]
        words = [word for word in words if word not in _PARTICLES]
        if len(words) == 1 and " " not in name:
            return self._of_word(words[0])
        counted = max(self._counted(source, words) for source in _COUNTED)
        return max(counted, self._uncounted(*words) if len(words) == 2 else 0)

    def _share(self, source: str, part: str, word: str) -> float:
        if source == "en_us_births" and part == "surname":
            source = "en_us_census"
        is_initial = len(word) == 1 and word != "x"
        return _INITIAL if is_initial else self._shares.get((source, part, word), _RARE)

    def _counted(self, source: str, words: list[str]) -> float:
        first, *rest = words
        shares = [max(self._share(source, part, word) for part in ("given", "surname")) for word in rest[:-1]]
        last = self._share(source, "surname", words[-1])
        if len(words) == 2:
            last = max(last, self._share(source, "given", words[-1]) * _TWO_GIVEN)
        shares += [self._share(source, "given", first), last]
        return _COUNTED[source][0] * math.prod(shares)

    def _uncounted(self, first: str, last: str) -> float:
        """A guess for the countries that only list their usual names."""
        given, surname = self._locales["given", first], self._locales["surname", last]
        # A bare country code marks one of that country's commonest names.
        if {locale[-2:] for locale in given} & (surname - {"US", "ES"}):
            return _COMMON
        share = max(self._share(source, "given", first) for source in _COUNTED)
        guesses = (
            _LISTED_PEOPLE * max(share, 1 / self._sizes[locale, "given"]) / self._sizes[locale, "surname"]
            for locale in given & surname - {"en_US", "en_NZ", "es_ES"}
            if self._sizes[locale, "given"] and self._sizes[locale, "surname"]
        )
        return max(guesses, default=0)

    def _of_word(self, word: str) -> float:
        parts = ("given", "surname")
        counts = [
            people * share
            for source, (people, _, _) in _COUNTED.items()
            for part in parts
            if (share := self._share(source, part, word)) > _RARE * 1.01
        ]
        # A whole Chinese or Korean name is one word, and a short one is seldom unique.
        is_short = len(word) == 2 or (len(word) == 3 and "가" <= word[0] <= "힣")
        if any(self._locales[part, word] for part in parts) or (
            is_short and self._locales["surname", word[0]]
        ):
            counts.append(_COMMON)
        return max(counts, default=0)


def wordnet_people(nouns: Path) -> Iterator[str]:
    """The names of the instances in noun.person. A surname alone, or with a title, could be anybody's."""
    for line in nouns.read_text(encoding="utf-8").splitlines():
        fields = line.partition(" | ")[0].split()
        if line.startswith(" ") or fields[1] != "18" or "@i" not in fields:
            continue
        for lemma in fields[4 : 4 + 2 * int(fields[3], 16) : 2]:
            name = re.sub("^(Sir|Dame) ", "", lemma.replace("_", " "))
            words = [word for word in name.split() if word.lower() not in _PARTICLES]
            if len(words) > 1 and all(word[0].isupper() for word in words) and not _TITLED.match(name):
                yield name


def _entries(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]


def main() -> int:
    """Print each name that is refused, and rewrite the list unless it is only to be checked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, help="the folder of name frequencies, such as es_census.tsv.gz")
    parser.add_argument("--add", type=Path, metavar="FILE", help="further names, one a line")
    parser.add_argument("--wordnet", type=Path, metavar="FILE", help="add the people of WordNet's data.noun")
    parser.add_argument("--check", action="store_true", help="change nothing; exit with 1 on any refusal")
    options = parser.parse_args()
    names = _entries(LIST) + (_entries(options.add) if options.add else [])
    names += wordnet_people(options.wordnet) if options.wordnet else []
    household = {form for name in _entries(HOUSEHOLD) for form in spellings(name)}
    bearers = Bearers(options.lists)
    estimates = {name: max(map(bearers, spellings(name))) for name in names}
    refused = {
        name: count
        for name, count in estimates.items()
        if count > (MOST_FOR_HOUSEHOLD if name in household else MOST_BEARERS)
    }
    for name, count in sorted(refused.items()):
        print(f"{name}\t{count:.0f}")
    if options.check:
        return int(bool(refused))
    header = [line for line in LIST.read_text(encoding="utf-8").splitlines() if line.startswith("#")]
    kept = {form for name in estimates.keys() - refused for form in spellings(name)}
    LIST.write_text("\n".join([*header, *sorted(kept), ""]), encoding="utf-8")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
