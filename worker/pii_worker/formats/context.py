"""How one file is read: the user's choices, and the limits that it shares with the files inside it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from pii_worker.formats.sizes import TooLargeError
from pii_worker.limits import MIB

Resource = Literal["parts", "bytes", "xml", "marks"]

MAX_DEPTH = 4
LIMITS: dict[Resource, tuple[int, str]] = {
    "parts": (10_000, "has more than {count:,} parts"),
    "bytes": (256 * MIB, "expands to more than {mib} MiB"),
    "xml": (64 * MIB, "expands to more than {mib} MiB of XML"),
    "marks": (4_000_000, "has more than {count:,} XML tags and attributes"),
}


@dataclass(frozen=True)
class Context:
    """What the reader of a binary format is given with the bytes.

    Attributes:
        keep_unread: The parts in `Document.unread` are copied. Otherwise they are left out.
        keep_names: The names of an archive's members are not read.
        restores: The file is being restored, so there is nothing to look for in its pictures.
        as_text: A PDF is built as its text.
        encoding: The one that the user named for text files.
        progress: Is told how far slow work has come, such as "page 3 of 40".
    """

    keep_unread: bool = False
    keep_names: bool = False
    restores: bool = False
    as_text: bool = False
    encoding: str | None = None
    progress: Callable[[str], object] = lambda _where: None
    depth: int = 0
    spent: Counter[Resource] = field(default_factory=Counter)

    def inside(self) -> "Context":
        """The context for a file within this one."""
        if self.depth >= MAX_DEPTH:
            raise TooLargeError(f"has files within files more than {MAX_DEPTH} deep")
        return replace(self, as_text=False, depth=self.depth + 1)

    def afresh(self) -> "Context":
        """This context with nothing spent."""
        return replace(self, spent=Counter())

    def spend(self, resource: Resource, amount: int) -> None:
        """Count `amount` towards the limit on `resource`, before the work that it stands for is done."""
        self.spent[resource] += amount
        most, what = LIMITS[resource]
        if self.spent[resource] > most:
            raise TooLargeError(what.format(count=most, mib=most // MIB))
