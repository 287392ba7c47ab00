"""Users' regular expressions, on RE2 and under a budget.

One RE2 search is linear, but finding every match need not be: for `a.*z|a`, each search reads on to the end
of the line before it settles for one letter.
"""

import re
import time
from collections.abc import Sequence

import re2

from pii_worker.errors import LimitError, PolicyError
from pii_worker.offsets import from_utf8
from pii_worker.watch import Watch

BUDGET_MS = 1000
# What honest work takes, several times over. Only time beyond it comes out of the budget.
_SECONDS_PER_MATCH = 30e-6
_SECONDS_PER_SEARCH = 30e-6
_SECONDS_PER_BYTE = 25e-9
_MATCHES_PER_CHECK = 8
_SAMPLES = 8
_SAMPLE_BYTES = 4096


class Budget:
    """One request's allowance of processor time. Waiting for other threads does not count against it."""

    def __init__(self, text_length: int, watch: Watch) -> None:
        self._left = BUDGET_MS / 1000 + text_length * _SECONDS_PER_BYTE
        self._watch = watch

    def spend(self, seconds: float, name: str) -> None:
        self.foresee(seconds, name)
        self._left -= max(0, seconds)

    def foresee(self, seconds: float, name: str) -> None:
        self._watch.check()
        if seconds > self._left:
            raise LimitError(
                "pattern_work",
                BUDGET_MS,
                f"the policy's patterns used up their work budget at {name}; use fewer, or bound their "
                "repeats, as in .{0,80} for .*",
            )


class Pattern:
    def __init__(self, source: str, name: str) -> None:
        self._name = name
        if "\\C" in re.findall(r"\\.", source):
            raise PolicyError(f"the pattern {name} uses \\C, which can cut a character; use . instead")
        options = re2.Options()
        options.log_errors = False
        options.never_capture = True
        try:
            self._regex = re2.compile(source.encode(), options)
        except (re2.error, UnicodeError):
            self._regex = None
        if self._regex is None:
            raise PolicyError(
                f"the pattern {name} is too large or not valid RE2, which has no lookaround or backreferences"
            )

    def matches_whole(self, value: str) -> bool:
        return self._regex.fullmatch(value.encode()) is not None

    def find(self, data: bytes, budget: Budget) -> Sequence[tuple[int, int]]:
        """The non-empty matches in UTF-8 `data`, in code points."""
        # One search cannot be interrupted, and some patterns read a thousand times slower than most.
        if len(data) > 4 * _SAMPLES * _SAMPLE_BYTES:
            places = range(0, len(data) - _SAMPLE_BYTES, len(data) // _SAMPLES)
            # The two slowest are left out: RE2 builds its automaton during the first searches.
            typical = sorted(self._seconds_over(data[at : at + _SAMPLE_BYTES]) for at in places)[-3]
            budget.foresee(typical * len(data) / _SAMPLE_BYTES, self._name)
        ranges: list[tuple[int, int]] = []
        paid_until = time.thread_time() + _SECONDS_PER_SEARCH
        for count, match in enumerate(self._regex.finditer(data), 1):
            start, end = match.span()
            if start < end:
                ranges.append((start, end))
                paid_until += _SECONDS_PER_MATCH
            if count % _MATCHES_PER_CHECK == 0:
                budget.spend((now := time.thread_time()) - paid_until, self._name)
                paid_until = max(now, paid_until)
        budget.spend(time.thread_time() - paid_until, self._name)
        return from_utf8(data, ranges)

    def _seconds_over(self, sample: bytes) -> float:
        started = time.thread_time()
        matches = sum(match.start() < match.end() for match in self._regex.finditer(sample))
        return time.thread_time() - started - _SECONDS_PER_SEARCH - matches * _SECONDS_PER_MATCH
