"""Choosing a reader for a text, by its name and its first lines."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from pii_worker.redact.files.json_reader import json_pieces, opens_json
from pii_worker.redact.files.pieces import EVERYTHING, Buffer, Piece
from pii_worker.redact.files.table_reader import evident_table, guess_table, table_pieces

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
_HEAD = 1 << 15
_JSON_HEAD = 1 << 12


class Layout(NamedTuple):
    """`separator` is set only where the name says that the text is a table."""

    pieces: Iterator[Piece]
    separator: str | None = None


def lay_out(chunks: Iterator[str], suffix: str, on_invalid_json: Callable[[], None]) -> Layout:
    """`on_invalid_json` is called where a file that is named as JSON is not."""
    read = _first_chunks(chunks)
    head = "".join(read)
    buffer = Buffer(chain(read, chunks))
    if suffix in _JSON_SUFFIXES:
        return Layout(json_pieces(buffer, on_invalid_json))
    if suffix in _TABLE_SUFFIXES:
        named = guess_table(head, _TABLE_SUFFIXES[suffix])
        return Layout(table_pieces(buffer, named), named.separator)
    if opens_json(head[:_JSON_HEAD]):
        return Layout(json_pieces(buffer, lambda: None))
    if table := evident_table(head):
        return Layout(table_pieces(buffer, table))
    return Layout(buffer.run(EVERYTHING, Piece("", "plain")))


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
