"""Where the next window of a long text may begin, and what it must open with. See `document.Resume`."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from pii_worker.formats import guttered, structures
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.structures import Structure, line_above, line_start
from pii_worker.formats.structures.delimited import SEPARATORS
from pii_worker.text.view import View, without_gutters
from pii_worker.vocabulary.field_names import LONGEST_NAME


class Inner(NamedTuple):
    """The `document` that was read from the decoded `view` of a `segment`."""

    segment: Segment
    view: View
    document: Document

    def in_outer(self, offset: int) -> int:
        """Where an `offset` of the inner document stands in the outer one."""
        return self.segment.start + self.view.to_original(offset, offset)[0]


def resume(text: str, found: Sequence[Structure], inners: Sequence[Inner], offset: int) -> tuple[int, str]:
    """For `text`, with the structures `found` in it, and the `inners` of their segments."""
    keep, opening = _in_structure(text, found, offset)
    index = bisect_left(inners, keep, key=lambda inner: inner.segment.start) - 1
    if index < 0 or keep > inners[index].segment.end:
        return keep, opening
    inner = inners[index]
    at = keep - inner.segment.start
    at, inner_opening = inner.document.resume(inner.view.from_original(at, at)[0])
    keep, opening = _in_structure(text, found, inner.in_outer(at))
    if keep < inner.in_outer(at):
        return resume(text, found, inners, keep)
    for syntax in reversed(inner.segment.layers):
        inner_opening = syntax.write(inner_opening)
    return keep, opening + inner_opening


def _in_structure(text: str, found: Sequence[Structure], offset: int) -> tuple[int, str]:
    index = bisect_right(found, offset, key=lambda one: one.start) - 1
    if index < 0:
        return _in_prose(text, 0, offset)
    last = found[index]
    if offset > last.end and last.open_from is None:
        keep, opening = _in_prose(text, last.end, offset)
        # What directly follows a table may be its next row, cut short.
        if keep > last.end:
            return keep, opening
    keep, opening = last.resume(min(offset, last.end))
    # With nothing to open with, the structure is kept whole.
    if not opening and keep <= last.start:
        return _in_prose(text, min(keep, found[index - 1].end) if index else 0, keep)
    return keep, opening


def _in_prose(text: str, start: int, offset: int) -> tuple[int, str]:
    line = line_start(text, start, offset)
    length = offset - line
    may_be_row = length <= structures.LONGEST_HEADER and any(
        text.count(separator, line, offset) * LONGEST_NAME > length for separator in SEPARATORS
    )
    if length <= structures.RESUME_REACH or may_be_row:
        above = line_above(text, start, line)  # It may announce a table, as a code fence does.
        offset = above if line - above <= structures.RESUME_REACH else line
    else:
        offset = text.rfind(" ", offset - structures.RESUME_REACH, offset) + 1 or offset
    if not offset:
        return 0, ""
    if "@@ -" in text and (view := without_gutters(View(text))).passes:
        # Only a hunk's heading shows a diff's signs for what they are.
        at = view.from_original(offset, offset)[0]
        keep, opening = guttered.resumed(text, view, 0, at, "")
        if opening and keep <= offset:
            return keep, opening
    # Some tables count only where a text begins.
    return offset, "\n"
