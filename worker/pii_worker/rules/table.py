"""Reading the rules from `data/`."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from pii_worker import vocabulary

# Each file of rules, and the kinds that its rules report.
FILES = {
    "network": frozenset({"email", "ip_address", "url", "account"}),
    "phones": frozenset({"phone"}),
    "numbers": frozenset({"payment_card", "account"}),
    "secrets": frozenset({"common_secret"}),
    "settings": frozenset({"common_secret"}),
    "logins": frozenset({"account", "private_person"}),
    "vendors": frozenset({"common_secret"}),
    "spelt": frozenset({"phone", "payment_card", "account", "common_secret"}),
    "people": frozenset({"private_person", "private_address", "private_date"}),
}
KINDS_FOUND = frozenset[str]().union(*FILES.values())
KINDS_FOUND_UNDER_LABELS = FILES["people"]
"""The rules find too few of these to stand in for a model."""

_PART = re.compile(r"<<([\w.]+)>>")


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One table of a rule file. The first group of `pattern` that takes part is the value, else all of it."""

    name: str
    kind: str
    pattern: str
    trigger: str | None = None
    """A simpler pattern that every match contains. Loose patterns make the prefilter's automaton too big."""
    check: str
    """A key of `checks.CHECKS`."""
    using: tuple[str, ...] = ()
    """Further arguments of the check."""
    after: tuple[str, ...] = ()
    """The value must directly follow a clue of one of these topics."""
    near: tuple[str, ...] = ()
    """The nearest clue must be of one of these topics, though other words may come between."""
    unless: tuple[str, ...] = ()
    """The value must not directly follow a clue of one of these topics."""
    number: bool = False
    """The value must not be a piece of a longer number or name. The pattern's length must be bounded."""
    score: float = 0.95
    match: tuple[str, ...]
    reject: tuple[str, ...]


def load_rules(file: str) -> tuple[Rule, ...]:
    """The rules of one file, with its `defaults` applied and each `<<part>>` or term written out."""
    tables = tomllib.loads((Path(__file__).parent / "data" / f"{file}.toml").read_text(encoding="utf-8"))
    defaults, parts = tables.pop("defaults", {}), tables.pop("parts", {})

    def expand(pattern: str) -> str:
        return _PART.sub(lambda part: f"(?:{written_out(part[1])})", pattern.replace("\n", ""))

    def written_out(name: str) -> str:
        return expand(parts[name]) if name in parts else vocabulary.pattern(name)

    def build(name: str, table: dict[str, Any]) -> Rule:
        for key in table.keys() & {"pattern", "trigger"}:
            table[key] = expand(table[key])
        return msgspec.convert({**table, "name": name}, Rule)

    return tuple(build(name, defaults | table) for name, table in tables.items())
