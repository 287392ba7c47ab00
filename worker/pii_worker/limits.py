"""The limits on a request. Each is checked before any inference, and nothing is ever truncated."""

import numpy as np

from pii_worker.errors import LimitError

MIB = 1024 * 1024
DEFAULT_MAX_TEXT_MB = 8
MAX_TEXTS = 65_536
MAX_NESTING = 64
MAX_FRAME_BYTES = 64 * MIB
MAX_WAITING_BYTES = 128 * MIB

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")] = 1
_STEP[list(b"]}")] = -1


def check_nesting(document: bytes) -> None:
    """Refuse deep JSON before a recursive parser sees it."""
    if document.count(b"[") + document.count(b"{") <= MAX_NESTING:
        return
    marks = document.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, in_string = 0, False
    for start in range(0, len(marks), MIB):
        block = np.frombuffer(marks[start : start + MIB], np.uint8)
        quoted = np.logical_xor.accumulate(block == ord('"')) ^ in_string
        depths = np.cumsum(np.where(quoted, 0, _STEP[block]), dtype=np.int64) + depth
        if depths.max() > MAX_NESTING:
            raise LimitError(
                "nesting", MAX_NESTING, f"JSON is nested over {MAX_NESTING} levels deep; flatten it"
            )
        depth, in_string = int(depths[-1]), bool(quoted[-1])
