"""Gathering the texts of an Office file into one `Document`, and sending its replacements back to them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from pii_worker.formats import sizes
from pii_worker.formats import text as prose
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, Segment, shifted
from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.office.archive import Element
from pii_worker.formats.office.runs import Run, Runs
from pii_worker.formats.parts import cut_at, split_replacements
from pii_worker.formats.syntax import Layers, Replacement, Syntax, replaced
from pii_worker.vocabulary import field_names

Write = Callable[[list[Replacement]], None]
"""Puts the replacements of one text, counted from its start, into the file."""

NAME = Heading((), None, "name")
NUMBER: Layers = (Syntax(quote=""),)
"""The layers of a number or a date, which is masked whole."""

_MAY_HOLD_STRUCTURE = re.compile(r"[\n\[{]")
_MORE_THAN_A_NAME = re.compile(r"[\d:;(/_]")


class Contents:
    """The texts that have been read so far.

    Attributes:
        claimed: The texts (with None) and attributes that a reader has dealt with. The sweep takes the rest.
        finishers: Run in order after the replacements, to bring what depends on them up to date.
        checks: Run last of all, to keep the edited file within what its program accepts.
        compares_texts: A formula does, and must find equal what differed only in letter case.
        notes: As in `Document`, and so is `unread`.
    """

    def __init__(self) -> None:
        self.claimed: set[tuple[Element, str | None]] = set()
        self.finishers: list[Callable[[], None]] = []
        self.compares_texts = False
        self.checks: list[Callable[[], None]] = []
        self.notes: list[str] = []
        self.unread: list[str] = []
        self.place = ""
        self._texts: list[str] = []
        self._starts: list[int] = []
        self._writes: list[Write] = []
        self._length = 0
        self._segments: list[Segment] = []
        self._passages: list[Segment] = []
        self._places: list[tuple[int, str]] = []
        self._edits: dict[Runs, dict[int, Replacement]] = {}

    def claim(self, runs: Iterable[Run]) -> Runs:
        """`runs` as one text, which the sweep will leave alone."""
        joined = Runs(runs)
        self.claimed.update((run.element, run.attribute) for run in joined.runs if run.element is not None)
        return joined

    def add(self, document: Document, write: Write) -> None:
        """Append `document`. Reports will say that it lies in the current `place`."""
        start = self._append(document.text, write)
        self._segments += shifted(document.segments, start)
        self._passages += shifted(document.passages, start)
        self.notes += (f"{self.place}: {note}" for note in document.notes)
        self.unread += (f"{self.place}: {what}" for what in document.unread)

    def add_value(self, text: str, write: Write, heading: Heading = NO_HEADING, layers: Layers = ()) -> None:
        """Append a `text` that is read on its own, under its `heading`."""
        if not text.strip():
            return
        if not layers and _MAY_HOLD_STRUCTURE.search(text):
            inner = prose.read(text).under(heading.keys[-1]) if heading.keys else prose.read(text)
            if len(inner.segments) > 1:
                self.add(Document(text, inner.segments, []), write)
                return
        start = self._append(text, write)
        heading = _doubted(heading, text) if heading.role == "name" else heading
        self._segments.append(Segment(start, start + len(text), layers, *heading))

    def _append(self, text: str, write: Write) -> int:
        start = self._length
        self._length += len(text) + 1
        sizes.check_text(self._length)
        if not self._places or self._places[-1][1] != self.place:
            self._places.append((start, self.place))
        self._texts.append(text)
        self._starts.append(start)
        self._writes.append(write)
        return start

    def add_string(self, text: str, store: Callable[[str], None], heading: Heading = NO_HEADING) -> None:
        """As `add_value`, where `store` takes the whole new text."""
        self.add_value(text, lambda replacements: store(replaced(text, replacements)), heading)

    def add_run(self, run: Run, heading: Heading = NO_HEADING) -> None:
        """Claim `run`, and append it as a value under `heading`."""
        self.add_string(self.claim([run]).text, run.write, heading)

    def add_prose(self, runs: Runs, cuts: Sequence[int] = (), heading: Heading = NO_HEADING) -> None:
        """Append running text.

        Args:
            runs: No placeholder will stand for one without an element, so line breaks and tabs stay.
            cuts: Further offsets, in order, that no placeholder may lie across.
            heading: What it stands under, if it fills a table's cell.
        """
        if not runs.text.strip():
            return
        if heading.keys:
            whole = Segment(0, len(runs.text), (), heading.keys)
            document = Document(runs.text, [whole._replace(column=heading.column)], [whole])
        else:
            document = prose.read(runs.text)
        edges = sorted({*cuts, *_edges_of_breaks(runs)})
        segments = [piece for segment in document.segments for piece in cut_at(runs.text, segment, edges)]
        self.add(document._replace(segments=segments), runs.write)

    def add_cell(self, runs: Runs, heading: Heading, cuts: Sequence[int] = ()) -> None:
        """Append the text of a table's cell. `cuts` as for `add_prose`."""
        if cuts or any(run.element is None for run in runs.runs):
            self.add_prose(runs, cuts, heading)
        else:
            self.add_value(runs.text, runs.write, heading)

    def edit(self, runs: Runs, start: int, end: int, new: str) -> None:
        """Replace a stretch of `runs`, for a text such as a formula whose stretches are read apart."""
        self._edits.setdefault(runs, {})[start] = start, end, new

    def document(self) -> Document:
        """All that was added."""
        notes, unread = tuple(dict.fromkeys(self.notes)), tuple(self.unread)
        return Document(
            "\n".join(self._texts), self._segments, self._passages, notes, unread, tuple(self._places)
        )

    def apply(self, replacements: Sequence[Replacement]) -> None:
        """Make `replacements`, counted in the document's text, in the XML. Call it once."""
        if self.compares_texts:
            replacements = _alike_in_any_case("\n".join(self._texts), replacements)
        for write, its in zip(self._writes, split_replacements(replacements, self._starts), strict=True):
            if its:
                write(its)
        for finish in self.finishers:
            finish()
        for runs, edits in self._edits.items():
            runs.write(sorted(edits.values()))
        for check in self.checks:
            check()


def read_for_each_build(
    read: Callable[[Context], tuple[Contents, Callable[[], bytes]]], context: Context
) -> Document:
    """The document of a file. `read` gives its contents, and a function that writes them once edited."""
    unedited = [read(context)]

    def build(replacements: Sequence[Replacement]) -> bytes:
        # Building edits the trees, so a second call must read the file again.
        contents, write = unedited.pop() if unedited else read(context.afresh())
        contents.apply(replacements)
        return write()

    return unedited[0][0].document()._replace(build=build)


def _alike_in_any_case(text: str, replacements: Sequence[Replacement]) -> list[Replacement]:
    first: dict[str, str] = {}
    return [
        (start, end, first.setdefault(text[start:end].casefold(), new)) for start, end, new in replacements
    ]


def _doubted(heading: Heading, text: str) -> Heading:
    """A first row is often a letterhead or a title, and a name gets less attention than a value."""
    is_phrase = " " in text and _MORE_THAN_A_NAME.search(text)
    return NO_HEADING if is_phrase and not field_names.topic(text) else heading


def _edges_of_breaks(runs: Runs) -> Iterator[int]:
    start = 0
    for run in runs.runs:
        if run.element is None:
            yield from (start, start + len(run.text))
        start += len(run.text)
