"""The command line and the environment that start a worker."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pii_worker.errors import InputError
from pii_worker.limits import check_settings

PathLike = str | os.PathLike[str]


def program(command: PathLike | Sequence[PathLike] | None) -> tuple[list[str], dict[str, str] | None]:
    """The words and the environment that run `command`, or this Python's worker if it is None."""
    return _own_worker() if command is None else (_words(command), None)


def flags(
    manifest: PathLike | None, threads: int | None, cache_mb: int, max_text_mb: int, provider: str | None
) -> list[str]:
    """The worker's flags for `Client`'s arguments of the same names."""
    check_settings(threads, cache_mb, max_text_mb)
    if not isinstance(manifest, str | os.PathLike | None):
        raise InputError("`manifest` must be the path of a runtime manifest")
    values = {
        # Absolute, since a restart may come after the host has changed its folder.
        "manifest": None if manifest is None else Path(manifest).absolute(),
        "threads": threads,
        "cache-mb": cache_mb,
        "max-text-mb": max_text_mb,
        "provider": provider,
    }
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def _own_worker() -> tuple[list[str], dict[str, str]]:
    """This Python, finding the modules that the host finds, and none in whatever folder it is run from."""
    if getattr(sys, "frozen", False) or not sys.executable:
        raise InputError(
            "a frozen app has no Python to start; pass `command`, the path of a bundled pii-worker"
        )
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path if entry)
    return [sys.executable, "-P", "-m", "pii_worker"], {**os.environ, "PYTHONPATH": path}


def _words(command: PathLike | Sequence[PathLike]) -> list[str]:
    words = [*command] if isinstance(command, list | tuple) else [command]
    paths = [os.fspath(word) for word in words if isinstance(word, str | os.PathLike)]
    if not paths or len(paths) < len(words):
        raise InputError(
            "`command` must be the path of a pii-worker, or a list of a program and its arguments"
        )
    is_bare_name = Path(paths[0]).name == paths[0]
    return [paths[0] if is_bare_name else str(Path(paths[0]).absolute()), *paths[1:]]
