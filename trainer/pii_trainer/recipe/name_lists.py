"""Names from the public lists, to swap into real text beside those that the text has itself."""

import csv
import gzip
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

from pii_trainer.datasets import Example
from pii_trainer.synthetic.variation import PERSON
from pii_worker.text.spans import Span

_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ'-]{2,}")
_HAN = re.compile(r"[\u4e00-\u9fff]+")
_WORLD = ("world_popular", "world_faker")
# The lists that hold a language's own names. Russian names inflect, so they come from real text alone.
_OWN = {
    "en": ("en_us_census", "en_us_births"),
    "es": ("es_census",),
    "pt": ("pt_br_census", "es_census"),
    "de": ("de_cologne_births",),
    "fr": (),
    "it": (),
    "nl": (),
}
FILES = sorted(f"{name}.tsv.gz" for name in {*_WORLD, "ja_names", "zh_surnames"}.union(*_OWN.values()))


def listed_names(folder: Path, language: str, count: int, rng: Random) -> Iterator[Example]:
    """Up to `count` names for text in `language`, each as an example that is only the name."""
    for _ in range(count):
        if name := _draw(folder, language, rng):
            yield Example(name, (Span(0, len(name), PERSON),))


def _draw(folder: Path, language: str, rng: Random) -> str:
    if language in ("ja", "zh"):
        family = _names(folder, "ja_names" if language == "ja" else "zh_surnames", "surname", _HAN)
        given = _names(folder, "ja_names" if language == "ja" else "world_faker", "given", _HAN, language)
        return rng.choice(family) + (rng.choice(given) if rng.random() < 0.75 else "")
    if language not in _OWN:
        return ""
    parts = rng.choice((["given"], ["surname"], ["given", "surname"], ["given", "surname"]))
    source = rng.choice((*_WORLD, *_OWN[language]))
    pools = (
        _names(folder, source, part, _LATIN) or _names(folder, _WORLD[1], part, _LATIN) for part in parts
    )
    return " ".join(rng.choice(pool).title() for pool in pools)


@cache
def _names(folder: Path, source: str, part: str, script: re.Pattern[str], locale: str = "") -> list[str]:
    with gzip.open(folder / f"{source}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        found = (row["name"] for row in rows if row["part"] == part and row["locale"].startswith(locale))
        return sorted(filter(script.fullmatch, set(found)))
