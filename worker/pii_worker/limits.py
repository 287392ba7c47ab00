"""The limits on a request. Over one, it is refused: nothing is ever truncated."""

from collections.abc import Collection, Mapping

from pii_worker.errors import InputError, LimitError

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
MAX_LIST_VALUES = 500_000
MAX_LIST_CHARACTERS = 8_000_000
MAX_POLICY_BYTES = 64 * MIB
MAX_VAULT_VALUES = 1_000_000
MAX_VAULT_CHARACTERS = 32_000_000


def check_lists(values: Collection[str]) -> None:
    """Raise if `values`, which are all that a policy lists, are too many to search for."""
    holder, remedy = "a policy's `allow`, `deny` and `fields`", "shorten them, or use `patterns`"
    _check_values(values, "list", MAX_LIST_VALUES, MAX_LIST_CHARACTERS, holder, remedy)


def check_vault(vault: Mapping[str, str]) -> None:
    """Raise if `vault` holds too much to search for. Restoring needs no search, and has no such limit."""
    holder, remedy = "a vault that is masked with", "start a new vault, and keep this one for restoring"
    _check_values(vault.values(), "vault", MAX_VAULT_VALUES, MAX_VAULT_CHARACTERS, holder, remedy)


def _check_values(
    values: Collection[str], name: str, most: int, most_characters: int, holder: str, remedy: str
) -> None:
    if len(values) > most:
        raise LimitError(f"{name}_values", most, f"{holder} may hold {most:,} values; {remedy}")
    if sum(map(len, values)) > most_characters:
        message = f"{holder} may hold {most_characters:,} characters; {remedy}"
        raise LimitError(f"{name}_characters", most_characters, message)


def check_settings(threads: int | None, cache_mb: int, max_text_mb: int) -> None:
    if threads is not None and (type(threads) is not int or not 1 <= threads <= MAX_THREADS):
        raise InputError(f"`threads` must be a whole number from 1 to {MAX_THREADS}")
    for name, value, least in (("cache_mb", cache_mb, 0), ("max_text_mb", max_text_mb, 1)):
        if type(value) is not int or value < least:
            raise InputError(f"`{name}` must be a whole number of at least {least}")
