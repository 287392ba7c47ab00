"""Running the rules over a text in linear time.

One RE2 set per file tells which rules match anywhere, and only those are compiled and searched for. RE2 reads
the text's UTF-8, encoded once. Checks read the `str`, and only a bounded stretch of it unless they accept.
"""

import binascii
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import re2

from pii_worker.rules import clues, edges
from pii_worker.rules.checks import CHECKS
from pii_worker.rules.public import is_public
from pii_worker.rules.table import FILES, Rule, load_rules
from pii_worker.text.spans import Range, Span

# RE2 writes out every repetition. The prefilter may match too much, and compiles faster with short counts.
_LONG_COUNT = re.compile(r"(?<!\\x)\{(?:[2-9]\d|\d{3})(?:,\d*)?\}")
_ESCAPE = re.compile(r"\\.")
_LINE_EDGES = {r"\A": "^", r"\z": "$"}


def find(text: str, kinds: Collection[str] | None = None) -> list[Span]:
    """Every value in `text` that a rule accepts, in order. Spans may overlap, but none lies inside another.

    With `kinds`, only the rules for those run.
    """
    data = text.encode("utf-8", "replace")
    spans: list[Span] = []
    for file, file_kinds in FILES.items():
        if kinds is None or not file_kinds.isdisjoint(kinds):
            for rule in _matching_rules(file, data):
                if kinds is None or rule.kind in kinds:
                    spans += apply_rule(rule, text, data)
    spans = [
        span for span in spans if span.label != "common_secret" or not is_public(text, span.start, span.end)
    ]
    return _outermost(spans) if len(spans) > 1 else spans


def may_match(texts: Sequence[str], kinds: Collection[str]) -> set[int]:
    """The indices of those `texts` in which `find` may find something, by a few searches over them all.

    A call into RE2 costs more than a table's cell takes to read. So the texts become the lines of one, and
    where a pattern asks for a text's start or end, a line's will do.
    """
    lines = [text.encode("utf-8", "replace") for text in texts]
    data, starts = b"\n".join(lines), list(accumulate((len(line) + 1 for line in lines), initial=0))
    found: set[int] = set()
    for file, file_kinds in FILES.items():
        for rule in () if file_kinds.isdisjoint(kinds) else _matching_rules(file, data):
            wanted = rule.after + rule.near
            if rule.kind in kinds and (not wanted or _compile(clues.pattern(wanted)).search(data)):
                found.update(_lines_with(_compile(_by_line(rule.pattern)), data, starts))
            if len(found) == len(texts):
                return found
    return found


def _lines_with(pattern: Any, data: bytes, starts: Sequence[int]) -> Iterator[int]:
    following = 0
    while following + 1 < len(starts) and (match := pattern.search(data, starts[following])):
        start, end = match.span()
        following = bisect_right(starts, end)
        yield from range(bisect_right(starts, start) - 1, following)


@cache
def _by_line(pattern: str) -> str:
    return "(?m)" + _ESCAPE.sub(lambda escape: _LINE_EDGES.get(escape[0], escape[0]), pattern)


def apply_rule(rule: Rule, text: str, data: bytes) -> list[Span]:
    """What one rule accepts in `text`, of which `data` is the UTF-8."""
    wanted = rule.after + rule.near
    if wanted and not _compile(clues.pattern(wanted)).search(data):
        return []
    check = _CHECKS[rule.check]
    found: list[tuple[int, int]] = []
    pattern = _compile(rule.pattern)
    is_ascii = len(data) == len(text)
    position = known_bytes = known_characters = covered = 0
    while match := pattern.search(data, position):
        first, position = start, end = match.span(match.lastindex or 0)
        if not is_ascii:
            start = known_characters = known_characters + len(data[known_bytes:first].decode())
            end = start + len(data[first:position].decode())
            known_bytes = first
        if wanted and not _has_clue(rule, text, start):
            # Texts full of numbers are common and clues are rare, so go straight to the next clue.
            clue = _compile(clues.pattern(wanted)).search(data, position)
            if clue is None:
                break
            position = clue.start()
        elif (
            start >= covered
            and _fits(rule, text, start, end)
            and (at := check(text, start, end, *rule.using))
        ):
            found.append(at)
            covered = at[1]
            if rule.number:
                position -= len(text[covered:end].encode())
        elif rule.number:
            # A number may begin at a later group of the refused match.
            position = edges.next_group(data, first, position)
    if rule.number and not wanted:
        found = edges.outside_tables(text, found)
    return [Span(start, end, rule.kind, rule.score) for start, end in found]


def _base64_of(text: str, start: int, end: int, kind: str) -> Range | None:
    """Base64 of a text in which the rules find a value of `kind`. Each layer is shorter, so this ends."""
    try:
        decoded = binascii.a2b_base64(text[start:end] + "==").decode()
    except ValueError:
        return None
    return (start, end) if find(decoded, (kind,)) else None


_CHECKS = {**CHECKS, "base64_of": _base64_of}


def _fits(rule: Rule, text: str, start: int, end: int) -> bool:
    if rule.number and not edges.stands_alone(text, start, end):
        return False
    return not rule.unless or clues.nearest(text, start).label not in rule.unless


def _has_clue(rule: Rule, text: str, start: int) -> bool:
    clue = clues.nearest(text, start)
    return clue.topic in rule.near or clue.label in rule.after


def _outermost(spans: list[Span]) -> list[Span]:
    """Of spans over the same stretch, the one with the best score stays."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, -span.score)):
        if not kept or span.end > kept[-1].end:
            kept.append(span)
    return kept


def _matching_rules(file: str, data: bytes) -> Sequence[Rule]:
    rules, prefilter = _load(file)
    indices = prefilter.Match(data)
    if not indices:
        # The set's last pattern matches every text, so RE2 gave up. Trying every rule misses nothing.
        return rules
    return [rules[index] for index in sorted(indices)[:-1]] if len(indices) > 1 else ()


@cache
def _load(file: str) -> tuple[tuple[Rule, ...], Any]:
    rules = load_rules(file)
    prefilter = re2.Set.SearchSet(_options())
    for rule in rules:
        prefilter.Add(_by_line(_LONG_COUNT.sub("{12,}", rule.trigger or rule.pattern)))
    prefilter.Add(r"\z")
    prefilter.Compile()
    return rules, prefilter


@cache
def _compile(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    return options
