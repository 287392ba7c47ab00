"""Overlapping windows over a text's tokens."""

from typing import NamedTuple


class Window(NamedTuple):
    """The model reads tokens `start` to `end`; its rows are used from `keep_start` to `keep_end`."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def plan_windows(length: int, capacity: int, overlap: int) -> list[Window]:
    """Windows of at most `capacity` tokens, sharing `overlap`, over a text of `length` tokens.

    Each token is kept from the window where it is farthest from a cut; a tie goes to the earlier one.
    """
    windows: list[Window] = []
    start = kept = 0
    while kept < length:
        end = min(start + capacity, length)
        keep_end = end if end == length else end - overlap // 2
        windows.append(Window(start, end, kept, keep_end))
        start, kept = end - overlap, keep_end
    return windows
