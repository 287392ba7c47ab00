"""The table of public sets in `sets.toml`."""

from functools import cache
from pathlib import Path

import msgspec

HELD_OUT = "swe-"
"""Rows whose id starts with this are the benchmarks' conversations, and are never trained on."""


class Use(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one set is used. `sets.toml` explains the fields."""

    language: str
    places: bool = False
    teacher: int = 0
    student: int = 0
    read: int = 0


class Sets(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The sets in the data folder's `train` and `unlabelled`, by file name."""

    train: dict[str, Use]
    unlabelled: dict[str, Use]


@cache
def load() -> Sets:
    """The table."""
    return msgspec.toml.decode(Path(__file__).with_name("sets.toml").read_bytes(), type=Sets)
