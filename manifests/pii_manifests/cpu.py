"""What this machine offers, as far as it decides which kernels run and on how many threads."""

import math
import os
import platform
from importlib import import_module
from pathlib import Path


def cpu_features() -> tuple[str, ...]:
    """The architecture and its vector extensions. A graph tuned under one set is unproven under another."""
    # NumPy has already asked the CPU, on every platform.
    try:
        found = import_module("numpy._core._multiarray_umath").__cpu_features__
    except (ImportError, AttributeError):
        found = {platform.processor(): True}
    return (platform.machine().lower(), *sorted(name.lower() for name, present in found.items() if present))


def allowed_cores() -> int:
    """The cores that this process may use, by its affinity mask and its container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min(cores, _quota() or cores))


def _quota() -> int | None:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", n).read_text() for n in names).split())
        except (OSError, ValueError):
            continue
        if quota > 0 and period > 0:
            return math.ceil(quota / period)
    return None
