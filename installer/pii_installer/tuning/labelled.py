"""The labelled texts on which a rewrite is judged. They are invented, and model-labelled.

In `labelled.txt` each line is a text, `\\n` is a line break, and a value is marked as `«person Ana Ruiz»`.
"""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from pii_worker.text.spans import Span

_KINDS = {
    "account": "account",
    "address": "private_address",
    "card": "payment_card",
    "date": "private_date",
    "email": "email",
    "ip": "ip_address",
    "person": "private_person",
    "phone": "phone",
    "secret": "common_secret",
    "url": "url",
}
_MARK = re.compile(r"«(\w+) ([^»]+)»")
_EVERY_NTH_JOINED = 4


class Labelled(NamedTuple):
    """A text and its true values."""

    text: str
    values: Sequence[Span]


def labelled_texts() -> list[Labelled]:
    """The short texts, and last a long one, since errors in attention and positions grow with length."""
    lines = (files(__package__) / "labelled.txt").read_text(encoding="utf-8").splitlines()
    return [parse(line.replace("\\n", "\n")) for line in (*lines, "\n".join(lines[::_EVERY_NTH_JOINED]))]


def parse(marked: str) -> Labelled:
    """The text that is `marked`, without its marks."""
    text, *parts = _MARK.split(marked)
    values = []
    for name, value, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        values.append(Span(len(text), len(text) + len(value), _KINDS[name]))
        text += value + after
    return Labelled(text, values)
