"""Masking and restoring a row of pieces in bounded memory.

A long text is read in overlapping windows. Of each, only the middle is written: the text before it
is context, and the text after it shows whether a value runs on.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pii_worker.files.json_reader import STRING_BODY
from pii_worker.files.layout import Layout
from pii_worker.files.pieces import PAUSE, WINDOW, Piece, as_written
from pii_worker.redact.edits import Edit
from pii_worker.redact.masker import Detect, Masker
from pii_worker.redact.restoring import Escape, restore_text
from pii_worker.text.spans import Span, Text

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
    # Of each piece, this range is written now.
    ranges = [(0 if index else done, len(piece.text)) for index, piece in enumerate(batch)]
    horizon = len(batch[last].text)
    if batch[last].more:
        cut, horizon = _seam(batch[last], paused)
        ranges[last] = ranges[last][0], max(cut, ranges[last][0])
    edits = _edit(batch, ranges, horizon, detect, masker)

    parts: list[str] = []
    placed: list[Edit] = []
    offset = 0
    for index, (piece, (start, end)) in enumerate(zip(batch, ranges, strict=True)):
        if edits.get(index):
            placed += _placed(edits[index], piece, start, offset)
        parts.append(as_written(piece.text[start:end], piece.syntax))
        offset += len(parts[-1])
    segment = Segment("".join(parts), placed, paused)
    if not batch[last].more:
        return segment, [], 0
    keep = _boundary(batch[last], max(0, ranges[last][1] - _BEHIND))
    return segment, [batch[last]._replace(text=batch[last].text[keep:])], ranges[last][1] - keep


def _edit(
    batch: list[Piece], ranges: list[tuple[int, int]], horizon: int, detect: Detect, masker: Masker
) -> dict[int, list[Edit]]:
    """The edits of each piece that is read. The last of `ranges` is moved so that it cuts no span."""
    last = len(batch) - 1
    texts = {
        index: _as_text(piece)
        for index, piece in enumerate(batch)
        if piece.syntax != "markup" and ranges[index][0] < ranges[index][1]
    }
    distinct = list(dict.fromkeys(texts.values()))
    found_in = dict(zip(distinct, detect(distinct), strict=True))
    found = {index: found_in[text] for index, text in texts.items()}
    windows = {index for index in texts.keys() & {0, last} if batch[index].more or ranges[index][0]}
    for index in windows:
        (start, end), shift = ranges[index], len(batch[index].before)
        # A span that reaches the horizon may be cut short, so it waits for the next window.
        waiting = [
            span.start - shift for span in found[index] if index == last and span.end - shift > horizon
        ]
        ranges[index] = start, max(start, min([end, *waiting]))
        found[index] = _reaching(found[index], batch[index], *ranges[index])

    edits = {}
    for index, spans in zip(texts, masker.locate(list(texts.values()), list(found.values())), strict=True):
        (start, end), shift = ranges[index], len(batch[index].before)
        if spans and (spans := _reaching(spans, batch[index], start, end)):
            spans[0] = spans[0].moved(max(spans[0].start, shift + start), spans[0].end)
            ranges[index] = start, max(end, spans[-1].end - shift)
        edits[index] = masker.replace(texts[index], spans)
    whole = [index for index in texts if index not in windows]
    settled = masker.settle([texts[index] for index in whole], [edits[index] for index in whole], detect)
    return edits | dict(zip(whole, settled, strict=True))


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
        yield edit._replace(start=places[0], end=places[1])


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
