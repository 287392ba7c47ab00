"""The map from placeholders to the values that they stand for."""

from collections.abc import Iterable, Iterator, Mapping

from pii_worker.errors import InputError
from pii_worker.redact import placeholders
from pii_worker.redact.restoring import Escape, Restored, restore_chunks, restore_text


class Vault(Mapping[str, str]):
    """Placeholder to value. It never changes: redacting returns a new one. `dict(vault)` is fit for JSON."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        if isinstance(values, Vault):
            self._values: dict[str, str] = values._values
            return
        if values is not None and not isinstance(values, Mapping):
            raise InputError("`vault` must map placeholders to values")
        self._values = dict(values or {})
        for placeholder, value in self._values.items():
            if not isinstance(placeholder, str) or placeholders.parse(placeholder) is None:
                raise InputError(
                    "every key of `vault` must be a placeholder such as <EMAIL_1>; "
                    "pass the vault back as redact returned it"
                )
            if not isinstance(value, str):
                raise InputError("every value of `vault` must be a string")

    def __getitem__(self, placeholder: str) -> str:
        return self._values[placeholder]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        # A repr ends up in logs and tracebacks.
        return f"<Vault of {len(self)} values>"

    def restore(self, text: str, *, escape: Escape | None = None) -> str:
        """`text` with the values put back. With `escape="json"` they are fit for a JSON string."""
        return restore_text(text, self._values, escape=escape).text

    def restore_stream(self, chunks: Iterable[str], *, escape: Escape | None = None) -> Iterator[str]:
        """Restore a text as it arrives, holding back only a tail that could still become a placeholder."""
        return restore_chunks(chunks, self._values, escape=escape)


def restore(
    text: str,
    vault: Mapping[str, str],
    *,
    partial: bool = False,
    escape: Escape | None = None,
    max_bytes: int | None = None,
) -> Restored:
    """Put the vault's values back into `text`. With `partial`, more of the text is still to come.

    `max_bytes` bounds the result as JSON: a short text that repeats a long value would fill the memory.
    """
    return restore_text(text, Vault(vault), partial=partial, escape=escape, max_bytes=max_bytes)
