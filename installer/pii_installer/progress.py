"""How an install tells the user what it is doing."""

from collections.abc import Callable
from typing import NoReturn

from tqdm import tqdm

Report = Callable[[str], None]
"""Takes one line for the user. A warning starts with `warning: `."""


def progress_bar(title: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """A bar called `title` that counts to `total` of `unit`. It shows only if stderr is a terminal."""
    return tqdm(desc=title, total=total, unit=unit, leave=False, disable=None)
