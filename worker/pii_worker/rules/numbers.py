"""Checks for cards, bank accounts and national numbers. A country's module is imported at first need."""

import re
from functools import cache
from importlib import import_module
from typing import Any

from pii_worker.rules import clues
from pii_worker.text.spans import Range

_NOT_DIGITS = re.compile(r"\D")
_DATE = re.compile(r"(?:19|20)\d\d([-./ ])\d\d?\1\d\d?(?: \d\d)?|\d\d?([-./])\d\d?\2(?:19|20)\d\d")
_ISSUED = re.compile(
    r"""
      4\d{15}(?:\d{3})?                                           # Visa
    | (?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}  # Mastercard
    | 3[47]\d{13}                                                 # American Express
    | (?:6011|64[4-9]\d|65\d\d|62\d\d|81[0-7]\d)\d{12,15}         # Discover, UnionPay
    | 35(?:2[89]|[3-8]\d)\d{12,15}                                # JCB
    | 3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?                          # Diners Club
    | 220[0-4]\d{12,15}                                           # Mir
    | (?:50(?:18|19|20|38|8\d)|5893|6304|6759|676[1-3]|60\d\d|9792)\d{12,15}  # Maestro, Dankort, RuPay, Troy
    """,
    re.VERBOSE,
)
_NOT_CARDS = frozenset({"thing", "other", "version", "identity", "phone"})


def digits_of(value: str) -> str:
    """`value` with all but its digits removed."""
    return value if value.isdigit() else _NOT_DIGITS.sub("", value)


def is_date(value: str) -> bool:
    """Whether `value` is a date in figures, with a four-digit year."""
    return _DATE.fullmatch(value) is not None


@cache
def _stdnum(name: str) -> Any:
    return import_module(f"stdnum.{name}")


def load_native_libraries() -> None:
    """Load what python-stdnum would bring in at its first check, by way of `ssl` and `zipfile`."""
    import importlib.readers
    import importlib.resources  # noqa: F401

    import stdnum  # noqa: F401


def card(text: str, start: int, end: int) -> Range | None:
    """A number with a Luhn digit that is in an issuer's range, or is called a card."""
    value = text[start:end]
    digits = digits_of(value)
    # Some UnionPay cards were issued without a Luhn digit.
    if digits.startswith("62") and len(digits) in (16, 19) and clues.nearest(text, start).label == "card":
        return start, end
    if len(set(digits)) > 1 and _stdnum("luhn").checksum(digits) == 0:
        clue = clues.nearest(text, start)
        if clue.label in ("card", "pan"):
            return start, end
        if clue.label == "bank" or (digits == value and clue.label == "account"):
            return None
        if _ISSUED.fullmatch(digits) and (clue.label not in _NOT_CARDS or digits != value):
            in_path = text[start - 1 : start] == "/" and clue.topic != "card"
            return None if in_path and digits == value else (start, end)
    # The last three of nineteen digits may be a security code.
    return card(text, start, end - 4) if len(digits) == 19 and digits != value else None


def iban(text: str, start: int, end: int) -> Range | None:
    """The pattern may have taken in words that follow, so the country's length decides the end."""
    length = _iban_length(text[start : start + 2].upper())
    groups = re.split("[ -]", text[start:end])
    while groups and sum(map(len, groups)) > length:
        groups.pop()
    compact = "".join(groups)
    if not compact or len(compact) != length or not _stdnum("iban").is_valid(compact, check_country=False):
        return None
    return start, start + length + len(groups) - 1


@cache
def _iban_length(country: str) -> int:
    layout = _stdnum("numdb").get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, re.findall(r"\d+", layout))) if layout else 0


def chinese_id(text: str, start: int, end: int) -> Range | None:
    """The check digit alone: stdnum's list of counties lacks some that were issued, and is slow to load."""
    value = text[start:end].replace(" ", "").upper()
    return (start, end) if _stdnum("cn.ric").calc_check_digit(value) == value[-1] else None


def stdnum(text: str, start: int, end: int, *modules: str) -> Range | None:
    """A number that is valid for one of python-stdnum's `modules`."""
    value = text[start:end].replace(" ", "").replace(".", "")
    return (start, end) if any(_stdnum(name).is_valid(value) for name in modules) else None


def labelled(text: str, start: int, end: int) -> Range | None:
    """A number with no check digit, known by its label alone."""
    value = text[start:end]
    digits = digits_of(value)
    if len(digits) < 6 or len(set(digits)) < 2 or is_date(value):
        return None
    return start, end
