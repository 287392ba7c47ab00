"""Whether a number stands by itself, or is a piece of a decimal, an identifier, a sum or a table."""

import re

from pii_worker.rules import clues
from pii_worker.text.spans import Range

_JOINED_BEFORE = re.compile(r"(?<=\d[.-])|(?<=[\w)\]][*^])|(?<=[^\w.]\.)|(?<=[$€£¥\\])", re.ASCII)
_JOINED_AFTER = re.compile(r"[.-]\d|-[0-9a-f]{4,}\b|%(?![0-9A-F]{2})|@\w|\*\d", re.ASCII)
_HEX_BEFORE = re.compile(r"(?<=[0-9a-fA-F]{4}-)")
_CELL = re.compile(r"[A-Fa-f]*\d[\dA-Fa-f]*")
_ZERO_FRACTION = re.compile(r"\.0(?![\w.])", re.ASCII)
_SPACED = re.compile(r"[1-9][\d.]*(?: +[\d.]+)+")
_FIGURES_BEFORE = re.compile(
    r"""
      (?: (?<![\w.:/-])-?\d{1,4}(?:\.\d+)?[ ]+-?\d+(?:\.\d+)? | (?<![\w.:/-])-?\d+\.\d+ | \d[ ][MLCQ] ) [ ]+\Z
    | \b(?:d|points|viewBox|coords|values|transform)=["'][-\d\s.,A-Za-z(]*\Z
    | (?i:\b(?:ms|p\d\d|sizes?|bytes|[kmg]i?b|px|counts?|totals?|values|scores?|widths?|heights?
          |dimensions|shape|latenc(?:y|ies)|timings?|samples|results?|output|lengths?|offsets?|rows?|ports
          |stats|mean|median|min|max|avg|mem|swap|cpu\d*)
      (?:[ ](?:are|were|of))? [\s:=)\]\[(]+\Z)
    """,
    re.VERBOSE,
)
_FIGURES_AFTER = re.compile(
    r" +(?:-?\d+\.\d+(?![\d.])|\d{1,5} +\d+(?![\w:/-])|[LCZz](?: \d|[\"'])|(?:ms|px|bytes|[kKMG]i?B)\b"
    r"|(?:total|[\w./-]+\.(?!com|org|net)[a-z]{1,4})\r?(?:\n|\Z))"
)
_GROUP = re.compile(rb"[^0-9A-Za-z]*[0-9A-Za-z]*")


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether the number `text[start:end]` is not joined to a longer one, a sum or an identifier."""
    if _JOINED_AFTER.match(text, end) and not _is_whole_float(text, start, end):
        return False
    return not text[start].isalnum() or not (
        _JOINED_BEFORE.match(text, start) or _HEX_BEFORE.match(text, start)
    )


def _is_whole_float(text: str, start: int, end: int) -> bool:
    """Data frames and spreadsheets write a column of long numbers as 4111111111111111.0."""
    return text[start:end].isdigit() and _ZERO_FRACTION.match(text, end) is not None


def next_group(data: bytes, start: int, end: int) -> int:
    """The end of the first group of letters and digits in `data[start:end]`."""
    group = _GROUP.match(data, start, end)
    return group.end() if group else end


def outside_tables(text: str, found: list[Range]) -> list[Range]:
    """Drops values cut from a row of spaced numbers, unless the neighbours are such values too."""
    return [
        (start, end)
        for index, (start, end) in enumerate(found)
        if not _in_row(text, start, end)
        or (index > 0 and start - found[index - 1][1] <= 2)
        or (index + 1 < len(found) and found[index + 1][0] - end <= 2)
    ]


def _in_row(text: str, start: int, end: int) -> bool:
    groups = text[start:end].split(" ")
    if len(groups) < 2 or not all(group.isdigit() for group in groups):
        return False
    before = text[max(0, start - 24) : start].split()[-2:]
    after = text[end : end + 24].split()[:2]
    # A column of values, one to a line, is no table.
    if text[start - 1 : start] != " " and text[end : end + 1] != " ":
        return False
    widths = {len(group) for group in groups}
    # After a number come its expiry date or opening hours, which are narrower than its groups.
    cells = [word for word in before if len(word) <= max(widths)] + [
        word for word in after if len(word) in widths
    ]
    return sum(_CELL.fullmatch(word) is not None for word in cells) >= 2


def is_among_figures(text: str, start: int, end: int) -> bool:
    """Whether numbers with only spaces between them are measurements or coordinates, and not one phone."""
    if not _SPACED.fullmatch(text, start, end) or clues.nearest(text, start).topic in ("phone", "dial"):
        return False
    before = text[max(0, start - 200) : start].rpartition("\n")[2]
    return bool(_FIGURES_BEFORE.search(before) or _FIGURES_AFTER.match(text, end))
