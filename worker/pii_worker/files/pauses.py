"""How much of a pipe's text can be written when it goes quiet.

A log must flow line by line, so complete lines are written. But some lines show that what comes next may
change how they are masked: the `"value"` of an open JSON object may yet be given a `"name"`. Those wait.
"""

import re
from collections import Counter
from collections.abc import Iterator

from pii_worker.detect.detection import Detection
from pii_worker.formats.structures import LONG_TABLE, line_above, line_start
from pii_worker.rules import fields
from pii_worker.text import wrapping
from pii_worker.text.spans import Ranges
from pii_worker.vocabulary import field_names

_GUTTER = re.compile(r"[-+> ]*+(?:(?:[^\s:]++:)?\d++(?:[\t:→]| ?[|│]))?")
_SEPARATOR = re.compile(r"[\t,;|]")
_ENCODED_WIDTH = 76


def settled(detection: Detection) -> int:
    """The offset of the first line of a document that must wait for more, or else its length."""
    text = detection.document.text
    masked = Ranges((span.start, span.end) for span in detection.spans)
    doubts = [*_odd_cells(detection, masked), *_last_line(text, masked)]
    if detection.document.open_from is not None:
        doubts.append(detection.document.open_from)
    return line_start(text, 0, min(doubts)) if doubts else len(text)


def _odd_cells(detection: Detection, masked: Ranges) -> Iterator[int]:
    """An odd value under a personal header is masked once enough rows have borne the header out."""
    document = detection.document
    if document.last_table is None:
        return
    columns = {cell.column for cell in document.segments if cell.start >= document.last_table} - {None}
    cells = [cell for cell in document.segments if cell.column in columns and cell.role == "value"]
    if max(Counter(cell.column for cell in cells).values(), default=0) <= LONG_TABLE:
        for cell in cells:
            is_odd = fields.fields_for(cell.keys) and not masked.overlaps(cell.start, cell.end)
            if is_odd and not fields.is_blank(document.text[cell.start : cell.end]):
                yield cell.start


def _last_line(text: str, masked: Ranges) -> Iterator[int]:
    end = len(text.removesuffix("\n").removesuffix("\r"))
    start = line_start(text, 0, end)
    if start == end or masked.overlaps(end - 1, end):
        return
    line = text[start:end]
    first, *others = _cells(line)
    above = _cells(text[line_above(text, 0, start) : start])
    is_setting = _is_personal(first) and any(others) and not field_names.topic(others[0])
    is_first_row = any(map(_is_personal, above)) and not masked.overlaps(start, end)
    is_folded = len(line) == _ENCODED_WIDTH and line.endswith("=")
    if is_setting or is_first_row or is_folded or wrapping.ends_inside_number(line):
        yield start


def _cells(line: str) -> list[str]:
    return [cell.strip().strip('"') for cell in _SEPARATOR.split(_GUTTER.sub("", line, count=1))]


def _is_personal(name: str) -> bool:
    return field_names.is_field_name(name) and field_names.is_personal(name)
