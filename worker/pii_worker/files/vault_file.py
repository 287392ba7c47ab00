"""The vault as a file, which several runs may share.

A run holds the lock from the moment it issues a placeholder until that is saved, and shows no result before
then. Reading needs no lock, since the file is only ever replaced whole.

Each save writes the whole file. To keep a run linear, the next save waits until about as much input has been
masked as the file holds, and the results wait with it, however many inputs they belong to.
"""

import contextlib
import glob
import json
import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from pii_manifests import PiiError
from pii_manifests.files import write_atomically
from pii_worker.errors import InputError, LimitError
from pii_worker.limits import check_vault
from pii_worker.masking.vault import Vault
from pii_worker.session import Session

VERSION = 1

_OWNER_ONLY = 0o600
_SILENT_WAIT_SECONDS = 2
_RETRY_SECONDS = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1, 2)

T = TypeVar("T")


class VaultFileError(PiiError):
    """The vault file cannot be read or written, so no further input can be done either."""


def lock_path(path: Path) -> Path:
    """The lock file of the vault at `path`."""
    real = path.resolve()
    return real.with_name(f"{real.name}.lock")


def unfinished_saves(path: Path) -> list[Path]:
    """The temporary files beside the vault at `path`: of a save in progress, or of one that was killed."""
    real = path.resolve()
    with contextlib.suppress(OSError):
        return list(real.parent.glob(f".{glob.escape(real.name[:100])}.{'[0-9a-f]' * 8}.tmp"))
    return []


class VaultFile:
    """The vault at `path`, for one run. `note` is given a line for the user if the lock is long in coming."""

    def __init__(self, path: Path, note: Callable[[str], None] = lambda _: None) -> None:
        self._note = note
        self._name, self._path = str(path), path.resolve()
        self._lock = FileLock(lock_path(path), mode=_OWNER_ONLY)
        self._vault = Vault()
        self._other_keys: dict[object, object] = {}
        self._stamp: tuple[int, int, int] | None = None
        self._adopted: Vault | None = None
        self._waiting: deque[Callable[[], None]] = deque()
        self._masked_since_save = 0

    def remove_leftovers(self) -> None:
        """Delete the values that a killed save left behind. Under the lock, no save is in progress."""
        if unfinished_saves(self._path):
            with contextlib.suppress(OSError), self._lock.acquire(timeout=1):
                for leftover in unfinished_saves(self._path):
                    leftover.unlink()

    def read(self, *, missing_ok: bool = False) -> Vault:
        """The file as it is now. With `missing_ok`, one that does not exist yet is empty."""
        try:
            _patiently(self._load) if os.name == "nt" else self._load()
        except FileNotFoundError:
            if not missing_ok:
                raise VaultFileError(
                    f"there is no vault at {self._name}; name the file that --vault wrote when redacting"
                ) from None
            self._stamp = None
        except OSError as error:
            raise VaultFileError(f"cannot read the vault {self._name}: {error.strerror}") from None
        return self._vault

    def claim(self, session: Session) -> None:
        """Take the lock, and tell `session` what other runs have added."""
        if self._lock.is_locked:
            return
        # Whatever is not a vault is refused before a lock file is left beside it.
        vault = self.read(missing_ok=True)
        try:
            if vault is not self._adopted:
                check_vault(vault)
            self._acquire()
        except LimitError as error:
            raise VaultFileError(f"{self._name}: {error}") from None
        except OSError as error:
            raise self._unwritable(error) from None
        vault = self.read(missing_ok=True)
        if vault is not self._adopted:
            session.adopt(vault)
            self._adopted = vault

    def after_save(self, action: Callable[[], None]) -> None:
        """Run `action` once all placeholders issued so far are saved, which may be at once."""
        self._waiting.append(action)
        if not self._lock.is_locked:
            self._run_waiting()

    def save_if_due(self, session: Session, masked: int) -> None:
        """Count `masked` more characters of input, and save if they have earned it or if it costs nothing."""
        self._masked_since_save += masked
        file_size = self._stamp[1] if self._stamp else 0
        if self._masked_since_save >= file_size or len(session.entries) == len(self._vault):
            self.save(session)

    def save(self, session: Session) -> None:
        """Write what `session` has added since `claim`, give up the lock, and run the actions that waited."""
        if self._lock.is_locked:
            actions, self._waiting = self._waiting, deque()
            try:
                self._write(session.entries)
            except OSError as error:
                raise self._unwritable(error) from None
            finally:
                self._lock.release()
            # Not reached if the save failed or was interrupted, so the results are then never shown.
            self._waiting, self._masked_since_save = actions, 0
        self._run_waiting()

    def _acquire(self) -> None:
        try:
            self._lock.acquire(timeout=_SILENT_WAIT_SECONDS)
        except Timeout:
            self._note(f"waiting for another run that is using the vault {self._name}")
            self._lock.acquire()

    def _run_waiting(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def _load(self) -> None:
        with self._path.open("rb") as file:
            stamp = _stamp(os.fstat(file.fileno()))
            if stamp == self._stamp:
                return
            data = file.read()
        self._vault, self._other_keys = self._parse(data)
        self._stamp = stamp

    def _write(self, entries: dict[str, str]) -> None:
        if self._stamp is not None and len(entries) <= len(self._vault):
            return
        document = {"version": VERSION, **self._other_keys, "placeholders": entries}
        data = (json.dumps(document, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")
        _patiently(lambda: write_atomically(self._path, data, _OWNER_ONLY))
        self._vault = self._adopted = Vault(entries)
        self._stamp = _stamp(self._path.stat())

    def _parse(self, data: bytes) -> tuple[Vault, dict[object, object]]:
        """An empty file, as `mktemp` makes, and a bare map, as the protocol returns, are vaults too."""
        try:
            document = json.loads(data) if data.strip() else {}
            match document:
                case {"version": 1, "placeholders": dict(entries), **others}:
                    return Vault(entries), others
                case {"version": int(version)} if version > VERSION:
                    raise VaultFileError(f"{self._name} is a vault of a newer version; upgrade pii-worker")
                case dict():
                    return Vault(document), {}
        except (ValueError, RecursionError, InputError):
            pass
        raise VaultFileError(f"{self._name} is not a vault, or is damaged; name another file with --vault")

    def _unwritable(self, error: OSError) -> VaultFileError:
        return VaultFileError(f"cannot write the vault {self._name}: {error.strerror}; name another place")


def _patiently(step: Callable[[], T]) -> T:
    """Windows refuses to replace a file that is being read, or to read one that is being replaced."""
    for seconds in _RETRY_SECONDS:
        with contextlib.suppress(PermissionError):
            return step()
        time.sleep(seconds)
    return step()


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
