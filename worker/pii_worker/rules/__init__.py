"""Validated patterns for values that have a fixed shape or a tell-tale name.

The rules are the TOML files in `data/`. `scan` finds their matches, and `checks` names the functions that
accept, trim or refuse a match.
"""

from pii_worker.rules.harmless import is_harmless
from pii_worker.rules.numbers import load_native_libraries
from pii_worker.rules.scan import find
from pii_worker.rules.table import KINDS_FOUND, KINDS_FOUND_UNDER_LABELS

__all__ = ["KINDS_FOUND", "KINDS_FOUND_UNDER_LABELS", "find", "is_harmless", "load_native_libraries"]
