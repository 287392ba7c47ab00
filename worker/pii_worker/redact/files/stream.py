"""Masking and restoring a row of pieces in bounded memory.

A long text is read in overlapping windows. Of each, only the middle is written: the text before it
is context, and the text after it shows whether a value runs on.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pii_worker.redact.files.json_reader import STRING_BODY
from pii_worker.redact.files.layout import Layout
from pii_worker.redact.files.pieces import PAUSE, WINDOW, Piece, as_written
from pii_worker.redact.masking import Edit, Masker
from pii_worker.redact.restoring import Escape, restore_text
from pii_worker.spans import Span, Text

Detect = Callable[[Sequence[Text]], Sequence[Sequence[Span]]]

_BEHIND = 1 << 11
_AHEAD = 1 << 14
_MOST_PIECES = 1 << 13
_KEY_MARK = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")


class Segment(NamedTuple):
    """A stretch of the input as it was written, and its edits. `paused`: the input has gone quiet."""

    text: str
    edits: list[Edit]
    paused: bool = False


def mask_pieces(pieces: Iterator[Piece], detect: Detect, masker: Masker) -> Iterator[Segment]:
    batch: list[Piece] = []
    size = done = 0  # `done` characters of the first piece are already written.
    for piece in pieces:
        paused = piece is PAUSE
        if not paused:
            if batch and batch[-1].more:
                piece, size = piece._replace(text=batch.pop().text + piece.text), size + len(piece.text)
            else:
                size += len(piece.text)
            batch.append(piece)
        if paused or size >= WINDOW or len(batch) >= _MOST_PIECES:
            segment, batch, done = _mask_batch(batch, done, paused, detect, masker)
            size = 0
            yield segment
    yield _mask_batch(batch, done, False, detect, masker)[0]


def _mask_batch(
    batch: list[Piece], done: int, paused: bool, detect: Detect, masker: Masker
) -> tuple[Segment, list[Piece], int]:
    """The segment that is ready, what must be read again, and how much of that is written."""
    if not batch:
        return Segment("", [], paused), [], 0
    last = len(batch) - 1
    starts = [done] + [0] * last
    ends = [len(piece.text) for piece in batch]
    if batch[last].more:
        cut, horizon = _seam(batch[last], paused)
        ends[last] = max(cut, starts[last])
    texts = {
        index: _as_text(piece)
        for index, piece in enumerate(batch)
        if piece.syntax != "markup" and starts[index] < ends[index]
    }
    distinct = list(dict.fromkeys(texts.values()))
    found_in = dict(zip(distinct, detect(distinct), strict=True))
    found = {index: found_in[text] for index, text in texts.items()}
    if batch[last].more and last in found:
        shift = len(batch[last].before)
        # A span that reaches the horizon may be cut short, so it waits for the next window.
        waiting = [span.start - shift for span in found[last] if span.end - shift > horizon]
        ends[last] = max(starts[last], min([ends[last], *waiting]))
    for index in found.keys() & {0, last}:
        found[index] = _reaching(found[index], batch[index], starts[index], ends[index])
    located = dict(zip(texts, masker.locate(list(texts.values()), list(found.values())), strict=True))

    parts: list[str] = []
    edits: list[Edit] = []
    offset = 0
    for index, piece in enumerate(batch):
        start, shift = starts[index], len(piece.before)
        if spans := _reaching(located.get(index, ()), piece, start, ends[index]):
            spans[0] = spans[0].moved(max(spans[0].start, shift + start), spans[0].end)
            ends[index] = max(ends[index], spans[-1].end - shift)
            edits += _placed(masker.replace(texts[index], spans), piece, start, offset)
        parts.append(as_written(piece.text[start : ends[index]], piece.syntax))
        offset += len(parts[-1])
    segment = Segment("".join(parts), edits, paused)
    if not batch[last].more:
        return segment, [], 0
    keep = _boundary(batch[last], max(0, ends[last] - _BEHIND))
    return segment, [batch[last]._replace(text=batch[last].text[keep:])], ends[last] - keep


def _as_text(piece: Piece) -> Text:
    if piece.syntax in ("json", "string"):
        return Text(piece.before + piece.text + piece.after, format="json")
    return Text(piece.text, piece.context)


def _seam(piece: Piece, paused: bool) -> tuple[int, int]:
    """How far an unfinished text can be written, and the horizon up to which a span is surely whole."""
    text = piece.text
    if paused and piece.syntax == "plain":
        cut = horizon = text.rfind("\n") + 1
    else:
        horizon = len(text) - _AHEAD // 2
        cut = max(0, len(text) - _AHEAD)
        cut = text.rfind("\n", max(0, cut - _BEHIND), cut) + 1 or _boundary(piece, cut)
    marks = list(_KEY_MARK.finditer(text, max(0, len(text) - 2 * WINDOW)))
    if marks and marks[-1][1] == "BEGIN":
        cut = min(cut, marks[-1].start())
    return cut, horizon


def _boundary(piece: Piece, index: int) -> int:
    """`index`, or the start of the escape that it falls in."""
    whole = STRING_BODY.match(piece.text, 0, index) if piece.syntax == "string" else None
    return whole.end() if whole else index


def _reaching(spans: Sequence[Span], piece: Piece, start: int, end: int) -> list[Span]:
    """The spans that reach into `piece.text[start:end]`."""
    shift = len(piece.before)
    return [span for span in spans if max(span.start - shift, start) < min(span.end - shift, end)]


def _placed(edits: list[Edit], piece: Piece, start: int, offset: int) -> Iterator[Edit]:
    """`edits` at their places in the segment, in which `piece.text[start]` is written at `offset`."""
    for edit in edits:
        places = []
        for index in (edit.start - len(piece.before), edit.end - len(piece.before)):
            offset += len(as_written(piece.text[start:index], piece.syntax))
            places.append(offset)
            start = index
        yield Edit(places[0], places[1], edit.label, edit.placeholder, edit.quoted)


def restore_pieces(
    layout: Layout, values: Callable[[], Mapping[str, str]], unknown: set[str]
) -> Iterator[str]:
    """The restored text. `values` is asked anew for each part, since the vault may still be growing."""
    parts: list[str] = []
    pending, size = "", 0
    vault: Mapping[str, str] = {}
    for piece in layout.pieces:
        if piece is not PAUSE:
            text, pending = pending + piece.text, ""
            if piece.syntax == "cell" and piece.more and len(text) < WINDOW:
                pending = text
                continue
            escape: Escape | None = "json" if piece.syntax in ("json", "string") else None
            step = restore_text(text, vault, partial=piece.more, escape=escape)
            if step.unknown and (latest := values()) is not vault:
                vault = latest
                step = restore_text(text, vault, partial=piece.more, escape=escape)
            unknown.update(step.unknown)
            pending = step.pending
            if piece.syntax == "cell" and step.text != text and _needs_quotes(step.text, layout.separator):
                parts.append(f'"{as_written(step.text, "quoted")}"')
            else:
                parts.append(as_written(step.text, piece.syntax))
            size += len(text)
        if piece is PAUSE or size >= WINDOW:
            yield "".join(parts)
            parts, size = [], 0
    yield "".join(parts)


def _needs_quotes(cell: str, separator: str | None) -> bool:
    """A value found elsewhere may hold what an unquoted cell cannot."""
    return separator is not None and (
        cell.lstrip(" ").startswith('"') or any(mark in cell for mark in (separator, "\r", "\n"))
    )
