"""The vault as a file, which several runs may share.

A run holds the lock from the moment it issues a placeholder until that is saved. Reading needs no
lock, since the file is only ever replaced whole.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from pii_manifests import PiiError
from pii_manifests.files import write_atomically
from pii_worker.errors import InputError
from pii_worker.files.stream import Stretch
from pii_worker.redact.masker import Masker
from pii_worker.redact.vault import Vault

VERSION = 1
_OWNER_ONLY = 0o600


class VaultFileError(PiiError):
    """The vault file cannot be read or written, so no further input can be done either."""


def lock_path(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f"{real.name}.lock")


class VaultFile:
    def __init__(self, path: Path) -> None:
        self._name, self._path = str(path), path.resolve()
        self._lock = FileLock(lock_path(path), mode=_OWNER_ONLY)
        self._vault = Vault()
        self._other_keys: dict[object, object] = {}
        self._stamp: tuple[int, int, int] | None = None
        self._adopted: Vault | None = None

    def read(self, *, missing_ok: bool = False) -> Vault:
        """The file as it is now."""
        try:
            with self._path.open("rb") as file:
                stamp = _stamp(os.fstat(file.fileno()))
                if stamp != self._stamp:
                    self._vault, self._other_keys = self._parse(file.read())
                    self._stamp = stamp
        except FileNotFoundError:
            if not missing_ok:
                raise VaultFileError(
                    f"there is no vault at {self._name}; name the file that --vault wrote when redacting"
                ) from None
            self._stamp = None
        except OSError as error:
            raise VaultFileError(f"cannot read the vault {self._name}: {error.strerror}") from None
        return self._vault

    def claim(self, masker: Masker) -> None:
        """Take the lock, and tell `masker` what other runs have added."""
        if self._lock.is_locked:
            return
        # Whatever is not a vault is refused before a lock file is left beside it.
        self.read(missing_ok=True)
        try:
            self._lock.acquire()
        except OSError as error:
            raise self._unwritable(error) from None
        if (vault := self.read(missing_ok=True)) is not self._adopted:
            masker.adopt(vault)
            self._adopted = vault

    def save(self, masker: Masker) -> None:
        """Write what `masker` has added since `claim`, and give up the lock."""
        if not self._lock.is_locked:
            return
        try:
            if self._stamp is None or len(masker.entries) > len(self._vault):
                document = {"version": VERSION, **self._other_keys, "placeholders": masker.entries}
                text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
                write_atomically(self._path, text.encode(errors="backslashreplace"), _OWNER_ONLY)
                self._vault = self._adopted = Vault(masker.entries)
                self._stamp = _stamp(self._path.stat())
        except OSError as error:
            raise self._unwritable(error) from None
        finally:
            self._lock.release()

    def saved_first(self, stretches: Iterator[Stretch], masker: Masker) -> Iterator[Stretch]:
        """`stretches`, each after the save that it needs. As the file grows, saves come further apart."""
        held: list[Stretch] = []
        size = 0
        try:
            for stretch in stretches:
                held.append(stretch)
                size += len(stretch.text)
                file_size = self._stamp[1] if self._stamp else 0
                if stretch.paused or size >= file_size or len(masker.entries) == len(self._vault):
                    self.save(masker)
                    yield from held
                    held, size = [], 0
            if self._stamp is None:
                self.claim(masker)  # Even an empty input leaves a vault for `--restore` to read.
        finally:
            self.save(masker)
        yield from held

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


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
