"""Users' regular expressions, on RE2 and under a budget.

One RE2 search is linear, but finding every match need not be: for `a.*z|a`, each search reads on to the end
of the line before it settles for one letter.
"""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from weakref import WeakValueDictionary

import re2

from pii_worker.errors import LimitError, PolicyError
from pii_worker.limits import MAX_MATCHES, PATTERN_WORK_MS
from pii_worker.text.offsets import from_utf8
from pii_worker.watch import Watch

# What honest work takes, several times over. Only time beyond it comes out of the budget.
_SECONDS_PER_MATCH = 30e-6
_SECONDS_PER_SEARCH = 30e-6
_SECONDS_PER_BYTE = 25e-9
_MATCHES_PER_CHECK = 8
# Windows counts processor time in ticks of 16 ms, so one quick search is billed for the thousands before it.
_MOST_CREDIT_SECONDS = 0.05
# A call into RE2 cannot be interrupted. At worst a search runs every instruction of its program for each
# byte, and this many such steps take a few tenths of a second.
_UNWATCHED_STEPS = 10_000_000
_SHORTEST_PART = 1024
# Beyond these RE2 takes as long to parse a pattern, mostly to find that it is too large.
_LONGEST_SOURCE = 100_000
_MOST_UNICODE_CLASSES = 1000


class Budget:
    """One request's allowance of matches and processor time. Waiting for other threads does not count."""

    def __init__(self, text_length: int = 0, watch: Watch | None = None) -> None:
        self.matches_left = MAX_MATCHES
        self._seconds_left = PATTERN_WORK_MS / 1000 + text_length * _SECONDS_PER_BYTE
        self._credit = 0.0
        self._watch = watch or Watch()

    def spend(self, seconds: float, name: str) -> None:
        """`seconds` is the time beyond what honest work takes, and so may be negative."""
        owed = seconds - self._credit
        self.foresee(owed, name)
        self._seconds_left -= max(0, owed)
        self._credit = min(max(0, -owed), _MOST_CREDIT_SECONDS)

    def foresee(self, seconds: float, name: str) -> None:
        self._watch.check()
        if seconds > self._seconds_left:
            raise LimitError(
                "pattern_work",
                PATTERN_WORK_MS,
                f"the policy's patterns used up their work budget at {name}; use fewer, or bound their "
                "repeats, as in .{0,80} for .*",
            )

    def foresee_matches(self, count: int, name: str) -> None:
        self._watch.check()
        if count > self.matches_left:
            raise LimitError(
                "matches",
                MAX_MATCHES,
                f"the policy passed {MAX_MATCHES} matches at {name}; narrow it, or send less text at a time",
            )


class Pattern:
    def __init__(self, source: str, name: str) -> None:
        self.name = name
        self._regex = _regex(source, name)
        self._part_bytes = max(_SHORTEST_PART, _UNWATCHED_STEPS // self._regex.programsize)

    def matches_whole(self, value: bytes, budget: Budget) -> bool:
        self._rehearse(value, budget)
        paid_until = time.thread_time() + _SECONDS_PER_SEARCH
        match = self._regex.fullmatch(value)
        budget.spend(time.thread_time() - paid_until, self.name)
        return match is not None

    def find(self, data: bytes, budget: Budget) -> Sequence[tuple[int, int]]:
        """The non-empty matches in UTF-8 `data`, in code points."""
        self._rehearse(data, budget)
        ranges = list(islice(self._matches(data, budget), budget.matches_left + 1))
        budget.foresee_matches(len(ranges), self.name)
        return from_utf8(data, ranges)

    def _rehearse(self, data: bytes, budget: Budget) -> None:
        """Refuse a long text before its search, by searching it in parts that each end soon."""
        if len(data) <= self._part_bytes:
            return
        started, count = time.thread_time(), 0
        for start in range(0, len(data), self._part_bytes):
            matches = self._matches(data[start : start + self._part_bytes], budget)
            count += sum(1 for _ in islice(matches, budget.matches_left + 1 - count))
            budget.foresee_matches(count, self.name)
            budget.foresee(time.thread_time() - started - count * _SECONDS_PER_MATCH, self.name)

    def _matches(self, data: bytes, budget: Budget) -> Iterator[tuple[int, int]]:
        paid_until = time.thread_time() + _SECONDS_PER_SEARCH
        for count, match in enumerate(self._regex.finditer(data), 1):
            start, end = match.span()
            if start < end:
                yield start, end
                paid_until += _SECONDS_PER_MATCH
            if count % _MATCHES_PER_CHECK == 0:
                budget.spend((now := time.thread_time()) - paid_until, self.name)
                paid_until = max(now, paid_until)
        budget.spend(time.thread_time() - paid_until, self.name)


# So that a request's policy pays only for the patterns that it adds to the worker's own.
_IN_USE: WeakValueDictionary[tuple[str, str], Pattern] = WeakValueDictionary()


def compile_patterns(key: str, sources: Sequence[str], budget: Budget | None) -> list[Pattern]:
    """The patterns under the policy's `key`."""
    patterns = []
    for index, source in enumerate(sources):
        name = f"`{key}[{index}]`"
        if (pattern := _IN_USE.get((source, name))) is None:
            started = time.thread_time()
            pattern = _IN_USE[source, name] = Pattern(source, name)
            if budget is not None:
                budget.spend(time.thread_time() - started, name)
        patterns.append(pattern)
    return patterns


def _regex(source: str, name: str) -> "re2._Regexp":
    if len(source) <= _LONGEST_SOURCE:
        escapes = re.findall(r"\\.", source)
        if "\\C" in escapes:
            raise PolicyError(f"the pattern {name} uses \\C, which can cut a character; use . instead")
        if escapes.count("\\p") + escapes.count("\\P") <= _MOST_UNICODE_CLASSES:
            options = re2.Options()
            options.log_errors = False
            options.never_capture = True
            try:
                return re2.compile(source.encode(), options)
            except (re2.error, UnicodeError):
                pass
    raise PolicyError(
        f"the pattern {name} is too large or not valid RE2, which has no lookaround or backreferences"
    )
