"""Holding back a report until its summary, which comes first, is known."""

import tempfile
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Self

from cryptography.fernet import Fernet

_IN_MEMORY = 1 << 21


class Spool:
    """A row of strings. What overflows to disk is encrypted, under a key that never leaves this process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._cipher = Fernet(Fernet.generate_key())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._file.close()

    def add(self, text: str) -> None:
        """Put `text` at the end."""
        self._file.write(self._cipher.encrypt(text.encode(errors="surrogatepass")) + b"\n")

    def extend(self, texts: Iterable[str]) -> None:
        """Put each of `texts` at the end."""
        for text in texts:
            self.add(text)

    def __iter__(self) -> Iterator[str]:
        self._file.seek(0)
        for line in self._file:
            yield self._cipher.decrypt(line.rstrip()).decode(errors="surrogatepass")
