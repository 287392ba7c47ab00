"""Limits on input that must be held in memory whole, such as a PDF file, an archive or one mail."""

from collections.abc import Iterable

from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MIB

LARGEST_FILE = 128 * MIB
MAX_CHARACTERS = 16_000_000
PART = MIB // 4
"""About how much of a file that can be read in parts, such as a mailbox, is read at a time."""


class TooLargeError(InputError):
    """The file is over one of the limits."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}, which is over the limit; split or unpack it, or export it as text")


def check_size(size: int) -> None:
    """Raise if `size` bytes are too many to read in one piece."""
    if size > LARGEST_FILE:
        message = f"is over {LARGEST_FILE // MIB} MiB, the most that is read in one piece; split it first"
        raise LimitError("file_bytes", LARGEST_FILE, message)


def check_text(length: int) -> None:
    """Raise if `length` characters are too many for one document."""
    if length > MAX_CHARACTERS:
        raise TooLargeError(f"holds more than {MAX_CHARACTERS:,} characters of text")


def whole(blocks: Iterable[bytes]) -> bytes:
    """`blocks` joined. Reading stops with an error as soon as they are too many."""
    data = bytearray()
    for block in blocks:
        data += block
        check_size(len(data))
    return bytes(data)
