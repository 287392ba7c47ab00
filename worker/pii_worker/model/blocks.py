"""Cutting a long text into blocks that are read, and cached, each on its own.

A cut is chosen by the characters before it and not by its position. So after an edit, or when the first turn
of a conversation is dropped, the cuts soon fall where they fell before, and the other blocks are cached.
Among the places that give a block a fair length, a line break beats the end of a sentence, which beats a
space; a hash decides between equals.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_SHORTEST, _LONGEST = 1024, 4096
_MARGIN = 96
_HASHED = 32
_FACTORS = np.cumprod(np.full(_HASHED, 0x9E3779B1, np.uint32), dtype=np.uint32)
_BREAKS = {"\n": 0, "。": 1, "！": 1, "？": 1, " ": 2}
_RANKS = np.full(0x10000, 3, np.uint32)
_RANKS[[ord(character) for character in _BREAKS]] = list(_BREAKS.values())
_RANKS.flags.writeable = False


class Block(NamedTuple):
    """`text` starts at `shift` in the whole. From `start` to `end` is its own part; the rest is context."""

    text: str
    shift: int
    start: int
    end: int

    @classmethod
    def whole(cls, text: str) -> "Block":
        """All of `text` as one block."""
        return cls(text, 0, 0, len(text))


def cut_blocks(text: str) -> Iterator[Block]:
    """Blocks whose own parts make up `text`."""
    start = 0
    while True:
        end = (
            len(text)
            if len(text) - start <= _LONGEST
            else _best_cut(text, start + _SHORTEST, start + _LONGEST)
        )
        shift = max(0, start - _MARGIN)
        yield Block(text[shift : end + _MARGIN], shift, start - shift, end - shift)
        if end == len(text):
            return
        start = end


def _best_cut(text: str, first: int, last: int) -> int:
    codes = np.frombuffer(text[first - _HASHED : last].encode("utf-32-le", "surrogatepass"), "<u4")
    before = codes[_HASHED - 1 :]
    ranks = _RANKS[np.minimum(before, len(_RANKS) - 1)]
    ranks[(before == ord(" ")) & (codes[_HASHED - 2 : -1] == ord("."))] = 1
    places = np.flatnonzero(ranks == ranks.min())
    hashes = np.lib.stride_tricks.sliding_window_view(codes, _HASHED)[places] @ _FACTORS
    return first + int(places[hashes.argmin()])
