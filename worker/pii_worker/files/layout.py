"""Choosing a reader for a text, by its name and its first lines."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from pii_worker import rules
from pii_worker.files.json_reader import json_pieces, opens_json
from pii_worker.files.pieces import EVERYTHING, Buffer, Piece
from pii_worker.files.table_reader import evident_table, guess_table, table_pieces
from pii_worker.text.view import without_surrogates

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
_HEAD = 1 << 15
_JSON_HEAD = 1 << 12
_KEY = re.compile(r'"([^"\\]{6,256}+)"\s*+:')
_MOST_KEYS = 1000
_KINDS_OF_KEYS = ("email", "phone", "payment_card", "ip_address")


class Layout(NamedTuple):
    """`separator` is set only where the name says that the text is a table."""

    pieces: Iterator[Piece]
    separator: str | None = None


def lay_out(chunks: Iterator[str], suffix: str, warn: Callable[[str], None]) -> Layout:
    read = _first_chunks(chunks)
    head = "".join(read)
    buffer = Buffer(chain(read, chunks))
    if suffix in _JSON_SUFFIXES:
        invalid = "not all of it is valid JSON; the rest is read as plain text"
        return Layout(json_pieces(buffer, lambda: warn(invalid)))
    if suffix in _TABLE_SUFFIXES:
        named = guess_table(head, _TABLE_SUFFIXES[suffix])
        return Layout(table_pieces(buffer, named), named.separator)
    if opens_json(head[:_JSON_HEAD]):
        return Layout(json_pieces(buffer, lambda: None))
    if table := evident_table(head):
        return Layout(table_pieces(buffer, table))
    return Layout(buffer.run(EVERYTHING, Piece("", "plain")))


def watch_keys(pieces: Iterator[Piece], warn: Callable[[str], None]) -> Iterator[Piece]:
    """JSON keys are never masked, so a map from addresses or numbers must not pass as clean in silence."""
    seen: set[str] = set()
    for piece in pieces:
        yield piece
        if piece.syntax == "json" and (keys := set(_KEY.findall(piece.text)) - seen):
            if len(seen) < _MOST_KEYS:
                seen |= keys
            if spans := rules.find(without_surrogates("\n".join(sorted(keys))), _KINDS_OF_KEYS):
                warn(f"a JSON key looks like {spans[0].label}, and keys are never masked; make it a value")
                break
    yield from pieces


def _first_chunks(chunks: Iterator[str]) -> list[str]:
    """Enough to judge by. A slow pipe is judged by its first lines, unless they may be a lone header."""
    read, size = [], 0
    for chunk in chunks:
        read.append(chunk)
        size += len(chunk)
        if size >= _HEAD:
            break
        head = "" if chunk else "".join(read).lstrip()
        if "\n" in head and (evident_table(head) or not evident_table(head, least_rows=1)):
            break
    return read
