"""The values that are masked wherever they recur."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pii_worker.text.literals import Finder

_LONG_SECRET = 10


class KnownValues:
    """With `budget`, a number of characters, the values learnt longest ago are forgotten."""

    def __init__(self, budget: int | None = None) -> None:
        self._budget = budget
        self._size = 0
        self._kinds: dict[str, str] = {}
        self._unindexed: list[str] = []
        self._finders = _finders()

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, value: str, kind: str) -> None:
        if value not in self._kinds:
            self._kinds[value] = kind
            self._unindexed.append(value)
            self._size += len(value)

    def forget_oldest(self) -> None:
        if self._budget is None or self._size <= self._budget:
            return
        for value in list(self._kinds):
            if self._size > self._budget // 2:
                self._size -= len(value)
                del self._kinds[value]
        self._unindexed, self._finders = list(self._kinds), _finders()

    def find(self, texts: Sequence[str]) -> Iterator[tuple[int, int, int, str]]:
        """Each occurrence: the text's index, start, end and kind."""
        joined = "\0".join(texts)
        fresh, self._unindexed = self._unindexed, []
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        for anywhere, finder in self._finders.items():
            finder.add(value for value in fresh if self._counts_inside_words(value) == anywhere)
            for start, end in finder.find(joined):
                index = bisect_right(starts, start) - 1
                if end < starts[index + 1]:
                    yield index, start - starts[index], end - starts[index], self._kinds[joined[start:end]]

    def _counts_inside_words(self, value: str) -> bool:
        """`Ann` is not in `Annex`, but a password is in `mysql -p...`."""
        return self._kinds[value] == "common_secret" and len(value) >= _LONG_SECRET and not value.isalpha()


def _finders() -> dict[bool, Finder]:
    return {anywhere: Finder(whole_words=not anywhere) for anywhere in (False, True)}
