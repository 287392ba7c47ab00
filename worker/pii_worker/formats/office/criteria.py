"""Keeping the totals of `SUMIF` and its kin, which take a criterion that begins with `<` for "less than"."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache, reduce

from pii_worker.formats.syntax import Replacement, replaced

COMPARES_TEXTS = re.compile(r"(?i)IFS?\(|LOOKUP\(|MATCH\(|SUMPRODUCT\(")

# For each function, the place of its first criterion among the arguments. Every second one after it is one.
_FIRST_CRITERION = {"SUMIF": 1, "COUNTIF": 1, "AVERAGEIF": 1, "COUNTIFS": 1}
_FIRST_CRITERION |= dict.fromkeys(["SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS"], 2)
_TOKEN = re.compile(
    r"""\"(?:[^"]|"")*+"?|'(?:[^']|'')*+'?|(?P<name>[\w.]*+)(?P<open>[(\[{])|[\w.]++|[,;)\]}]"""
)
_LITERAL_PLACEHOLDER = re.compile(r'(?:^|(?<=[{,;]))"(?=<[A-Z])')
_CELL = re.compile(r"(?:.*[!.])?\$?([A-Z]{1,3})\$?\d+\]?")
_TEST = '(LEFT({0})="<")*(MID({0},2,1)>="A")'
# The second stays an array where Excel would cut `IF` down to one cell.
_GUARDS = (f'IF({_TEST},"="&{{0}},{{0}})', f'REPT("=",{_TEST})&{{0}}')
_GUARDED = re.compile(r'(?:IF\(|REPT\("="[,;])\(LEFT\((.+?)\)="<"\)\*\(MID\(')


def guarded(formula: str, masked: Collection[int], separator: str = ",") -> str:
    """`formula`, in which each criterion that may be a placeholder asks for equality.

    Args:
        formula: It may have been guarded before. What is no longer needed is taken off.
        masked: The columns, counted from 1, that may hold a placeholder on some sheet.
        separator: What stands between a function's arguments.
    """
    if "IF" not in formula.upper():
        return formula
    changes: list[Replacement] = []
    for start, end in sorted(_criteria(formula, separator)):
        if not changes or changes[-1][1] <= start:
            changes.append((start, end, _guard(formula[start:end].strip(), masked, separator)))
    return replaced(formula, [one for one in changes if one[2] != formula[one[0] : one[1]].strip()])


@lru_cache(maxsize=1024)
def column_number(letters: str) -> int:
    """1 for "A", and 27 for "AA"."""
    return reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters.upper(), 0)


def _criteria(formula: str, separator: str) -> Iterator[tuple[int, int]]:
    # For each open bracket: its function, how many arguments it has had, and where the next began.
    opened: list[tuple[str, int, int]] = []
    for token in _TOKEN.finditer(formula):
        if token["open"]:
            opened.append((token["name"].upper().rpartition(".")[2], 0, token.end()))
        elif opened and token[0] in (separator, ")", "]", "}"):
            name, index, start = opened.pop()
            if (first := _FIRST_CRITERION.get(name)) and index >= first and (index - first) % 2 == 0:
                yield start, token.start()
            if token[0] == separator:
                opened.append((name, index + 1, token.end()))


def _guard(criterion: str, masked: Collection[int], separator: str) -> str:
    guards = [guard.replace(",", separator) for guard in _GUARDS]
    if (earlier := _GUARDED.match(criterion)) and criterion in (one.format(earlier[1]) for one in guards):
        criterion = earlier[1]
    if criterion.startswith(('"', "{")):
        return _LITERAL_PLACEHOLDER.sub('"=', criterion)
    cell = _CELL.fullmatch(criterion) if ":" not in criterion else None
    if not re.search(r"[^\W\d]", criterion) or not (column_number(cell[1]) in masked if cell else masked):
        return criterion
    return guards[":" in criterion].format(criterion)
