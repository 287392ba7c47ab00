"""Finding the line breaks that a mail program, a PDF or a terminal put inside a number or a key.

Most lines that end and begin with digits have nothing to do with each other, as in a log or a column of
figures. So two lines are joined only where the halves make the written form of a card, a bank account or a
phone number, or where both look like parts of one machine-made key.
"""

import re
from collections.abc import Iterator

from pii_worker.text.escapes import Rewrite

# It opens with a literal, so that the search skips from one line break to the next.
_BREAK = re.compile(
    r"""\n (?: (?<=[\dA-Z)-]\n) | (?<=[\dA-Z)-][ \r]\n) | (?<=[\dA-Z)-][ ]\r\n) ) [ >]{0,12}+
    (?= (?P<head> -?(?:[A-Z]{4}[ ])? \(?\d (?:[\d)]|[ .-](?=\d)|[A-Z](?=\w{0,3}\b)){0,36} )
        (?:[.,;:!?)]{0,2}(?:\s|\Z)|[。，"<]) )""",
    re.VERBOSE | re.ASCII,
)
_TAIL = re.compile(r"(?<![^ (:：\n\u3040-\ud7af])(?:[A-Z]{2}\d\d[A-Z\d ]{0,36}|[+(]{0,2}\d[\d ().-]{0,24})\Z")
_WHOLE_NUMBER = re.compile(
    r"""
      \d{4}([ -])\d{4}\1\d{4}\1\d{4} | 3\d{3}[ -]\d{6}[ -]\d{4,5} | [2-6]\d{14,15}         # cards
    | [A-Z]{2}\d\d (?: [A-Z\d]{11,30} | (?:[ ][A-Z\d]{4}){2,7}(?:[ ][A-Z\d]{1,3})? )       # IBAN
    | \d{3}-\d\d-\d{4} | [1-8]\d{16}[\dX]                                                  # US, Chinese IDs
    | (?:1[ .-])? (?: \(\d{3}\)[ ]?\d{3}[ .-] | \d{3}[ .-]\d{3}[.-] ) \d{4}                # phones
    | 1[3-9]\d[ -]\d{4}[ -]\d{4}
    | (?= \+(?:\D{0,2}\d){10,14}\Z | \(?0[1-9](?:\D{0,2}\d){8,9}\Z ) [+(]?\d{1,5} (?:[ ().-]{1,2}\d{1,8}){1,6}
    """,
    re.VERBOSE | re.ASCII,
)
_LABEL = re.compile(
    r"(?i:\b(?:tel|(?:tele)?phone|mobile|cell|fax|call|account|acct|ssn|social security)\b)\D{0,20}\d"
)
# After a label any form will do, if the first half is too short to be all of it or both are in fours.
_HALVES = re.compile(
    r"(?:[ (-]?\d){2,6}[)-]?\n\d{2}(?:[ -]?\d){1,7}|\d{4}(?: \d{4}){1,3}\n\d{4}(?: \d{2,4}){0,2}"
)
_FIRST_HALF = re.compile(
    r"""(?<![\w.:/-])
    (?: [2-6]\d{3}([ -])\d{4}(?:\1\d{4})?-? | [A-Z]{2}\d\d(?:[ ][A-Z\d]{4}){1,6} | \d{3}-\d{2,3}-
      | \(\d{3}\)(?:[ ]?\d{3}-?)? | \+[1-9]\d{0,2}(?:[ -]\d{1,4}){1,2}-? ) [ ]?\Z""",
    re.VERBOSE | re.ASCII,
)
_GROUP = re.compile(r"(?<![^ ])[^ ]")
_LETTER = re.compile(r"[^\W\d]|\+\d")
_LIST_NUMBER = re.compile(r"\d\d?[.)]\s")
_REACH = 48

_KEY_BREAK = re.compile(
    r"\n(?:(?<=[\w.-]{10}\n)|(?<=[\w.-]{10}\r\n))(?=([\w-][\w.-]{3,}+)(?:[\s\"',;]|\Z))", re.ASCII
)
_KEY_START = re.compile(r"(?<![\w.-])(?:[A-Za-z]{2,10}[_-]|AKIA|AIza|eyJ|SG\.)[\w.-]{6,}+\Z", re.ASCII)
_CHANGE = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_WIDEST_LINE = 240


def breaks_in_numbers(text: str) -> Iterator[Rewrite]:
    """Each line break of `text` that lies inside a number, with the indent or `>` that follows it."""
    for found in _BREAK.finditer(text):
        window = max(0, found.start() - _REACH)
        before = text[window : found.start()].rpartition("\n")[2].rstrip(" \r")
        tail, end = _TAIL.search(before), found.end()
        if tail is None or _LIST_NUMBER.match(text, end):
            continue
        after = text[end : end + _REACH].partition("\n")[0]
        if _LETTER.search(before) or _LETTER.search(after):  # Else these are rows of figures.
            joint = _joint(tail[0], found["head"])
            if joint is None and _LABEL.search(before) and _HALVES.fullmatch(f"{tail[0]}\n{found['head']}"):
                joint = "" if tail[0].endswith("-") else " "
            if joint is not None:
                yield window + len(text[window : found.start()].rstrip(" \r")), end, joint


def ends_inside_number(line: str) -> bool:
    """Whether `line` ends with what is plainly the first half of a card, a bank account or a phone number."""
    return _FIRST_HALF.search(line, max(0, len(line) - _REACH)) is not None


def _joint(tail: str, head: str) -> str | None:
    """What stood between the two halves of a number, or None if they are not one. A year may precede it."""
    for group in _GROUP.finditer(tail):
        first = tail[group.start() :]
        is_open_ended = first[0].isalpha() or (first[0] == "+" and sum(map(str.isdigit, first)) < 11)
        if _WHOLE_NUMBER.fullmatch(first) and not is_open_ended:
            return None
        for joint in (" ", ""):
            if _WHOLE_NUMBER.fullmatch(first + joint + head):
                return joint
        if first[0] in "+(" or first[0].isalpha():
            break
    return None


def breaks_in_keys(text: str) -> Iterator[Rewrite]:
    """Each line break of `text` that lies inside a key with a prefix such as `sk-`."""
    joined_up_to = width = -1
    for found in _KEY_BREAK.finditer(text):
        start = found.start() - (text[found.start() - 1] == "\r")
        rest = found[1]
        if not _looks_random(rest):
            continue
        if start != joined_up_to:
            line = text[max(0, start - _WIDEST_LINE) : start].rpartition("\n")[2]
            key = _KEY_START.search(line)
            # A line that begins like the key above it is the next key of a list.
            if key is None or not _looks_random(key[0][-24:]) or rest.startswith(key[0][:3]):
                continue
            width = len(line)
        if len(rest) <= width + 2:
            yield start, found.end(), ""
            # Only a line that is full can go on.
            joined_up_to = found.end(1) if len(rest) >= width - 2 else -1


def _looks_random(characters: str) -> bool:
    """Whether letter case and digits alternate more than they do in a name."""
    sample = characters[:64]
    changes = len(_CHANGE.findall(sample))
    return changes >= 2 and changes * (6 if any(map(str.isdigit, sample)) else 4) >= len(sample)
