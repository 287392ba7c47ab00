"""The kinds of value that a span can be labelled with."""

import re

KINDS = (
    "email",
    "phone",
    "account",
    "payment_card",
    "ip_address",
    "url",
    "common_secret",
    "private_address",
    "private_date",
    "private_person",
)
EXTRA_KINDS = ("organization", "location")
"""The built-in model finds these too, but they are off unless a policy lists them."""

_KIND_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_MAX_KIND_LENGTH = 64


def is_kind_name(name: str) -> bool:
    """Whether `name` can be a kind: one of the ten, or a user's own in snake_case."""
    return len(name) <= _MAX_KIND_LENGTH and _KIND_NAME.fullmatch(name) is not None
