"""Files that are known to be CSV or TSV. Masked, they keep their shape."""

import re
from itertools import islice

from pii_worker.formats.document import Document, plain
from pii_worker.formats.grid import common_width, header_score, read_grid
from pii_worker.formats.structures import contents, delimited
from pii_worker.formats.text import compose

_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?(?:\r\n|[\r\n])', re.IGNORECASE)
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 16


def read_csv(text: str, usual: str = ",") -> Document:
    """The cells of `text`. Its separator is guessed; `usual` is the one that the file's name implies."""
    declared = _DECLARATION.match(text)
    preamble = declared[0] if declared else ""
    candidates = [usual, *(one for one in delimited.SEPARATORS if one != usual and one in text)]
    if declared or len(candidates) == 1:
        separator = declared[1] if declared else usual
    else:
        separator = max(candidates, key=lambda candidate: _fit(text, candidate))
    rows = list(delimited.read_rows(text, len(preamble), len(text), separator, in_plain_text=False))
    if not rows:
        return plain(text)
    grid = read_grid(contents(text, [row.cells for row in rows]))
    return compose(text, [delimited.table(text, rows, grid, separator, preamble)])


def read_tsv(text: str) -> Document:
    """As `read_csv`, for a file whose name implies tabs."""
    return read_csv(text, "\t")


def _fit(text: str, separator: str) -> tuple[bool, int, int, int]:
    """How many rows `separator` cuts alike with no quote astray; then their best header, and their width.

    Before those comes whether it gives a header and fits throughout: a quoted cell may hold a longer table.
    """
    end = min(len(text), _SAMPLE_CHARACTERS)
    rows = list(islice(delimited.read_rows(text, 0, end, separator, in_plain_text=True), _SAMPLE_ROWS))
    cells = contents(text, [row.cells for row in rows])
    width = common_width(cells)
    alike = [
        texts
        for row, texts in zip(rows, cells, strict=True)
        if len(texts) == width > 1
        and not any('"' in one and not cell.layers for cell, one in zip(row.cells, texts, strict=True))
    ]
    # One line of a single column may hold a semicolon.
    if not alike or (len(alike) == 1 and len(rows) > 3 and not header_score(alike[0])):
        return False, 0, 0, 0
    is_whole = alike[0] is cells[0] and header_score(cells[0]) > 0 and len(alike) >= len(rows) - 1
    return is_whole, len(alike), max(map(header_score, alike[:10])), width
