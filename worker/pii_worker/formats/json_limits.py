"""Refusing JSON that is too deep or too crowded, before a parser spends stack or memory on it."""

import numpy as np

from pii_worker.errors import LimitError
from pii_worker.limits import MAX_NESTING, MIB

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")] = 1
_STEP[list(b"]}")] = -1


def too_deep() -> LimitError:
    """The error for JSON that is nested past the limit."""
    return LimitError("nesting", MAX_NESTING, f"JSON may be nested {MAX_NESTING} levels deep; flatten it")


def check_shape(document: bytes, max_values: int | None = None) -> None:
    """Raise if the JSON in `document` is nested too deeply, or holds more than `max_values` values."""
    brackets = document.count(b"[") + document.count(b"{")
    if brackets <= MAX_NESTING and (max_values is None or brackets + document.count(b",") <= max_values):
        return
    marks = document.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, values, in_string = 0, 0, False
    for start in range(0, len(marks), MIB):
        block = np.frombuffer(marks[start : start + MIB], np.uint8)
        quoted = np.logical_xor.accumulate(block == ord('"')) ^ in_string
        in_string = bool(quoted[-1])
        block = block[~quoted]
        steps = _STEP[block]
        if np.cumsum(steps, dtype=np.int32).max(initial=0) + depth > MAX_NESTING:
            raise too_deep()
        depth += int(steps.sum())
        values += int(np.count_nonzero((steps > 0) | (block == ord(","))))
        if max_values is not None and values > max_values:
            raise LimitError("values", max_values, f"a message may hold {max_values} JSON values; split it")
