"""Validated patterns for values that have a fixed shape or a tell-tale name.

The rules are the TOML files in `data/`, which `table` reads. `scan` finds their matches, and `checks` names
the functions that accept, trim or refuse a match: those of `network`, `logins`, `phones`, `numbers`,
`secrets`, `assignments` and `spelt`. They share `clues` (the words before a value), `edges` (what touches a
number), `values` (where a literal ends) and `shapes` (how a secret is spelt). `harmless` judges a model's
spans, and `fields` a column's header.
"""

from pii_worker.rules.harmless import is_harmless
from pii_worker.rules.numbers import load_native_libraries
from pii_worker.rules.scan import find
from pii_worker.rules.table import KINDS_FOUND, KINDS_FOUND_UNDER_LABELS

__all__ = ["KINDS_FOUND", "KINDS_FOUND_UNDER_LABELS", "find", "is_harmless", "load_native_libraries"]
