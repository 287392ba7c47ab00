"""Whether a number stands by itself, or is a piece of a decimal, an identifier, a sum or a table."""

import re

Place = tuple[int, int]

_JOINED_BEFORE = re.compile(r"(?<=\d[.-])|(?<=[\w)\]][*^])|(?<=[^\w.]\.)|(?<=[$€£¥\\])", re.ASCII)
_JOINED_AFTER = re.compile(r"[.-]\d|-[0-9a-f]{4,}\b|%(?![0-9A-F]{2})|@\w|\*\d", re.ASCII)
_HEX_BEFORE = re.compile(r"(?<=[0-9a-fA-F]{4}-)")
_GROUP = re.compile(rb"[^0-9A-Za-z]*[0-9A-Za-z]*")


def stands_alone(text: str, start: int, end: int) -> bool:
    if _JOINED_AFTER.match(text, end):
        return False
    return not text[start].isalnum() or not (
        _JOINED_BEFORE.match(text, start) or _HEX_BEFORE.match(text, start)
    )


def next_group(data: bytes, start: int, end: int) -> int:
    """The end of the first group of letters and digits in `data[start:end]`."""
    group = _GROUP.match(data, start, end)
    return group.end() if group else end


def outside_tables(text: str, found: list[Place]) -> list[Place]:
    """Drops values cut from a row of spaced numbers, unless the neighbours are such values too."""
    return [
        (start, end)
        for index, (start, end) in enumerate(found)
        if not _in_row(text, start, end)
        or (index > 0 and found[index - 1][1] == start - 1)
        or (index + 1 < len(found) and found[index + 1][0] == end + 1)
    ]


def _in_row(text: str, start: int, end: int) -> bool:
    groups = text[start:end].split(" ")
    if len(groups) < 2 or not all(group.isdigit() for group in groups):
        return False
    before = text[max(0, start - 24) : start].split(" ")[-3:-1] if text[start - 1 : start] == " " else []
    after = text[end : end + 24].split("\n")[0].split(" ")[1:3] if text[end : end + 1] == " " else []
    widths = {len(group) for group in groups}
    return sum(word.isdigit() and len(word) in widths for word in before + after) >= 2
