"""The limits on a request. Over one, it is refused: nothing is ever truncated."""

from pii_worker.errors import InputError

MIB = 1024 * 1024
DEFAULT_CACHE_MB = 64
DEFAULT_MAX_TEXT_MB = 8
MAX_THREADS = 1024
MAX_TEXTS = 65_536
MAX_BATCH = 65_536
MAX_NESTING = 64
MAX_VALUES = 2_000_000
MAX_MATCHES = 500_000
PATTERN_WORK_MS = 1000
MAX_FRAME_BYTES = 64 * MIB
MAX_WAITING_BYTES = 128 * MIB


def check_settings(threads: int | None, cache_mb: int, max_text_mb: int) -> None:
    if threads is not None and (type(threads) is not int or not 1 <= threads <= MAX_THREADS):
        raise InputError(f"`threads` must be a whole number from 1 to {MAX_THREADS}")
    for name, value, least in (("cache_mb", cache_mb, 0), ("max_text_mb", max_text_mb, 1)):
        if type(value) is not int or value < least:
            raise InputError(f"`{name}` must be a whole number of at least {least}")
