"""How an install tells the user what it is doing."""

from collections.abc import Callable

Report = Callable[[str], None]
"""Takes one line for the user. A warning starts with `warning: `."""
