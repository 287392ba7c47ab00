"""Labelled texts in a form that is easy to read and edit.

Each line is one text, and so is each block between a `<<<` line and a `>>>` line.
A value is marked in place: `Ask Dr «person Ana Ruiz» today`.
`«secret {github}»` stands for a made-up key of that shape, so that no file holds one for a scanner to find.
"""

import base64
import random
import re
import string
from collections.abc import Iterator

from pii_trainer.datasets import DatasetError, Example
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
_MARK = re.compile(rf"«({'|'.join(_KINDS)}) ([^«»]+)»")

_ALPHANUMERIC = string.ascii_letters + string.digits
_JWT_HEAD = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b'{"alg":"HS256"}', b'{"sub":"4471"}')
)
# Prefix, alphabet and length of the random part.
_KEYS = {
    "{aws}": ("AKIA", string.ascii_uppercase + "234567", 16),
    "{base64}": ("", _ALPHANUMERIC + "+/", 40),
    "{github}": ("ghp_", _ALPHANUMERIC, 36),
    "{gitlab}": ("glpat-", _ALPHANUMERIC, 20),
    "{google}": ("AIza", _ALPHANUMERIC, 35),
    "{jwt}": (f"{_JWT_HEAD}.", _ALPHANUMERIC, 43),
    "{openai}": ("sk-", _ALPHANUMERIC, 48),
    "{slack}": ("xoxb-", _ALPHANUMERIC, 48),
    "{stripe}": ("sk_live_", _ALPHANUMERIC, 24),
}


def parse(source: str, name: str) -> Iterator[Example]:
    """The examples marked up in `source`. Their ids start with `name`."""
    block: list[str] = []
    opened = 0
    for number, line in enumerate(source.split("\n"), 1):
        if opened and line == ">>>":
            yield _example("\n".join(block), f"{name}:{opened}")
            block, opened = [], 0
        elif opened:
            block.append(line)
        elif line == "<<<":
            opened = number
        elif line:
            yield _example(line, f"{name}:{number}")
    if opened:
        raise DatasetError(f"{name}:{opened}: the block has no end; add a >>> line")


def _example(marked: str, place: str) -> Example:
    chance = random.Random(marked)
    text, *parts = _MARK.split(marked)
    spans = []
    for label, value, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if value in _KEYS:
            prefix, alphabet, length = _KEYS[value]
            value = prefix + "".join(chance.choices(alphabet, k=length))
        spans.append(Span(len(text), len(text) + len(value), _KINDS[label]))
        text += value + after
    if "«" in text or "»" in text:
        raise DatasetError(f"{place}: a mark is broken; write «label value» with one of {', '.join(_KINDS)}")
    return Example(text, tuple(spans), place)
