"""Giving each value its placeholder."""

from pii_worker.errors import InputError
from pii_worker.masking import placeholders
from pii_worker.masking.placeholders import REVERSIBLE, Style


class Names:
    """The placeholders of one conversation or one run, in `style`.

    Attributes:
        entries: Placeholder to value, as a vault holds them. Empty unless `keeps_entries`.
        issued: The numbered placeholders that were made since this was last cleared.
    """

    def __init__(self, style: Style, key: str | bytes | None, *, keeps_entries: bool) -> None:
        self.entries: dict[str, str] = {}
        self.issued: set[str] = set()
        self._style, self._key, self._keeps_entries = style, key, keeps_entries
        self._placeholder_of: dict[tuple[str, bool], str] = {}
        self._last_number: dict[str, int] = {}
        self._reserved: set[str] = set()

    def adopt(self, placeholder: str, kind: str, number: int, value: str) -> None:
        """Take on an entry of a vault. `kind` and `number` are those in `placeholder`."""
        self.entries[placeholder] = value
        self._placeholder_of.setdefault(_identity(kind, value), placeholder)
        self._last_number[kind] = max(number, self._last_number.get(kind, 0))

    def reserve(self, placeholder: str) -> None:
        """Never issue `placeholder`, which the input shows already."""
        if self._style == "numbered":
            self._reserved.add(placeholder)

    def placeholder(self, kind: str, value: str) -> str:
        """The placeholder for `value`, which is new only if the value is."""
        if self._style not in REVERSIBLE:
            return placeholders.irreversible(self._style, placeholders.plain_kind(kind), value)
        if self._key is not None:
            placeholder = placeholders.hashed(kind, value, self._key)
        else:
            placeholder = self._placeholder_of.get(_identity(kind, value)) or self._issue(kind, value)
        if self._keeps_entries and self.entries.setdefault(placeholder, value) != value:
            raise InputError("`vault` holds another value under a hash that this text needs; use a new vault")
        return placeholder

    def _issue(self, kind: str, value: str) -> str:
        """Numbers only rise: one skipped in an earlier turn may still stand in the conversation."""
        number = self._last_number.get(kind, 0)
        while True:
            number = number % placeholders.MAX_NUMBER + 1
            placeholder = placeholders.numbered(kind, number)
            if placeholder not in self._reserved and placeholder not in self.entries:
                break
        self._last_number[kind] = number
        self._placeholder_of[_identity(kind, value)] = placeholder
        self.issued.add(placeholder)
        return placeholder


def _identity(kind: str, value: str) -> tuple[str, bool]:
    """A value keeps its placeholder when found as another kind, but a number differs from its digits."""
    return value, kind.endswith(placeholders.AS_NUMBER)
