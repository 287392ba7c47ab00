"""A text that lies in pieces in the XML, as a paragraph lies in its runs."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pii_worker.formats.office.archive import Element, local, sibling_tag
from pii_worker.formats.parts import by_piece
from pii_worker.formats.syntax import Replacement

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_KEEPS_SPACES = frozenset({"t", "delText", "instrText", "delInstrText"})


TAIL = "#tail"
"""In place of an attribute's name: the text after the element."""


class Run(NamedTuple):
    """The `text` of `element`, or of its `attribute`. With no element, as for a tab, it is never written."""

    text: str
    element: Element | None = None
    attribute: str | None = None

    @classmethod
    def of(cls, element: Element, attribute: str | None = None) -> "Run":
        """The run that is `element`'s text, or the value of its `attribute`."""
        text = element.tail if attribute == TAIL else element.get(attribute) if attribute else element.text
        return cls(text or "", element, attribute)

    def write(self, text: str) -> None:
        """Put `text` in this run's place."""
        element, text = self.element, storable(text)
        if element is None:
            return
        if self.attribute == TAIL:
            element.tail = text or None
            return
        if self.attribute:
            element.set(self.attribute, text)
            return
        if local(element) == "noBreakHyphen":
            is_deleted = next(element.iterancestors("{*}del"), None) is not None
            element.tag = sibling_tag(element, "delText" if is_deleted else "t")
        element.text = text or None
        if text != text.strip() and local(element) in _KEEPS_SPACES and "drawingml" not in element.tag:
            element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


class Runs:
    """Several `runs` as one `text`. A replacement takes the formatting of the run in which it begins."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = [run for run in runs if run.text]
        self.text = "".join(run.text for run in self.runs)

    def write(self, replacements: Sequence[Replacement]) -> None:
        """Make sorted, disjoint `replacements`, counted in `text`. Call it once."""
        for index, new in by_piece([run.text for run in self.runs], replacements).items():
            self.runs[index].write(new)


def storable(text: str) -> str:
    """`text` with a replacement character for each that XML cannot hold, as a restored value may have."""
    return _NOT_IN_XML.sub("\ufffd", text)
