"""Checks for phone numbers. The numbering plans are imported when one is first met."""

import re
from itertools import pairwise

from pii_worker.rules import clues
from pii_worker.rules.edges import is_among_figures
from pii_worker.rules.numbers import digits_of, is_date
from pii_worker.text.spans import Range

_EXTENSION = re.compile(r"(?:x| x|,? ?ext\.? ?| extension |转)\d{1,6}(?![0-9A-Za-z])", re.IGNORECASE)
_GROUP_END = re.compile(r"\d(?= |$)")
_DECIMAL = re.compile(r"\+?\d+\.\d+")
_REGISTRY_FORM = re.compile(r"\+\d{1,3}\.\d{9,10}")
# Ranges kept for fiction are in no numbering plan, but people try the product with them.
_FICTION = re.compile(r"1555\d{7}|1\d{3}555\d{4}|44(?:7700900|1632960)\d{3}")
_EPOCH = re.compile(r"1[2-9]\d{8}(?:\d{3})?")
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_MORE_PAIRS = re.compile(r" (?!0[1-9](?: \d\d){4})(?:\d[0-9a-fA-F]|[a-fA-F]\d|ff|FF)(?![\w:/]| [a-z]{3})")
_ROW = re.compile(r"(?<![\w+.:/-])[1-9]\d*(?: +\d+){2,}(?![\w:/-])")
_WORD_BEFORE = re.compile(r"[A-Za-z%)]:? +\Z")
_LEADS_TO_PHONE = re.compile(
    r"(?:\b(?i:at|on|is|it's|or|to|try|use|me|us|text|number|no|home|work|office|direct|main|desk|[cfhmoptw])"
    r"|[A-Z][a-z]+ [A-Z][a-z]+|@[\w.-]+):? +\Z"
)
_PHONE_ROW = re.compile(r"\b\d{3} \d{3} \d{4}$")
_IN_PATH = re.compile(r"(?<=[A-Za-z]/)")
_NOT_PHONES = frozenset({"thing", "other", "version", "bank", "card", "document"})
_FIELD_EDGES = ("", ",", "\t", "|", "\n", "\r", ";")
_MOST_ENDS_TRIED = 4


def international(text: str, start: int, end: int) -> Range | None:
    """The pattern may have taken in numbers that follow, so the longest valid beginning wins."""
    if text[start] == "(" and ")" not in text[start : start + 6]:
        start += 1
    value = text[start:end]
    before = text[start - 1 : start]
    is_sum = before.isascii() and (before.isalnum() or before in (")", "]", "+"))
    if is_sum and clues.nearest(text, start).label != "phone":
        return None
    prefix = 2 if value.startswith("00") else 0
    ends = [found.end() for found in _GROUP_END.finditer(value)]
    lengths = [length for length in ends if 8 <= len(digits_of(value[prefix:length])) <= 16]
    possible = 0
    for length in reversed(lengths[:_MOST_ENDS_TRIED]):
        number = value[prefix:length]
        if _DECIMAL.fullmatch(number) and not _REGISTRY_FORM.fullmatch(number):
            continue
        digits = digits_of(number.replace("(0)", ""))
        is_possible, is_valid = _judge(f"+{digits}", None)
        if is_valid or _FICTION.fullmatch(digits):
            return _with_extension(text, start, start + length)
        # Written in groups, a number of the right length is a phone even if the plan does not list it.
        if is_possible and not prefix and len(digits) >= 10 and len(number) > len(digits) + 2:
            possible = possible or length
    return _with_extension(text, start, start + possible) if possible else None


def national(text: str, start: int, end: int, *regions: str) -> Range | None:
    """Valid in one of `regions`; with none, the pattern is proof enough."""
    value = text[start:end]
    if is_date(value) or (regions and not any(_judge(digits_of(value), region)[1] for region in regions)):
        return None
    return _with_extension(text, start, end)


def spaced(text: str, start: int, end: int, *regions: str) -> Range | None:
    """As `national`, for a form that any three numbers in a row can take."""
    if is_among_figures(text, start, end):
        return None
    if clues.nearest(text, start).topic not in ("phone", "dial") and _is_plain_row(text, start, end):
        return None
    return national(text, start, end, *regions)


def _is_plain_row(text: str, start: int, end: int) -> bool:
    """Whether the numbers follow a row's title, are round or bracketed, or lie beside other figures."""
    before = text[max(0, start - 40) : start]
    if _WORD_BEFORE.search(before) and not _LEADS_TO_PHONE.search(before) and " 555 " not in text[start:end]:
        return True
    numbers = [int(group) for group in text[start:end].split()]
    if all(number % 10 == 0 for number in numbers) or all(number % 16 == 0 for number in numbers):
        return True
    if text[start - 1 : start] == "[" and text[end : end + 1] == "]":
        return True
    above = text[max(0, start - 120) : start].split("\n")[-2:-1]
    below = text[end : end + 120].split("\n")[1:2]
    rows = (_ROW.search(line) for line in above + below)
    return any(row and not _PHONE_ROW.search(row[0]) for row in rows)


def paired(text: str, start: int, end: int) -> Range | None:
    """Five pairs of digits, unless they count up or more follow, as in a dump or a lottery draw."""
    pairs = [int(text[index : index + 2]) for index in range(start, end, 3)]
    steps = {second - first for first, second in pairwise(pairs)}
    if len(steps) == 1 or pairs[1:].count(0) > 1 or _MORE_PAIRS.match(text, end):
        return None
    return start, end


def chinese_mobile(text: str, start: int, end: int) -> Range | None:
    """Eleven bare digits are as often a size or an id, so something must suggest a phone."""
    clue = clues.nearest(text, start)
    before, after = text[start - 1 : start], text[end : end + 1]
    if clue.label in _NOT_PHONES or _IN_PATH.match(text, start):
        return None
    suggested = (
        clue.topic in ("phone", "dial")
        or not text[start:end].isdigit()
        or _CHINESE.search(text, max(0, start - 40), end + 40)
        or (before in _FIELD_EDGES and after in _FIELD_EDGES and int(text[start:end]) % 1024)
    )
    return (start, end) if suggested else None


def labelled(text: str, start: int, end: int, fewest_digits: str) -> Range | None:
    """Any number of a phone's length, known by the words before it."""
    value = text[start:end]
    if value.removesuffix(".0").isdigit():
        value = value.removesuffix(".0")
    while len(digits_of(value)) > 15 or (
        len(digits_of(value.rpartition(" ")[0])) >= 10 and value[-3:-2] != " "
    ):
        value = value.rpartition(" ")[0]
    digits = digits_of(value)
    if len(digits) < int(fewest_digits) or len(set(digits)) == 1 or is_date(value):
        return None
    if value.count("(") != value.count(")") or _DECIMAL.fullmatch(value):
        return None
    if value.count(".") == 3 and all(0 < len(part) < 4 for part in value.split(".")):
        return None
    if _EPOCH.fullmatch(value) and clues.nearest(text, start).label != "phone":
        return None
    return _with_extension(text, start, start + len(value))


def _with_extension(text: str, start: int, end: int) -> Range | None:
    if extension := _EXTENSION.match(text, end):
        return start, extension.end()
    after = text[end : end + 1]
    return None if after.isascii() and (after.isalnum() or after == "_") else (start, end)


def _judge(number: str, region: str | None) -> tuple[bool, bool]:
    """Whether `number` has a possible length, and whether it is in the numbering plan."""
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return False, False
    if phonenumbers.is_possible_number_with_reason(parsed) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return False, False
    return True, phonenumbers.is_valid_number(parsed)
