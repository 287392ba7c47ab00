"""What `--check` finds, and where: lines and columns, less the lines that say `pii:allow`."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from pii_worker.files.reports.places import Cursor, by_part
from pii_worker.files.stream import Stretch

ALLOW = "pii:allow"
UNREAD = "unread"
"""The kind of a finding that is no value, but a part that could not be read."""

_ALLOW = re.compile(rf"{ALLOW}\b")


class Finding(NamedTuple):
    """One value. Lines and columns count from 1, and the end is just after its last character.

    Attributes:
        part: In a binary format, the sheet, page or header whose text the lines are counted in.
        value: Only for a baseline's fingerprint. It must never be printed.
    """

    path: str
    part: str
    kind: str
    line: int
    column: int
    end_line: int
    end_column: int
    value: str


def findings(path: str, stretches: Iterable[Stretch], *, with_unread: bool = True) -> Iterator[Finding]:
    """The findings in `stretches`, which are those of the input called `path`.

    `with_unread`: each part that masking would leave out is one too.
    """
    unread: list[str] = []

    def watched() -> Iterator[Stretch]:
        for stretch in stretches:
            unread.extend(stretch.document.unread if with_unread and stretch.document else ())
            yield stretch

    for part, its in groupby(by_part(watched()), key=lambda pair: pair[0]):
        yield from _in_part(path, part, (stretch for _, stretch in its))
    for one in unread:
        yield Finding(path, one.rpartition(": ")[0].replace(": ", ", "), UNREAD, 1, 1, 1, 1, "")


def _in_part(path: str, part: str, stretches: Iterable[Stretch]) -> Iterator[Finding]:
    cursor = Cursor()
    # A stretch may end in the middle of a line, whose comment is still to come.
    waiting: list[Finding] = []
    allowed: set[int] = set()
    tail = ""
    for stretch in stretches:
        allowed.update(_allowed_lines(tail, stretch.text, cursor.copy()))
        tail = (tail + stretch.text)[1 - len(ALLOW) :]
        at = 0
        for edit in stretch.edits:
            cursor.advance(stretch.text[at : edit.start])
            start = cursor.line, cursor.column
            value, at = stretch.text[edit.start : edit.end], edit.end
            cursor.advance(value)
            waiting.append(Finding(path, part, edit.label, *start, cursor.line, cursor.column, value))
        cursor.advance(stretch.text[at:])
        if waiting and waiting[0].end_line < cursor.line:
            yield from _not_allowed([one for one in waiting if one.end_line < cursor.line], allowed)
            waiting = [one for one in waiting if one.end_line == cursor.line]
    yield from _not_allowed(waiting, allowed)


def _allowed_lines(tail: str, text: str, cursor: Cursor) -> Iterator[int]:
    """The lines of `text` that have the comment. `tail` came before it, and may hold the comment's start."""
    at = 0
    for match in _ALLOW.finditer(tail + text):
        end = match.end() - len(tail)
        cursor.advance(text[at:end])
        at = end
        yield cursor.line


def _not_allowed(found: Iterable[Finding], allowed: set[int]) -> Iterator[Finding]:
    return (one for one in found if one.line not in allowed and one.end_line not in allowed)
