"""Collecting the texts of a mail into one document."""

from collections.abc import Callable
from typing import TypeVar

from pii_worker.errors import LimitError
from pii_worker.formats.document import Document, Segment, joined
from pii_worker.formats.sizes import LARGEST_FILE
from pii_worker.formats.syntax import Replacement, replaced
from pii_worker.limits import MIB

T = TypeVar("T")

Changes = list[list[Replacement]]
"""The replacements in each of a sheet's documents."""

Writer = Callable[[Changes], T]

Place = tuple[str, ...]
"""Where something stands, for reports: ("message 2", "part 1.3"). It quotes no content."""


class Sheet:
    """The documents read so far, and the warnings about them."""

    def __init__(self) -> None:
        self._parts: list[tuple[str, Document]] = []
        self._notes: list[str] = []
        self._unpacked = 0

    def add(self, place: Place, document: Document) -> Writer[list[Replacement]]:
        """Add `document`, and return the way to its own replacements."""
        index = len(self._parts)
        self._parts.append((_name(place), document))
        return lambda changes: changes[index]

    def add_field(self, place: Place, text: str, key: str | None = None) -> Writer[str]:
        """Add a short `text`, such as a header's. `key` says what it is, as a column's header would."""
        if not text.strip():
            return lambda _changes: text
        whole = [Segment(0, len(text), keys=(key,) if key else ())]
        own = self.add(place, Document(text, whole, whole))
        return lambda changes: replaced(text, own(changes))

    def warn(self, place: Place, message: str) -> None:
        """Tell the user `message` about `place`."""
        self._notes.append(f"{_name(place)}: {message}")

    @property
    def is_full(self) -> bool:
        """Whether the attachments have expanded past their limit."""
        return self._unpacked > LARGEST_FILE

    def count_unpacked(self, size: int) -> None:
        """Count `size` bytes from an archive. Each has its limit, but a mail may hold thousands."""
        self._unpacked += size
        if self.is_full:
            message = f"its attachments expand to over {LARGEST_FILE // MIB} MiB; save and redact them apart"
            raise LimitError("expanded_bytes", LARGEST_FILE, message)

    def document(self, write: Writer[bytes]) -> Document:
        """All that was added, as a document that `write` builds again."""
        document = joined(self._parts, write)
        return document._replace(notes=(*self._notes, *document.notes))


def _name(place: Place) -> str:
    return ", ".join(place) or "body"
