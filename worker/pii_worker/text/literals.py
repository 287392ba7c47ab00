"""Searching for many known values at once, with an Aho-Corasick automaton.

The automaton holds only the first characters of each value, which bounds its memory; the rest is compared
where those match. An automaton cannot grow, so values that are added later get one of their own.
"""

import re
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation

from pii_worker.errors import LimitError
from pii_worker.limits import MAX_MATCHES
from pii_worker.text.characters import UNSPACED
from pii_worker.text.view import without_surrogates

_IN_WORD = re.compile(rf"[^\W{UNSPACED}]|[\u0300-\u036f]")
_HEAD = 48
# While it is built, an automaton takes some 60 bytes a character, so a long list gets several.
_MOST_IN_GROUP = 1 << 15
# The library lists all matches of a text at once, so a long text is searched in blocks.
_BLOCK = 1 << 14
# Only values that are made of each other, such as "aa", "aaa" and "aaaa", come near this.
_MOST_TRIES_PER_CHARACTER = 4
_CHARACTERS_PER_TRY = 2048


class Finder:
    """Finds `values`: with `whole_words` only between word edges (Chinese needs none), or else anywhere."""

    def __init__(self, values: Iterable[str] = (), *, whole_words: bool = True) -> None:
        self._whole_words = whole_words
        self._known: set[str] = {""}
        self._groups: list[_Group] = []
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        """Search for `values` too from now on."""
        fresh = [
            value for value in dict.fromkeys(map(without_surrogates, values)) if value not in self._known
        ]
        self._known.update(fresh)
        # Groups shrink geometrically, so a value is indexed again only a logarithmic number of times.
        while self._groups and len(self._groups[-1].values) <= min(4 * len(fresh), _MOST_IN_GROUP - 1):
            fresh = self._groups.pop().values + fresh
        self._groups += (
            _Group(fresh[at : at + _MOST_IN_GROUP]) for at in range(0, len(fresh), _MOST_IN_GROUP)
        )

    def find(self, text: str) -> list[tuple[int, int]]:
        """The places of the values in `text`, which holds no lone surrogate. Sorted; they may overlap."""
        return sorted(self.places(text))

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        """The same as they are found, in no order."""
        for group in self._groups:
            for start, end in group.find(text):
                if not (self._whole_words and (is_inside_word(text, start) or is_inside_word(text, end))):
                    yield start, end


class _Group:
    def __init__(self, values: list[str]) -> None:
        self.values = values
        self._members = set(values)
        lengths: dict[str, set[int]] = {}
        for value in values:
            lengths.setdefault(value[:_HEAD], set()).add(len(value))
        self._lengths = [tuple(its) for its in lengths.values()]
        self._automaton = AhoCorasick(
            lengths, implementation=Implementation.ContiguousNFA, store_patterns=False
        )

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        tries_left = MAX_MATCHES + _MOST_TRIES_PER_CHARACTER * len(text)
        for block in range(0, len(text), _BLOCK):
            matches = self._automaton.find_matches_as_indexes(
                text[block : block + _BLOCK + _HEAD], overlapping=True
            )
            for head, offset, _ in matches:
                start = block + offset
                for length in self._lengths[head] if offset < _BLOCK else ():
                    tries_left -= 1 + length // _CHARACTERS_PER_TRY
                    if tries_left < 0:
                        raise _too_many_matches()
                    if start + length <= len(text) and text[start : start + length] in self._members:
                        yield start, start + length


def _too_many_matches() -> LimitError:
    message = (
        "the listed values match each place of the text many times; remove those that are part of others"
    )
    return LimitError("matches", MAX_MATCHES, message)


def is_inside_word(text: str, index: int) -> bool:
    """Whether letters or digits stand on both sides of `index`, in a script that has spaces."""
    return bool(index and _IN_WORD.match(text, index - 1) and _IN_WORD.match(text, index))
