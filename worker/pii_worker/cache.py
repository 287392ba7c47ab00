"""A bounded, in-memory store of results. It holds hashes of text, never text."""

import secrets
import threading
from collections import OrderedDict
from typing import TypeVar

import xxhash

T = TypeVar("T")

_ENTRY_BYTES = 400  # The key, the dictionary's slot and the value's own headers.


class Cache:
    """Drops the least recently used entries to stay within `max_bytes`. Thread-safe."""

    def __init__(self, max_bytes: int) -> None:
        self.size = 0
        self.hits = 0
        self._max_bytes = max_bytes
        # With a secret seed, nobody can prepare two texts that share a key.
        self._seed = secrets.randbits(64)
        self._entries: OrderedDict[bytes, tuple[object, int]] = OrderedDict()
        self._lock = threading.Lock()

    def key(self, *parts: bytes) -> bytes:
        digest = xxhash.xxh3_128(seed=self._seed)
        for part in parts:
            digest.update(len(part).to_bytes(8, "little"))
            digest.update(part)
        return digest.digest()

    def get(self, key: bytes, expected: type[T]) -> T | None:
        with self._lock:
            value, _ = self._entries.get(key, (None, 0))
            if not isinstance(value, expected):
                return None
            self._entries.move_to_end(key)
            self.hits += 1
            return value

    def put(self, key: bytes, value: object, size: int) -> None:
        size += _ENTRY_BYTES
        with self._lock:
            if size > self._max_bytes or key in self._entries:
                return
            self._entries[key] = (value, size)
            self.size += size
            while self.size > self._max_bytes:
                self.size -= self._entries.popitem(last=False)[1][1]
