"""Names that other places refer to: sheets, table columns, defined names, bookmarks.

Each is read once. If it is masked, it is made valid and unique again, and every reference follows it.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from pii_worker.formats import file_names
from pii_worker.formats.office.contents import NAME, Contents
from pii_worker.formats.office.runs import Run

_PLACEHOLDER = re.compile(r"(<[A-Z][A-Z0-9_a-f]*>)")
_IN_IDENTIFIER = re.compile(f"{file_names.PLACEHOLDER.pattern}|_")
_LONGEST_SHEET_NAME = 31


class Spelling(NamedTuple):
    """How one sort of name is written.

    Attributes:
        shown: The text that is read for a name.
        written: The name for a masked or restored text, and a suffix that makes it unique.
    """

    shown: Callable[[str], str]
    written: Callable[[str, str], str]


def _show_identifier(name: str) -> str:
    return _IN_IDENTIFIER.sub(lambda match: f"<{match[1]}>" if match[1] else " ", name)


def _write_identifier(text: str, suffix: str) -> str:
    return re.sub(r"[^\w.]|^(?=[\d.])", "_", re.sub("[<>]", "__", text) + suffix)


def shortened(text: str, room: int) -> str:
    """`text` cut to `room`. The words around the placeholders give way first, so those can be restored."""
    pieces = _PLACEHOLDER.split(text)
    spare = max(0, room - sum(map(len, pieces[1::2])))
    for index in range(0, len(pieces), 2):
        pieces[index] = pieces[index][:spare]
        spare -= len(pieces[index])
    return "".join(pieces)[:room]


def _write_sheet_name(text: str, suffix: str) -> str:
    allowed = re.sub(r"[\[\]:*?/\\]", "_", text).strip("'")
    return (shortened(allowed, _LONGEST_SHEET_NAME - len(suffix)).rstrip("'") or "_") + suffix


TEXT = Spelling(str, str.__add__)
SHEET = Spelling(str, _write_sheet_name)
IDENTIFIER = Spelling(_show_identifier, _write_identifier)
"""It has no spaces or brackets, so `Ada_Lovelace` is masked as `__PRIVATE_PERSON_1__`."""


@dataclass
class Name:
    """A name as it was read, its `new` text if it was changed, and what must be told of the result."""

    old: str
    new: str | None = None
    followers: list[Callable[[str], None]] = field(default_factory=list)

    def change(self, text: str) -> None:
        """Give it the new `text`."""
        self.new = text


class Names:
    """The names of one sort, written in `spelling`, in the file of `contents`. Letter case does not count."""

    def __init__(self, contents: Contents, spelling: Spelling) -> None:
        self._contents, self._spelling = contents, spelling
        self._names: dict[str, Name] = {}
        contents.finishers.append(self._rename)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._names

    def get(self, name: str, *, read: bool = True) -> Name:
        """The entry for `name`. A new one is added to the contents, unless `read` is false."""
        if name not in self:
            entry = self._names[name.casefold()] = Name(name)
            if read:
                self._contents.add_string(self._spelling.shown(name), entry.change, NAME)
        return self._names[name.casefold()]

    def follow(self, run: Run) -> None:
        """Claim `run`, which is a name and nothing more, and keep it up to date."""
        if run.text:
            self.get(self._contents.claim([run]).text).followers.append(run.write)

    def _rename(self) -> None:
        taken = {key for key, name in self._names.items() if name.new is None}
        repeats: Counter[str] = Counter()
        for name in self._names.values():
            if name.new is None:
                continue
            spelt = partial(self._spelling.written, name.new)
            first = written = spelt("")
            while written.casefold() in taken:
                repeats[first] += 1
                written = spelt(f" {repeats[first] + 1}")
            taken.add(written.casefold())
            for follow in name.followers:
                follow(written)
