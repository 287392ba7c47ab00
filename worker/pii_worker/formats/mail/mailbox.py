"""Cutting a mailbox into messages as it arrives. The standard library's `mailbox` needs a file on disk."""

import codecs
import re
from collections.abc import Iterable, Iterator

from pii_worker.formats.sizes import check_size

ENVELOPE = b"From "

# Not every program escapes a line of text that begins with "From ", so a header must follow.
_NEXT_MESSAGE = re.compile(rb"\n(?=From [^\n]{0,998}+\n[!-9;-~]{1,200}+:)")
_LOOKAHEAD = 1300
_FIRST_HEADER = re.compile(rb"From |[!-9;-~]++:")


def messages(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each message in `blocks`, with its envelope line. Input that has no such line is one message."""
    data = bytearray()
    is_first = True
    for block in blocks:
        searched = max(0, len(data) - _LOOKAHEAD)
        data += block
        if is_first:
            # An editor may have saved the file with a BOM, or with blank lines on top.
            data = bytearray(data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n"))
            is_first, searched = len(data) < len(codecs.BOM_UTF8), 0
        start = 0
        if data.startswith(ENVELOPE):
            for end in [match.end() for match in _NEXT_MESSAGE.finditer(data, searched)]:
                yield bytes(data[start:end])
                start = end
        del data[:start]
        check_size(len(data))
    if data:
        yield bytes(data)


def has_headers(data: bytes) -> bool:
    """Whether `data` begins with a header or an envelope line."""
    return _FIRST_HEADER.match(data) is not None
