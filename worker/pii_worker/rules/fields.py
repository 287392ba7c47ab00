"""What a column's header or a key proves about the values under it.

The name gives a `Field`: a kind, and a loose test of a value's shape. The test only has to tell real values
from what else stands under such names, such as `"phone": "string"` in a schema or a label in a translation.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pii_worker import vocabulary
from pii_worker.rules import assignments, shapes
from pii_worker.rules.placeholders import REDACTION, is_placeholder
from pii_worker.text.characters import UNSPACED
from pii_worker.vocabulary import field_names
from pii_worker.vocabulary.names import is_total

SCORE = 0.95

_BLANK = re.compile(r"[\W_]*|(?i:nan|n\.?a\.?|unknown|not (?:available|given|provided|set)|yes|no|无|未知)")
_NAME = re.compile(r"[^\W\d_]+(?:[ .,'’·-]{1,2}[^\W\d_]+){0,5}\.?")
_PROSE = re.compile(r"\b(?:[Tt]he|of|for|to|is|are|an|[Yy]our|[Ii]f|in|with|not|must|please)\b")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NOT_POSTAL = re.compile(r"[@=<>{}]|://|^0x|^[\d.:/ a-f-]+$|\d\.\d+\.\d", re.IGNORECASE)
_MAILBOX = re.compile(r"[^\s@${}<>]+@[^\s@${}<>]+\.\w+")
_PLURAL = re.compile(r"(?<=[^sS])[sS]$")
_HANDLE = re.compile(r"[\w.@\\+-]{2,64}")
_KINDS = {
    "person": "private_person",
    "phone": "phone",
    "email": "email",
    "birth": "private_date",
    "identifier": "account",
    "handle": "account",
    "card": "payment_card",
    "address": "private_address",
    "street": "private_address",
}


class Field(NamedTuple):
    """Values of `kind` are expected.

    `shape` is a topic of `field_names`, or for a secret a grade of `shapes`.
    """

    kind: str
    shape: str

    def may_hold(self, value: str) -> bool:
        """Whether `value`, which is not blank, could be what the name announces."""
        if self.kind == "common_secret":
            return _is_secret(value, self.shape)
        is_label = field_names.is_field_name(value) or value.lower() in vocabulary.words("settings")
        return len(value) <= shapes.JUDGED and not is_label and _SHAPES[self.shape](value)


@lru_cache(maxsize=4096)
def fields_for(keys: tuple[str, ...]) -> tuple[Field, ...]:
    """The fields that a value under `keys` may belong to, the likeliest first."""
    names = _meaningful(keys)
    if not names:
        return ()
    nearest, above = names[-1], names[-3:-1]
    own = _field(nearest) or (_field(f"{above[-1]} {nearest}") if above else None)
    if is_about_things(keys) or not vocabulary.words("attributes").isdisjoint(shapes.pieces(nearest)[-1:]):
        return (own,) if own else ()
    return tuple(dict.fromkeys(filter(None, [own, *map(_inherited, reversed(above))])))


@lru_cache(maxsize=4096)
def context_for(keys: tuple[str, ...]) -> str | None:
    """The one of `keys` that says most, to be read before the value."""
    return next(reversed(_meaningful(keys) or keys), None)


@lru_cache(maxsize=4096)
def is_about_things(keys: tuple[str, ...]) -> bool:
    """Whether `keys` announce quantities, order dates, product codes or the like."""
    return field_names.topic(context_for(keys) or "") == "thing"


def is_blank(value: str) -> bool:
    """Whether `value` stands for no value, or is masked already."""
    if value[:1].isdigit():  # Most cells of most tables, and none of the forms below.
        return False
    is_empty = bool(_BLANK.fullmatch(value) or REDACTION.fullmatch(value))
    return is_empty or is_placeholder(value) or is_total(value)


def _meaningful(keys: Sequence[str]) -> list[str]:
    return [key for key in keys if not field_names.says_nothing(key)]


def _field(name: str) -> Field | None:
    topic = field_names.topic(name)
    if topic in _KINDS:
        return Field(_KINDS[topic], topic)
    if topic == "thing" or len(name) > field_names.LONGEST_NAME:
        return None
    grade = assignments.grade_of(_PLURAL.sub("", name))
    # `show_password` holds none, but a name in another script is beyond `grade_of`.
    if (
        grade is None
        and topic in ("password", "pin")
        and (not name.isascii() or field_names.is_field_name(name))
    ):
        grade = topic
    return Field("common_secret", grade) if grade else None


def _inherited(name: str) -> Field | None:
    """What `name` says of the values in an object under it, which have names of their own."""
    field = _field(name)
    if field is None or field.kind != "common_secret":
        return field
    if field.shape not in ("password", "key"):
        return None
    return field if name.lower().endswith("passwords") else field._replace(shape="mixed")


def _is_secret(value: str, grade: str) -> bool:
    if field_names.is_field_name(value):
        return False
    if grade == "pin":
        digits = value.removesuffix(".0")  # As a data frame writes a column with gaps.
        return digits.isdigit() and 3 <= len(digits) <= 8
    # No template, path or label has this many signs and no space. A generated password does.
    signs = {character for character in value[: shapes.JUDGED] if not character.isalnum()} - set("_.-/:{}$")
    is_generated = (
        grade == "password" and len(signs) > 1 and " " not in value and not shapes.is_name(value[1:-1])
    )
    return is_generated or shapes.passes(value, grade)


def _digits(value: str) -> int:
    return sum(map(str.isdigit, value))


def _is_name(value: str) -> bool:
    is_reference = "." in value and value.islower() and " " not in value
    is_prompt = (
        " " in value and not value.istitle() and (field_names.is_personal(value) or _PROSE.search(value))
    )
    return _NAME.fullmatch(value) is not None and not is_reference and not is_prompt


def _begins_with_name(value: str) -> bool:
    """As "Okafor (née Hart)" does, and the prompt "Enter your last name" does not."""
    words = value.split()
    if len(words) > 8 or not _NAME.fullmatch(words[0]) or words[0].islower():
        return False
    return field_names.topic(value) is None and not _PROSE.search(value)


def _is_address(value: str) -> bool:
    is_spelt_out = (" " in value and _digits(value) > 0) or (len(value) > 5 and _UNSPACED.match(value))
    return bool(is_spelt_out) and not _NOT_POSTAL.search(value)


def _is_handle(value: str) -> bool:
    is_generic = (
        value.lower() in vocabulary.words("nobodys_accounts")
        or shapes.is_stand_in(value)
        or field_names.topic(value) is not None
    )
    return _HANDLE.fullmatch(value) is not None and "@" not in value[1:] and not is_generic


_SHAPES: dict[str, Callable[[str], bool]] = {
    "person": lambda value: _is_name(value) or _begins_with_name(value),
    "phone": lambda value: _digits(value) >= max(6, len(value) / 3),
    "email": lambda value: _MAILBOX.fullmatch(value) is not None,
    "birth": lambda value: _digits(value) >= 3 and len(value) <= 40,
    "identifier": lambda value: (
        _digits(value) >= max(3, len(value) / 4) and not shapes.VERSION.fullmatch(value)
    ),
    "handle": _is_handle,
    "card": lambda value: _digits(value) >= 12 and len(value) <= 30,
    "address": _is_address,
    "street": lambda value: _is_address(value) or (_is_name(value) and not value.islower()),
}
