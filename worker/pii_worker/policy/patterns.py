"""Users' regular expressions, on RE2 and under a budget of processor time.

One RE2 search is linear, but finding every match need not be: for `a.*z|a`, each search reads on to the end
of the line before it settles for one letter. So the time spent in RE2 is added up, and the request is refused
once that passes an allowance which grows with the text and the matches.

A call into RE2 cannot be interrupted. A long text is therefore first searched in parts that each end soon. A
short text is first given to all patterns at once, so that its cost hardly grows with their number.
"""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from weakref import WeakValueDictionary

import re2

from pii_worker.errors import LimitError, PolicyError
from pii_worker.limits import MAX_MATCHES, PATTERN_WORK_MS
from pii_worker.monitor import Monitor
from pii_worker.text.offsets import from_utf8

# What honest work takes, several times over.
_SECONDS_PER_STEP = 30e-6  # A search, or a match.
_SECONDS_PER_BYTE = 25e-9
_MATCHES_PER_CHECK = 8
# At worst a search runs every instruction of its program for each byte. This many take a few tenths of a
# second.
_UNWATCHED_STEPS = 10_000_000
_SHORTEST_PART = 1024
_LARGEST_SET = 100_000
# Beyond these RE2 takes as long to parse a pattern, mostly to find that it is too large.
_LONGEST_SOURCE = 100_000
_MOST_UNICODE_CLASSES = 1000


class Budget:
    """One request's allowance of matches and processor time. Waiting for other threads does not count."""

    def __init__(self, text_length: int = 0, monitor: Monitor | None = None) -> None:
        self.matches_left = MAX_MATCHES
        self._seconds_left = PATTERN_WORK_MS / 1000 + text_length * _SECONDS_PER_BYTE
        self._monitor = monitor or Monitor()

    def charge(self, since: float, steps: int, name: str) -> float:
        """Pay for the thread's time `since` then, in which the pattern `name` took `steps`. Returns now."""
        self._monitor.check()
        now = time.thread_time()
        self._seconds_left += steps * _SECONDS_PER_STEP - (now - since)
        if self._seconds_left < 0:
            raise LimitError(
                "pattern_work",
                PATTERN_WORK_MS,
                f"the policy's patterns used up their work budget at {name}; use fewer, or bound their "
                "repeats, as in .{0,80} for .*",
            )
        return now

    def check_matches(self, count: int, name: str) -> None:
        """Raise if `count` more matches would be too many. `name` is the policy's key that gave the last."""
        self._monitor.check()
        if count > self.matches_left:
            raise LimitError(
                "matches",
                MAX_MATCHES,
                f"the policy passed {MAX_MATCHES} matches at {name}; narrow it, or send less text at a time",
            )


class Pattern:
    """The RE2 pattern `source`. Errors call it `name`, since the source may be private."""

    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        self._regex = _regex(source, name)
        self.size: int = self._regex.programsize

    def matches_whole(self, value: bytes, budget: Budget) -> bool:
        """Whether the pattern matches UTF-8 `value` from end to end."""
        self._search_in_parts(value, budget)
        started = time.thread_time()
        match = self._regex.fullmatch(value)
        budget.charge(started, 1, self.name)
        return match is not None

    def find(self, data: bytes, budget: Budget) -> Sequence[tuple[int, int]]:
        """The non-empty matches in UTF-8 `data`, in code points."""
        self._search_in_parts(data, budget)
        ranges = list(islice(self._matches(data, budget), budget.matches_left + 1))
        budget.check_matches(len(ranges), self.name)
        return from_utf8(data, ranges)

    def _search_in_parts(self, data: bytes, budget: Budget) -> None:
        size, count = _safe_length(self.size), 0
        for start in range(0, len(data), size) if len(data) > size else ():
            matches = self._matches(data[start : start + size], budget)
            count += sum(1 for _ in islice(matches, budget.matches_left + 1 - count))
            budget.check_matches(count, self.name)

    def _matches(self, data: bytes, budget: Budget) -> Iterator[tuple[int, int]]:
        since, steps = time.thread_time(), 1
        for count, match in enumerate(self._regex.finditer(data), 1):
            start, end = match.span()
            if start < end:
                yield start, end
                steps += 1
            if count % _MATCHES_PER_CHECK == 0:
                since, steps = budget.charge(since, steps, self.name), 0
        budget.charge(since, steps, self.name)


# So that a request's policy pays only for the patterns that it adds to the worker's own.
_IN_USE: WeakValueDictionary[tuple[str, str], Pattern] = WeakValueDictionary()


class Patterns:
    """The patterns under one `key` of a policy.

    Compiling their `sources` is charged to `budget`, if given.
    """

    def __init__(self, key: str, sources: Sequence[str], budget: Budget | None) -> None:
        self._patterns: list[Pattern] = []
        for index, source in enumerate(sources):
            name = f"`{key}[{index}]`"
            pattern = _IN_USE.get((source, name))
            if pattern is None:
                started = time.thread_time()
                pattern = _IN_USE[source, name] = Pattern(source, name)
                if budget is not None:
                    budget.charge(started, 0, name)
            self._patterns.append(pattern)
        self._name = f"`{key}`"
        self._size = sum(pattern.size for pattern in self._patterns)

    def that_may_match(self, data: bytes, budget: Budget) -> Sequence[Pattern]:
        """All of the patterns, or for short `data` only those that match somewhere in it."""
        if len(self._patterns) < 2 or len(data) > _safe_length(self._size) or self._together is None:
            return self._patterns
        started = time.thread_time()
        indices = self._together.Match(data)
        budget.charge(started, 1, self._name)
        # The set's last pattern matches every text, so no match means that RE2 gave up.
        return [self._patterns[index] for index in sorted(indices)[:-1]] if indices else self._patterns

    @cached_property
    def _together(self) -> "re2.Set | None":
        if self._size > _LARGEST_SET:
            return None
        together = re2.Set.SearchSet(_options())
        try:
            for source in (*(pattern.source for pattern in self._patterns), r"\z"):
                together.Add(source.encode())
            together.Compile()
        except re2.error:
            return None
        return together


def _safe_length(program_size: int) -> int:
    return max(_SHORTEST_PART, _UNWATCHED_STEPS // program_size)


def _options() -> "re2.Options":
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return options


def _regex(source: str, name: str) -> "re2._Regexp":
    if len(source) <= _LONGEST_SOURCE:
        escapes = re.findall(r"\\.", source)
        if "\\C" in escapes:
            raise PolicyError(f"the pattern {name} uses \\C, which can cut a character; use . instead")
        if escapes.count("\\p") + escapes.count("\\P") <= _MOST_UNICODE_CLASSES:
            try:
                return re2.compile(source.encode(), _options())
            except (re2.error, UnicodeError):
                pass
    raise PolicyError(
        f"the pattern {name} is too large or not valid RE2, which has no lookaround or backreferences"
    )
