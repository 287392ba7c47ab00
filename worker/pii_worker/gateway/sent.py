"""The record of how each text was masked. It holds a hash of the text, and the changes."""

import pickle
from collections.abc import Sequence
from typing import NamedTuple

from pii_worker.cache import Cache
from pii_worker.formats.syntax import Replacement
from pii_worker.limits import MIB

MOST_BYTES = 16 * MIB


class Sent(NamedTuple):
    """How a stretch of a body was masked, the vault's `entries` for that, and a kind for each change."""

    replacements: Sequence[Replacement] = ()
    entries: Sequence[tuple[str, str]] = ()
    kinds: Sequence[str] = ()


Placed = tuple[int, Sent]
"""Where a stretch begins, and how it was masked."""

UNCHANGED = Sent()


class SentRecord:
    """Drops what was used longest ago, to stay within its bound. Thread-safe."""

    def __init__(self) -> None:
        self._cache = Cache(MOST_BYTES)

    def key(self, *parts: str) -> bytes:
        return self._cache.key(*(part.encode(errors="surrogatepass") for part in parts))

    def get(self, key: bytes) -> Sent | None:
        packed = self._cache.get(key, bytes)
        if packed is None:
            return None
        return Sent(*pickle.loads(packed)) if packed else UNCHANGED

    def put(self, key: bytes, sent: Sent) -> None:
        # Packed, it takes far less room, and its size is known.
        packed = pickle.dumps(tuple(sent)) if any(sent) else b""
        self._cache.put(key, packed, len(packed))


def joined(stretches: Sequence[Placed], origin: int = 0) -> Sent:
    """`stretches` as one, which begins at `origin`."""
    return Sent(
        sorted(
            (at - origin + start, at - origin + end, new)
            for at, sent in stretches
            for start, end, new in sent.replacements
        ),
        [entry for _, sent in stretches for entry in sent.entries],
        [kind for _, sent in stretches for kind in sent.kinds],
    )
