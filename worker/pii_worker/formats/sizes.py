"""Limits on input that must be held in memory whole, such as a PDF file or one mail."""

from collections.abc import Iterable

from pii_worker.errors import LimitError
from pii_worker.limits import MIB

LARGEST_FILE = 128 * MIB
PART = 4 * MIB
"""About how much of a file that can be read in parts, such as a mailbox, is read at a time."""


def check_size(size: int) -> None:
    """Raise if `size` bytes are too many to read in one piece."""
    if size > LARGEST_FILE:
        message = f"is over {LARGEST_FILE // MIB} MiB, the most that is read in one piece; split it first"
        raise LimitError("file_bytes", LARGEST_FILE, message)


def whole(blocks: Iterable[bytes]) -> bytes:
    """`blocks` joined. Reading stops with an error as soon as they are too many."""
    data = bytearray()
    for block in blocks:
        data += block
        check_size(len(data))
    return bytes(data)
