"""The values that a word list cannot spell: check digits, encodings, and what Faker supplies."""

import base64
import json
import re
import string
from collections.abc import Callable
from random import Random

from stdnum import iban, luhn
from stdnum.cn import ric

from .grammar import CASES, russian_name
from .locales import Locales, chinese_words, english_words, foreign_words, towns, words_of_class

_CARDS = (("4", 16),) * 5 + (("51", 16), ("53", 16), ("55", 16), ("2223", 16), ("34", 15), ("37", 15))
_RARE_CARDS = (("6011", 16), ("35", 16), ("36", 14), ("4", 13), ("4", 19), ("50", 12), ("62", 16), ("30", 14))
_UNIONPAY = (("6222", 19), ("6217", 19), ("6228", 19), ("6214", 16), ("6225", 16), ("62", 16), ("62", 19))
# Country, letters of the bank code, digits.
_IBANS = (("DE", 0, 18), ("GB", 4, 14), ("FR", 0, 23), ("NL", 4, 10), ("ES", 0, 20), ("CH", 0, 17))
_MORE_IBANS = (("BE", 0, 12), ("PL", 0, 24), ("IE", 4, 14), ("AT", 0, 16), ("SE", 0, 20), ("IL", 0, 19))
_PROVINCES = (11, 12, 13, 21, 31, 32, 33, 34, 35, 37, 41, 42, 43, 44, 50, 51, 61)


def _digits(rng: Random, count: int) -> str:
    return "".join(rng.choices(string.digits, k=count))


def _in_fours(number: str, separator: str) -> str:
    return separator.join(number[start : start + 4] for start in range(0, len(number), 4))


def _card(rng: Random, issuers: tuple[tuple[str, int], ...]) -> str:
    prefix, length = rng.choice(issuers)
    body = prefix + _digits(rng, length - len(prefix) - 1)
    number = body + str(luhn.calc_check_digit(body))
    separator = rng.choice(("", "", "", " ", " ", "-"))
    if length == 15:
        return separator.join((number[:4], number[4:10], number[10:]))
    return _in_fours(number, separator)


def _iban(rng: Random, _: Locales) -> str:
    country, letters, digits = rng.choice(_IBANS * 2 + _MORE_IBANS)
    account = "".join(rng.choices(string.ascii_uppercase, k=letters)) + _digits(rng, digits)
    number = f"{country}{iban.calc_check_digits(f'{country}00{account}')}{account}"
    return _in_fours(number, rng.choice(("", " ")))


def _resident_id(rng: Random, _: Locales) -> str:
    place = f"{rng.choice(_PROVINCES)}{rng.randint(1, 9):02}{rng.randint(1, 25):02}"
    body = f"{place}{rng.randint(1945, 2015)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}{_digits(rng, 3)}"
    return body + str(ric.calc_check_digit(body + "0"))


def _jwt(rng: Random, _: Locales) -> str:
    header = {"alg": rng.choice(("HS256", "RS256", "ES256")), "typ": "JWT"}
    claims = {rng.choice(("sub", "uid", "user_id")): _digits(rng, rng.randint(3, 9))}
    parts = [json.dumps(part, separators=(",", ":")).encode() for part in (header, claims)]
    parts.append(rng.randbytes(rng.choice((16, 32))))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def _plural(rng: Random, _: Locales) -> str:
    noun = rng.choice(words_of_class("noun"))
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _russian(case: str) -> Callable[[Random, Locales], str]:
    return lambda rng, _: russian_name(rng, case)


def _one_line(rng: Random, address: str) -> str:
    return address.replace("\n", rng.choice((", ", ", ", ", ", " ")))


COMPUTED: dict[str, Callable[[Random, Locales], str]] = {
    "v_card": lambda rng, _: _card(rng, _CARDS * 3 + _RARE_CARDS),
    "v_unionpay": lambda rng, _: _card(rng, _UNIONPAY),
    "v_iban": _iban,
    "v_resident_id": _resident_id,
    "v_jwt": _jwt,
    **{f"v_{case}": _russian(case) for case in CASES},
    "v_encoded": lambda rng, _: base64.b64encode(rng.randbytes(rng.randint(12, 40))).decode(),
    "v_address": lambda rng, locales: _one_line(rng, locales.draw("address")),
    "v_address_lines": lambda _, locales: locales.draw("address"),
    "v_street": lambda rng, locales: _one_line(rng, locales.draw("street_address")),
    "v_street_name": lambda _, locales: locales.draw("street_name"),
    "v_city": lambda _, locales: locales.draw("city"),
    "v_postcode": lambda _, locales: locales.draw("postcode"),
    "v_country": lambda _, locales: locales.draw("country", "en_US"),
    "v_local_country": lambda _, locales: locales.draw("country"),
    "v_language": lambda _, locales: locales.draw("language_name"),
    "v_state": lambda _, locales: locales.draw("state", "en_US"),
    "v_state_code": lambda _, locales: locales.draw("state_abbr", "en_US"),
    "v_word": lambda rng, _: rng.choice(english_words()),
    "v_cap_word": lambda rng, _: rng.choice(english_words()).title(),
    "v_foreign_word": lambda rng, _: rng.choice(foreign_words()),
    "v_verb": lambda rng, _: rng.choice(words_of_class("verb")),
    "v_cap_verb": lambda rng, _: rng.choice(words_of_class("verb")).title(),
    "v_adverb": lambda rng, _: rng.choice(words_of_class("adverb")),
    "v_adjective": lambda rng, _: rng.choice(words_of_class("adjective")),
    "v_plural": _plural,
    "v_cap_plural": lambda rng, locales: _plural(rng, locales).title(),
    "v_han_word": lambda rng, _: rng.choice(chinese_words()),
    "v_town": lambda rng, _: rng.choice(towns()),
    "v_first_name": lambda _, locales: locales.draw("first_name", "en_US"),
    "v_surname": lambda _, locales: locales.draw("last_name", "en_US"),
}

# As above, but for the locale that is given: one in which the text's language is spoken.
LOCAL: dict[str, Callable[[Random, Locales, str], str]] = {
    "v_home_address": lambda rng, locales, home: _one_line(rng, locales.draw("address", home)),
    "v_home_address_lines": lambda _, locales, home: locales.draw("address", home),
    "v_home_street": lambda rng, locales, home: _one_line(rng, locales.draw("street_address", home)),
    "v_home_city": lambda _, locales, home: locales.draw("city", home),
}
