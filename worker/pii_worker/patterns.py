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

BUDGET_MS = 1000
_MAX_PROGRAM = 20_000
# What honest work takes, several times over. Only time beyond it comes out of the budget.
_SECONDS_PER_MATCH = 30e-6
_SECONDS_PER_BYTE = 20e-9
_MATCHES_PER_CHECK = 8


class Budget:
    """One request's allowance of processor time. Waiting for other threads does not count against it."""

    def __init__(self) -> None:
        self._left = BUDGET_MS / 1000

    def spend(self, seconds: float, name: str) -> None:
        self._left -= seconds
        if self._left < 0:
            raise LimitError(
                "pattern_work",
                BUDGET_MS,
                f"the pattern {name} used up its work budget on this text; bound its repeats, "
                "as in .{0,80} for .*",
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
                f"the pattern {name} is not valid RE2, which has no lookaround or backreferences"
            )
        if self._regex.programsize > _MAX_PROGRAM:
            raise PolicyError(f"the pattern {name} is too large; split it, or lower its repeat counts")

    def matches_whole(self, value: str) -> bool:
        return self._regex.fullmatch(value.encode()) is not None

    def find(self, data: bytes, budget: Budget) -> Sequence[tuple[int, int]]:
        """The non-empty matches in UTF-8 `data`, in code points."""
        ranges: list[tuple[int, int]] = []
        paid_until = time.thread_time() + len(data) * _SECONDS_PER_BYTE
        for count, match in enumerate(self._regex.finditer(data), 1):
            start, end = match.span()
            if start < end:
                ranges.append((start, end))
            paid_until += _SECONDS_PER_MATCH
            if count % _MATCHES_PER_CHECK == 0 and (now := time.thread_time()) > paid_until:
                budget.spend(now - paid_until, self._name)
                paid_until = now
        return from_utf8(data, ranges)
