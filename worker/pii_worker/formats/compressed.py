"""gzip, around a file of any other format."""

import gzip
import zlib
from collections.abc import Iterable, Iterator

from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MIB

SUFFIX = ".gz"
SIGNATURE = b"\x1f\x8b"
ALWAYS_ALLOWED = 64 * MIB
HIGHEST_RATIO = 100

_BLOCK = 1 << 16


class _Blocks:
    """Blocks of bytes as the file that `gzip` reads. `size` counts what it has taken."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._held, self.size = iter(blocks), memoryview(b""), 0

    def read(self, size: int) -> bytes:
        while len(self._held) < size and (block := next(self._blocks, None)) is not None:
            self._held = memoryview(bytes(self._held) + block)
        taken, self._held = bytes(self._held[:size]), self._held[size:]
        self.size += len(taken)
        return taken

    def seek(self, _offset: int) -> None:
        raise NotImplementedError


def expand(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The content of the gzip file that arrives as `blocks`."""
    packed = _Blocks(blocks)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as file:
            while block := file.read(_BLOCK):
                allowed = max(ALWAYS_ALLOWED, HIGHEST_RATIO * packed.size)
                if file.tell() > allowed:
                    raise LimitError(
                        "expanded_bytes",
                        allowed,
                        f"expands to over {ALWAYS_ALLOWED // MIB} MiB and over {HIGHEST_RATIO} times its "
                        "size; if that is expected, decompress it first",
                    )
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("is a gzip file that is damaged or cut short; get another copy") from None


def compress(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """`blocks` as a gzip file. Its header has no name or comment, where the input's may have held a value."""
    compressor = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()
