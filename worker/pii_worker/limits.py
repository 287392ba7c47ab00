"""The limits on a request. Each is checked before any inference, and nothing is ever truncated."""

MIB = 1024 * 1024
DEFAULT_CACHE_MB = 64
DEFAULT_MAX_TEXT_MB = 8
MAX_TEXTS = 65_536
MAX_BATCH = 65_536
MAX_NESTING = 64
MAX_VALUES = 2_000_000
MAX_FRAME_BYTES = 64 * MIB
MAX_WAITING_BYTES = 128 * MIB
