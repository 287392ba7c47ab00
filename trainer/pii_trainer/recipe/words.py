"""Lists of words and names, taken from Faker and from two models' vocabularies."""

import importlib
import json
import pkgutil
import re
from functools import cache
from pathlib import Path
from random import Random

from faker.providers import geo, person
from faker.providers.person import zh_CN
from huggingface_hub import hf_hub_download

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Only its vocabulary is used, as a list of common English words and names.
_ENGLISH = "google-bert/bert-base-cased"
_NAMES_A_LOCALE = 600
_COMMON_SURNAMES = 120


@cache
def english() -> list[str]:
    """Common English words and names."""
    listed = Path(hf_hub_download(_ENGLISH, "vocab.txt")).read_text(encoding="utf-8").split()
    return [word for word in listed if word.isalpha() and word.isascii()]


@cache
def names() -> list[str]:
    """First and last names from each of Faker's locales."""
    found = []
    for module in pkgutil.iter_modules(person.__path__):
        provider = importlib.import_module(f"{person.__name__}.{module.name}").Provider
        for listed in (provider.first_names, provider.last_names):
            if not isinstance(listed, property):
                # Some locales list their names in a set's order, which differs from run to run.
                found += Random(0).sample(sorted(listed), min(_NAMES_A_LOCALE, len(listed)))
    return found


@cache
def places() -> list[str]:
    """Towns all over the world."""
    return sorted({place[2] for place in geo.Provider.land_coords})


@cache
def ordinary_english() -> list[str]:
    """Lower-case English words that are not also names."""
    taken = {name.lower() for name in names()}
    return [word for word in english() if word.islower() and len(word) > 3 and word not in taken]


@cache
def ordinary_chinese() -> list[str]:
    """Without three-character words that start with a surname, since most of those are people."""
    pieces = json.loads(Path(hf_hub_download(BASE, "tokenizer.json")).read_bytes())["model"]["vocab"]
    surnames = {*list(zh_CN.Provider.last_names)[:_COMMON_SURNAMES], "习", "毛"}
    words = (text for text, _ in pieces if re.fullmatch(r"[\u4e00-\u9fff]{2,4}", text))
    return [word for word in words if len(word) != 3 or word[0] not in surnames]
