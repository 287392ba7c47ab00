"""gzip, around a file of any other format.

A few kilobytes can expand to gigabytes, and masking is far slower than expanding. So each stretch of input is
expanded twice: first only to be counted, and then, if it keeps within the limit, to be read.
"""

import zlib
from collections.abc import Iterable, Iterator

from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MIB

SUFFIX = ".gz"
SIGNATURE = b"\x1f\x8b"
ALWAYS_ALLOWED = 64 * MIB
HIGHEST_RATIO = 100

_GZIP = zlib.MAX_WBITS | 16
_BLOCK = 1 << 16
_DAMAGED = "is a gzip file that is damaged or cut short; get another copy"


def expand(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The content of the gzip file that arrives as `blocks`."""
    counter, reader = _Expander(), _Expander()
    packed = expanded = 0
    for stretch in _stretches(blocks):
        packed += len(stretch)
        allowed = max(ALWAYS_ALLOWED, HIGHEST_RATIO * packed)
        for block in counter.feed(stretch):
            expanded += len(block)
            if expanded > allowed:
                raise LimitError(
                    "expanded_bytes",
                    allowed,
                    f"expands to over {ALWAYS_ALLOWED // MIB} MiB and over {HIGHEST_RATIO} times its size; "
                    "if that is expected, decompress it first",
                )
        yield from reader.feed(stretch)
    if not reader.is_finished:
        raise InputError(_DAMAGED)


def compress(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """`blocks` as a gzip file. Its header has no name or comment, where the input's may have held a value."""
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()


def _stretches(blocks: Iterable[bytes]) -> Iterator[bytes]:
    stretch = b""
    for block in blocks:
        stretch += block
        if len(stretch) >= MIB:
            yield stretch
            stretch = b""
    yield stretch


class _Expander:
    """zlib's decompressor, for a file of several members, as `cat a.gz b.gz` makes."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP)

    @property
    def is_finished(self) -> bool:
        return self._member.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        # zlib copies what it leaves unread, so it is given little at a time.
        for start in range(0, len(data), _BLOCK // 4):
            yield from self._blocks(data[start : start + _BLOCK // 4])

    def _blocks(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._member.eof:
                data = data.lstrip(b"\0")  # Padding, as tape archivers add.
                if not data:
                    return
                self._member = zlib.decompressobj(_GZIP)
            try:
                block = self._member.decompress(data, _BLOCK)
            except zlib.error:
                raise InputError(_DAMAGED) from None
            data = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            if block:
                yield block
            elif not data:
                return
