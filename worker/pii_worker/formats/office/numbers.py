"""A stored number as the text that a person sees, and back: a date is a count of days, a phone an integer."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

_EPOCHS = {False: datetime(1899, 12, 30), True: datetime(1904, 1, 1)}
_SECONDS_A_DAY = 86_400
_BUILT_IN_DATES = frozenset([14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 34, 35, 36, *range(50, 59)])
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^\[\]]*\]|[_*].|(General|.)', re.IGNORECASE | re.DOTALL)
_LONGEST_CODE = 255
_LONGEST_INTEGER = 1e21


class NumberFormat(NamedTuple):
    """What a cell's format does to its number.

    Attributes:
        epoch: Day zero, if the number is a date.
        picture: For a format such as `000-00-0000`, its characters, with `0` and `#` for the digits.
    """

    epoch: datetime | None = None
    picture: str = ""

    def show(self, stored: str) -> str:
        """The text for the number `stored`. A date is given as in ISO 8601, whatever its format."""
        if stored.isdecimal() and len(stored) < 16 and not self.epoch and not self.picture:
            return stored
        try:
            number = float(stored)
            if self.epoch and number >= 1:
                moment = self.epoch + timedelta(seconds=round(number * _SECONDS_A_DAY))
                return moment.isoformat(" ").removesuffix(" 00:00:00")
        except (ValueError, OverflowError):
            return stored
        if not number.is_integer() or not 0 <= number < _LONGEST_INTEGER:
            return f"{number:.15g}"
        digits = stored if stored.isdecimal() else str(int(number))
        return _in_picture(digits, self.picture) if self.picture else digits

    def store(self, shown: str) -> str | None:
        """The number that `show` gives as `shown`, if there is one."""
        digits = re.sub(r"\D", "", shown).lstrip("0")
        # A picture may begin with digits of its own, such as a country code.
        candidates = [shown, *(digits[skipped:].lstrip("0") for skipped in range(4))]
        if self.epoch and re.fullmatch(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?", shown):
            try:
                candidates = [f"{(datetime.fromisoformat(shown) - self.epoch) / timedelta(days=1):.15g}"]
            except ValueError:
                return None
        numbers = (one for one in candidates if re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?", one))
        return next((number for number in numbers if self.show(number) == shown), None)


GENERAL = NumberFormat()


@lru_cache(maxsize=256)
def number_format(code: str, built_in: int = 0, *, from_1904: bool = False) -> NumberFormat:
    """The format with this `code`, or with none the `built_in` one. Old Mac workbooks count `from_1904`."""
    if not code:
        return NumberFormat(_EPOCHS[from_1904]) if built_in in _BUILT_IN_DATES else GENERAL
    # The phone format is `[<=9999999]###-####;(###) ###-####`: its last section is for full numbers.
    section = code[:_LONGEST_CODE].split(";")[-1 if code.startswith("[<") else 0]
    tokens = _TOKEN.findall(section)
    signs = "".join(sign for _, _, sign in tokens if len(sign) == 1).lower()
    if re.search("[dy]|mmm", signs):
        return NumberFormat(_EPOCHS[from_1904])
    # A zero in quotes is no digit's place. It is kept apart as a letter that no picture holds.
    picture = "".join((quoted + escaped).replace("0", "o") + sign for quoted, escaped, sign in tokens)
    is_picture = re.fullmatch(r"[0#()+ /-]*[0#][0#()+ /-]*", signs) and re.fullmatch(
        r"[\d#o()+ ./-]+", picture
    )
    return NumberFormat(picture=picture) if is_picture else GENERAL


def _in_picture(digits: str, picture: str) -> str:
    left = list(digits)
    places = sum(sign in "0#" for sign in picture)
    shown = []
    for sign in reversed(picture):
        if sign not in "0#":
            shown.append(sign.replace("o", "0"))
            continue
        places -= 1
        taken = left[-1:] if places else left[:]
        del left[len(left) - len(taken) :]
        shown.append("".join(taken) or sign.strip("#"))
    return "".join(reversed(shown))
