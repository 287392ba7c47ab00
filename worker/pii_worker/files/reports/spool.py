"""Holding back a report until its summary, which comes first, is known."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Self

_IN_MEMORY = 1 << 21


class Spool:
    """A row of strings. What overflows to disk is enciphered, under a key that never leaves this process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._key = secrets.token_bytes(32)
        self._sizes: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._file.close()

    def add(self, text: str) -> None:
        data = self._cipher(text.encode(errors="surrogatepass"), len(self._sizes))
        self._sizes.append(self._file.write(data))

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.add(text)

    def __iter__(self) -> Iterator[str]:
        self._file.seek(0)
        for number, size in enumerate(self._sizes):
            yield self._cipher(self._file.read(size), number).decode(errors="surrogatepass")

    def _cipher(self, data: bytes, number: int) -> bytes:
        pad = hashlib.shake_256(self._key + number.to_bytes(8)).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))
