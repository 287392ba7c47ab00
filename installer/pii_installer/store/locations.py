"""Where a model is installed: the shared store, or a folder of an app's own.

Both keep a record, `run.json`, beside the model's files. Until it is there, nothing is installed.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pii_installer.errors import DownloadError, InstallError
from pii_installer.progress import Report
from pii_manifests import ModelError, documents
from pii_manifests.files import sha256_file
from pii_manifests.manifest import InstalledManifest, RuntimeManifest
from pii_manifests.store import installation_folder, store_root
from pii_manifests.values import MANIFEST_NAME

RECORD = documents.RUNTIME_MANIFEST_NAME
TUNED = "pii-tuned"
STAGING = ".pii-staging"


@dataclass(frozen=True)
class Store:
    """The folder `root`, where all of a user's programs share installed models."""

    root: Path
    file_mode = 0o600
    folder_mode = 0o700

    @classmethod
    def default(cls) -> "Store":
        """The user's store."""
        return cls(store_root())

    @property
    def staging(self) -> Path:
        """The folder for work in progress."""
        return self.root / "staging"

    @property
    def lock_file(self) -> Path:
        """The file that an installer locks while it works here."""
        return self.root / "lock"

    @property
    def manifests(self) -> Path:
        """The folder with a copy of the runtime manifest for each label mapping."""
        return self.root / "manifests"

    def folder(self, installation_id: str) -> Path:
        """Where the model with this `installation_id` is, or would be."""
        return installation_folder(self.root, installation_id)

    def installations(self) -> list[Path]:
        """The folder of each installed model."""
        return sorted(path for path in (self.root / "installations").glob("model_*") if path.is_dir())

    def publish(self, staged: Path, record: RuntimeManifest) -> None:
        """Make the folder `staged` the installation that `record` describes, by one rename."""
        folder = self.folder(record.installation_id)
        folder.parent.mkdir(self.folder_mode, exist_ok=True)
        if folder.exists():
            damaged = folder.rename(self.staging / "damaged")
            # Manifests that apps already hold name the tuned graphs.
            with suppress(FileNotFoundError):
                (damaged / TUNED).rename(staged / TUNED)
        staged.rename(folder)

    def remove(self, folder: Path) -> None:
        """End the installation in `folder` by one rename. Its files go when the staging folder does."""
        try:
            folder.rename(self.staging / folder.name)
        except PermissionError:
            raise InstallError(f"cannot remove {folder}; stop any worker that is using it") from None
        for manifest in self.manifests.glob(f"{folder.name}-*"):
            manifest.unlink()


@dataclass(frozen=True)
class Destination:
    """The folder `root` of one app, which holds one model.

    It may hold the app's own files too, so only files of an earlier install are ever replaced.
    """

    root: Path
    file_mode = 0o666
    folder_mode = 0o777

    @property
    def staging(self) -> Path:
        """The folder for work in progress."""
        return self.root / STAGING

    @property
    def lock_file(self) -> Path:
        """The file that an installer locks while it works here."""
        # Elsewhere, so that it is not shipped.
        key = hashlib.sha256(os.fsencode(os.path.normcase(self.root.resolve()))).hexdigest()[:32]
        return Path(tempfile.gettempdir(), f"pii-install-{key}.lock")

    def folder(self, installation_id: str) -> Path:
        """The model's folder, which is the same for every `installation_id`."""
        return self.root

    def earlier_files(self) -> set[str]:
        """What an earlier install put here, by its record, even one that a cut-off run set aside."""
        paths: set[str] = set()
        for file in (self.root / RECORD, self.root / MANIFEST_NAME, *self.staging.glob("*.json")):
            with suppress(ModelError):
                manifest = documents.read(file)
                if isinstance(manifest, RuntimeManifest) and manifest.model_dir != ".":
                    paths.add(RECORD)
                elif isinstance(manifest, InstalledManifest):
                    paths |= {file.name, *(entry.path for entry in manifest.files)}
        return paths

    def check_free(self, digests: Mapping[str, str]) -> None:
        """Raise if a manifest, or a file in `digests` (path to hash), would replace one of the user's."""
        earlier = self.earlier_files()
        for path in (*digests, MANIFEST_NAME, RECORD):
            target = self.root / path
            taken = os.path.lexists(target) and path not in earlier
            if taken and not (target.is_file() and sha256_file(target) == digests.get(path)):
                raise InstallError(f"{target} would be overwritten; move it, or use another --dest")

    def publish(self, staged: Path, record: RuntimeManifest) -> None:
        """Move the files of `record` in from the folder `staged`, the record itself last."""
        digests = {entry.path: entry.sha256 for entry in record.files}
        self.check_free(digests)
        earlier = self.earlier_files()
        for name in (RECORD, MANIFEST_NAME):
            with suppress(FileNotFoundError):
                (self.root / name).replace(self.staging / name)
        shutil.rmtree(self.root / TUNED, ignore_errors=True)
        for path in earlier - digests.keys():
            self._remove(self.root / path)
        for path in (*digests, MANIFEST_NAME, RECORD):
            if (staged / path).exists():
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (staged / path).replace(self.root / path)

    def _remove(self, file: Path) -> None:
        if file.parent.resolve().is_relative_to(self.root.resolve()):
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()


Location = Store | Destination


def read_record(folder: Path) -> RuntimeManifest | None:
    """The record in `folder`, or None if it is missing or unreadable."""
    try:
        record = documents.read(folder / RECORD)
    except ModelError:
        return None
    return record if isinstance(record, RuntimeManifest) and record.model_dir == "." else None


def downloads(location: Location) -> Path:
    """The folder that downloads for `location` go to."""
    return location.staging / "downloads"


def restrict(path: Path, location: Location) -> None:
    """Take from `path` the permissions that files in `location` do not have."""
    path.chmod(path.stat().st_mode & (location.folder_mode if path.is_dir() else location.file_mode))


@contextmanager
def occupy(location: Location, report: Report) -> Iterator[None]:
    """Keep other installers out of `location`, and give this one a clean staging folder.

    `report` is told if it has to wait.
    """
    if any("\ud800" <= character <= "\udfff" for character in str(location.root)):
        raise InstallError(f"the path {str(location.root)!a} is not valid Unicode; install in another folder")
    if location.root.exists() and not location.root.is_dir():
        raise InstallError(f"{location.root} is a file; a model needs a folder")
    location.lock_file.parent.mkdir(location.folder_mode, parents=True, exist_ok=True)
    lock = FileLock(location.lock_file)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        report(f"Waiting for another pii-install to finish with {location.root}")
        lock.acquire()
    created, resumable = not location.root.exists(), False
    try:
        _clear(location, keep_downloads=True)
        location.staging.mkdir(location.folder_mode, parents=True, exist_ok=True)
        yield
    except (DownloadError, KeyboardInterrupt, SystemExit):
        resumable = True
        raise
    finally:
        _clear(location, keep_downloads=resumable)
        if created:
            with suppress(OSError):
                location.root.rmdir()
        lock.release()


def _clear(location: Location, *, keep_downloads: bool) -> None:
    """Empty the staging folder. The next try can use whole downloads, and a record that was set aside."""
    with suppress(OSError):
        for partial in list(downloads(location).rglob("*.incomplete")):
            partial.unlink()
    with suppress(OSError):
        for path in location.staging.iterdir():
            if path.is_dir() and not (keep_downloads and path == downloads(location)):
                shutil.rmtree(path, ignore_errors=True)
            elif path.is_file() and (location.root / RECORD).exists():
                path.unlink()
        location.staging.rmdir()
