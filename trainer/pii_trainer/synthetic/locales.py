"""Names, places and addresses of many countries, from Faker."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from random import Random
from typing import Any

from pii_manifests.errors import PiiError

# A locale that is repeated is drawn more often.
_NAME_LOCALES = (
    "en_US " * 16 + "en_GB en_NZ en_IN en " * 3 + "en_IE en_KE en_NG en_PK en_TH de_DE de_AT de_CH fr_FR "
    "fr_BE fr_CA fr_DZ es_ES es_MX es_CO it_IT it_IT pt_BR pt_PT nl_NL nl_BE sv_SE da_DK no_NO fi_FI et_EE "
    "cs_CZ sk_SK sl_SI hr_HR hu_HU ro_RO lt_LT lv_LV tr_TR id_ID sw tw_GH yo_NG zu_ZA uz_UZ pl_PL is_IS"
).split()
_OTHER_SCRIPT_LOCALES = ("ru_RU", "ru_RU", "uk_UA", "el_GR", "ar_SA", "he_IL", "hi_IN", "th_TH")
_ADDRESS_LOCALES = (
    "en_US " * 5 + "en_GB en_CA en_AU de_DE fr_FR " * 2 + "en_IN en_NZ en_IE de_AT de_CH fr_CA fr_CH es_ES "
    "es_MX es_AR es_CL it_IT pt_BR pt_PT nl_NL nl_BE sv_SE da_DK no_NO fi_FI pl_PL cs_CZ sk_SK sl_SI hr_HR "
    "hu_HU ro_RO id_ID vi_VN zu_ZA en_MS el_GR ru_RU ja_JP ko_KR"
).split()

HOME_LOCALES = {
    "de": ("de_DE", "de_DE", "de_AT", "de_CH"),
    "fr": ("fr_FR", "fr_FR", "fr_CA", "fr_CH"),
    "es": ("es_ES", "es_ES", "es_MX", "es_AR", "es_CO"),
    "pt": ("pt_BR", "pt_BR", "pt_PT"),
    "it": ("it_IT",),
    "nl": ("nl_NL", "nl_NL", "nl_BE"),
    "ru": ("ru_RU",),
    "ja": ("ja_JP",),
    "ko": ("ko_KR",),
}

_TOWN_LOCALES = ("en_IN", "id_ID", "de_DE", "pt_PT", "sv_SE", "pl_PL", "fi_FI", "hr_HR", "ro_RO")
_WORD_LOCALES = ("la", "fr_FR", "de_DE", "es_ES", "it_IT", "nl_NL", "pl_PL")
_NAME = re.compile(r"[^.,˜]{2,}")

NameLists = tuple[tuple[str, ...], tuple[str, ...]]


def _faker_module(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise PiiError("Generating training data needs Faker: pip install 'pii-worker[train]'") from None


@cache
def name_lists(locale: str) -> NameLists:
    """First and last names, sorted because some locales keep theirs in sets."""
    provider = _faker_module(f"faker.providers.person.{locale}").Provider

    def gather(prefix: str) -> tuple[str, ...]:
        lists = (getattr(provider, key) for key in dir(provider) if prefix in key and "roman" not in key)
        names = {" ".join(name.split()) for found in lists if isinstance(found, Iterable) for name in found}
        return tuple(sorted(name for name in names if _NAME.fullmatch(name)))

    first, last = gather("first_names"), gather("last_names")
    # Icelandic surnames are made from a parent's first name.
    return first, tuple(f"{name}sson" for name in first[::9]) if locale == "is_IS" else last


@cache
def english_words() -> tuple[str, ...]:
    """Common nouns and adjectives that are not also first names."""
    parts = _faker_module("faker.providers.lorem.en_US").Provider.parts_of_speech
    words = {word for word in (*parts["noun"], *parts["adjective"]) if word.isalpha() and len(word) > 2}
    return tuple(sorted(words - {name.lower() for name in name_lists("en_US")[0]}))


@cache
def words_of_class(part_of_speech: str) -> tuple[str, ...]:
    """Common English words whose `part_of_speech` is noun, verb, adjective or adverb."""
    return tuple(_faker_module("faker.providers.lorem.en_US").Provider.parts_of_speech[part_of_speech])


@cache
def chinese_words() -> tuple[str, ...]:
    """Common Chinese words."""
    return tuple(_faker_module("faker.providers.lorem.zh_CN").Provider.word_list)


@cache
def foreign_words() -> tuple[str, ...]:
    """Lower-case words of several European languages."""
    providers = (_faker_module(f"faker.providers.lorem.{locale}").Provider for locale in _WORD_LOCALES)
    return tuple(
        sorted({word for p in providers for word in p.word_list if word.islower() and len(word) > 3})
    )


@cache
def towns() -> tuple[str, ...]:
    """Real towns all over the world, most of them obscure."""
    names = {place[2] for place in _faker_module("faker.providers.geo").Provider.land_coords}
    for locale in _TOWN_LOCALES:
        names.update(_faker_module(f"faker.providers.address.{locale}").Provider.cities)
    return tuple(sorted(names))


@cache
def russian_name_lists(sex: str) -> tuple[tuple[str, ...], ...]:
    """First names, patronymics and surnames for `sex`, which is `male` or `female`."""
    provider = _faker_module("faker.providers.person.ru_RU").Provider
    return tuple(tuple(getattr(provider, f"{part}_names_{sex}")) for part in ("first", "middle", "last"))


def draw_name_lists(rng: Random) -> NameLists:
    """The first and last names of a country that `rng` picks."""
    return name_lists(rng.choice(_OTHER_SCRIPT_LOCALES if rng.random() < 0.015 else _NAME_LOCALES))


def _sort_lists(provider: Any) -> None:
    """Some locales make these lists from sets, whose order differs between processes."""
    for key in ("cities", "first_names", "last_names"):
        if isinstance(found := getattr(provider, key, None), list | tuple):
            setattr(provider, key, sorted(found))


class Locales:
    """Fakers that all draw from one random source."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._fakers: dict[str, Any] = {}

    def draw(self, method: str, locale: str | None = None) -> str:
        """What Faker's `method` gives in `locale`, by default a random one."""
        locale = locale or self._rng.choice(_ADDRESS_LOCALES)
        if locale not in self._fakers:
            providers = [f"faker.providers.{name}" for name in ("address", "person", "date_time")]
            faker = _faker_module("faker").Factory.create(locale, providers, use_weighting=False)
            faker.random = self._rng
            for provider in faker.providers:
                _sort_lists(provider)
            self._fakers[locale] = faker
        value = str(getattr(self._fakers[locale], method)())
        return re.sub(r" *\n *", "\n", re.sub(" +", " ", value)).strip()
