"""Searching for many known values at once, in time linear in the text and the values."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from pii_worker.text.characters import UNSPACED

_IN_WORD = re.compile(rf"[^\W{UNSPACED}]|[\u0300-\u036f]")
# A word of a script that uses spaces, or any one other character. A whole word is a run of these units.
_WORD_UNIT = re.compile(rf"(?:{_IN_WORD.pattern})++|.", re.DOTALL)
_CHARACTER_UNIT = re.compile(r".", re.DOTALL)
# Up to here, one `str.find` per value beats a Python step per unit.
_FEW_VALUES = 200
_LONGEST_HEAD = 32
# Work is counted in characters compared. Trying a place costs as much as this many more.
_TRY = 64
_FREE_TRIES = 1000
_TRIES_PER_CHARACTER = 2


class Finder:
    """Finds values as whole words (Chinese has no word edges, so needs none), or else anywhere."""

    def __init__(self, values: Iterable[str] = (), *, whole_words: bool = True) -> None:
        self._whole_words = whole_words
        self._known: set[str] = {""}
        self._groups: list[_Group] = []
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        fresh = [value for value in dict.fromkeys(values) if value not in self._known]
        self._known.update(fresh)
        if fresh:
            # Groups shrink geometrically, so a value is indexed again only a logarithmic number of times.
            while self._groups and len(self._groups[-1].values) <= 4 * len(fresh):
                fresh = self._groups.pop().values + fresh
            self._groups.append(_Group(fresh, self._whole_words))

    def find(self, text: str) -> list[tuple[int, int]]:
        """The places of the values, sorted. They may overlap; one inside a longer one may be left out."""
        return sorted(set(self.places(text)))

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        """The same as they are found: in no order, and some perhaps twice."""
        for group in self._groups:
            yield from group.find(text)


class _Group:
    """Tries the likely places. The automaton needs 250 bytes for each character, so it is the last resort."""

    def __init__(self, values: list[str], whole_words: bool) -> None:
        self.values = values
        self._members = set(values)
        self._whole_words = whole_words

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        work = _TRY * (_FREE_TRIES + _TRIES_PER_CHARACTER * len(text))
        for start, end in self._by_head(text) if len(self.values) > _FEW_VALUES else self._by_value(text):
            if (work := work - _TRY - (end - start)) < 0:  # Values that overlap themselves, or each other.
                yield from self._automaton.find(text)
                return
            if text[start:end] in self._members and not (
                self._whole_words and (_inside_word(text, start) or _inside_word(text, end))
            ):
                yield start, end

    def _by_value(self, text: str) -> Iterator[tuple[int, int]]:
        for value in self.values:
            start = -1
            while (start := text.find(value, start + 1)) >= 0:
                yield start, start + len(value)

    def _by_head(self, text: str) -> Iterator[tuple[int, int]]:
        sizes, lengths = self._heads
        starts = map(re.Match.start, _WORD_UNIT.finditer(text)) if self._whole_words else range(len(text))
        for start in starts:
            for size in sizes.get(text[start], ()):
                for length in lengths.get(text[start : start + size], ()):
                    if start + length <= len(text):
                        yield start, start + length

    @cached_property
    def _heads(self) -> tuple[dict[str, tuple[int, ...]], dict[str, tuple[int, ...]]]:
        """By first character, the sizes of the values' heads; and by head, the values' lengths."""
        sizes: dict[str, tuple[int, ...]] = {}
        lengths: dict[str, tuple[int, ...]] = {}
        for value in self.values:
            # A power of two, so that a place has few sizes to look up.
            size = min(_LONGEST_HEAD, 1 << len(value).bit_length() - 1)
            for table, key, number in ((sizes, value[0], size), (lengths, value[:size], len(value))):
                if number not in (known := table.get(key, ())):
                    table[key] = (*known, number)
        return sizes, lengths

    @cached_property
    def _automaton(self) -> "_Automaton":
        return _Automaton(self.values, _WORD_UNIT if self._whole_words else _CHARACTER_UNIT)


def _inside_word(text: str, index: int) -> bool:
    return bool(index and _IN_WORD.match(text, index - 1) and _IN_WORD.match(text, index))


class _Automaton:
    """Aho-Corasick over units: with words as the steps, every match is a whole word."""

    def __init__(self, values: list[str], unit_pattern: re.Pattern[str]) -> None:
        self._unit_pattern = unit_pattern
        self._next: list[dict[str, int]] = [{}]
        self._longest = [0]
        for value in values:
            state = 0
            for unit in unit_pattern.findall(value):
                state = self._next[state].setdefault(unit, len(self._next))
                if state == len(self._next):
                    self._next.append({})
                    self._longest.append(0)
            self._longest[state] = len(value)
        self._fallback = [0] * len(self._next)
        queue = list(self._next[0].values())
        for state in queue:
            for unit, child in self._next[state].items():
                self._fallback[child] = self._step(self._fallback[state], unit)
                self._longest[child] = self._longest[child] or self._longest[self._fallback[child]]
                queue.append(child)

    def _step(self, state: int, unit: str) -> int:
        while state and unit not in self._next[state]:
            state = self._fallback[state]
        return self._next[state].get(unit, 0)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        first, state = self._next[0], 0
        for match in self._unit_pattern.finditer(text):
            if state or match[0] in first:
                state = self._step(state, match[0])
                if length := self._longest[state]:
                    yield match.end() - length, match.end()
