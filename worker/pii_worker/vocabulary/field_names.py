"""What the name of a column or a key says of its values. The words are in `field_names.toml`.

Formats use this to tell a header from a row of data, and the rules to judge a column by its header.
"""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from pii_worker.vocabulary import phrases, read_table

LONGEST_NAME = 80

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[\u0400-\u04ff]+|[^\W\d_]")
_ASIDE = re.compile(r"(?<=\w)\s*[(\[（].*")
_ACCENT = re.compile("[\u0300-\u036f]")
# A phrase this long is still itself at the end of a compound: "billingaddress", "Kundenpasswort".
_SHORTEST_IN_COMPOUND = 7


class _Vocabulary(NamedTuple):
    topics: dict[str, str]
    qualifiers: tuple[str, ...]
    says_nothing: frozenset[str]
    naming: frozenset[str]


def topic(name: str) -> str | None:
    """The topic in `field_names.toml` that `name` belongs to, if any."""
    return _topic(name) if len(name) <= LONGEST_NAME else None


def is_personal(name: str) -> bool:
    """Whether `name` plainly announces personal values or credentials."""
    return topic(name) not in (None, "maybe", "thing")


def is_field_name(text: str) -> bool:
    """Whether `text` is a known name and nothing more, as "Last name" is and "Maria Tel" is not."""
    return len(text) <= LONGEST_NAME and _key(text) in _vocabulary().topics and not re.search(r"\d", text)


def says_nothing(name: str) -> bool:
    """Whether `name` is one such as "value" or "3", which could stand over anything."""
    return len(name) <= LONGEST_NAME and _key(name) in _vocabulary().says_nothing


def is_naming(name: str) -> bool:
    """Whether the value under `name` is the name of another field, as in `{"key": "PIN", "value": 1}`."""
    return len(name) <= LONGEST_NAME and _key(name) in _vocabulary().naming


@lru_cache(maxsize=4096)
def _topic(name: str) -> str | None:
    vocabulary = _vocabulary()
    words = _words(_ASIDE.sub("", name))
    while words:
        for first in range(len(words)):
            phrase = "".join(words[first:])
            found = vocabulary.topics.get(phrase) or vocabulary.topics.get(phrase.removesuffix("s"))
            if found:
                return found
        for first in range(1, len(words[-1]) - _SHORTEST_IN_COMPOUND + 1):
            if found := vocabulary.topics.get(words[-1][first:]):
                return found
        # A Chinese or Korean qualifier is two words here, since each character is one.
        endings = (count for count in (2, 1) if "".join(words[-count:]) in vocabulary.qualifiers)
        words = words[: -next(endings, len(words))]
    return None


def _words(name: str) -> list[str]:
    if not name.isascii():
        name = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", name)))
    return [word.lower() for word in _WORD.findall(name.replace("ß", "ss"))]


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return "".join(_words(name))


@cache
def _vocabulary() -> _Vocabulary:
    data = read_table("field_names")
    return _Vocabulary(
        {_key(phrase): name for name, listed in data["topics"].items() for phrase in phrases(listed)},
        tuple(data["qualifiers"].split()),
        frozenset(map(_key, ["", *data["says_nothing"].split(",")])),
        frozenset(map(_key, data["naming"].split(","))),
    )
