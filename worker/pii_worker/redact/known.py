"""The values that are masked wherever they recur, kept searchable while more are added."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pii_worker.repeat import Finder

# Up to this much text, trying each value on it is cheaper than indexing the values.
_SHORT_TEXT = 4096
_GROWTH = 8


class KnownValues:
    """With `budget`, a number of characters, the values learnt longest ago are forgotten."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._size = 0
        self._kinds: dict[str, str] = {}
        self._fresh: list[str] = []
        # A finder cannot be added to. Each is many times the next, so a value is seldom indexed again.
        self._indexes: list[tuple[list[str], Finder]] = []
        self._searched = 0

    def add(self, value: str, kind: str) -> None:
        if value not in self._kinds:
            self._kinds[value] = kind
            self._fresh.append(value)
            self._size += len(value)

    def forget_oldest(self) -> None:
        if self._budget is None or self._size <= self._budget:
            return
        kinds, self._kinds = self._kinds, {}
        for value, kind in kinds.items():
            if self._size > self._budget // 2:
                self._size -= len(value)
            else:
                self._kinds[value] = kind
        self._fresh, self._indexes = list(self._kinds), []

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def find(self, texts: Sequence[str]) -> Iterator[tuple[int, int, int, str]]:
        """Each whole-word occurrence: the text's index, start, end and kind."""
        joined = "\0".join(texts)
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        for finder in self._finders(joined):
            for start, end in finder.find(joined):
                index = bisect_right(starts, start) - 1
                if end < starts[index + 1]:
                    yield index, start - starts[index], end - starts[index], self._kinds[joined[start:end]]

    def _finders(self, text: str) -> list[Finder]:
        self._searched += len(text)
        if self._searched <= _SHORT_TEXT:
            return [Finder(value for value in self._kinds if value in text)]
        if self._fresh:
            values, self._fresh = self._fresh, []
            while self._indexes and len(self._indexes[-1][0]) < _GROWTH * len(values):
                values = self._indexes.pop()[0] + values
            self._indexes.append((values, Finder(values)))
        return [finder for _, finder in self._indexes]
