"""A model in a Hugging Face repository. This is the installer's only use of the network."""

import errno
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pii_installer.errors import DownloadError
from pii_installer.sources.source import Claim, Origin
from pii_manifests import ModelError, PiiError, catalog
from pii_manifests.files import verify_files
from pii_manifests.manifest import installation_id
from pii_manifests.values import is_inner_path

if TYPE_CHECKING:
    from huggingface_hub import HfApi

DISK_FULL = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG})
_DIGEST = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Repository:
    """One commit of a repository, as a `Source`. The files in `listing` are fetched into `downloads`."""

    origin: Origin
    listing: Mapping[str, Claim | None]
    downloads: Path

    @property
    def name(self) -> str:
        """How messages refer to it."""
        return self.origin.repo_id

    @property
    def paths(self) -> Collection[str]:
        """All its files."""
        return self.listing.keys()

    def fetch(self, path: str) -> Path:
        """Download `path`, unless that has been done, and return the local file."""
        if path not in self.listing:
            raise ModelError("model_missing", f"{self.name} has no {path}; try another variant or revision")
        # A short name, since Windows limits a path's length.
        folder = self.downloads / installation_id(self.name, self.origin.revision, "")[-8:]
        with _explained(f"{path} from {self.name}"):
            return _download(self.origin, path, folder)

    def claim(self, path: str) -> Claim | None:
        """What the catalog or the Hub states of `path`."""
        if (listed := self.listing[path]) is not None:
            return listed
        # Some mirrors list no hashes, and give them only as each file's ETag.
        from huggingface_hub import hf_hub_url

        api = _api()
        url = hf_hub_url(self.name, path, revision=self.origin.revision, endpoint=api.endpoint)
        with _explained(f"{path} from {self.name}"):
            metadata = api.get_hf_file_metadata(url=url, timeout=_TIMEOUT_SECONDS)
        return _claim(metadata.etag, metadata.size)


def open_repository(repo_id: str, revision: str | None, downloads: Path) -> Repository:
    """Ask the Hub for the files of `repo_id` at `revision`, or its latest. They will go to `downloads`."""
    with _explained(repo_id if revision is None else f"revision {revision} of {repo_id}"):
        info = _api().model_info(repo_id, revision=revision, files_metadata=True, timeout=_TIMEOUT_SECONDS)
    if not re.fullmatch(r"[0-9a-f]{40}", info.sha or ""):
        raise DownloadError(f"the Hub named no commit for {repo_id}; check HF_ENDPOINT")
    listing = {
        file.rfilename: _claim(file.lfs.sha256 if file.lfs else file.blob_id, file.size)
        for file in info.siblings or ()
        if is_inner_path(file.rfilename)
    }
    return Repository(Origin(repo_id, str(info.sha)), listing, downloads)


def open_pinned(entry: catalog.Entry, downloads: Path) -> Repository:
    """The repository of the catalog's `entry`, whose files will go to `downloads`.

    The pins say all there is to know, so the Hub is not asked until a file is needed.
    """
    listing = {file.path: Claim("catalog", file.sha256, file.size or None) for file in entry.files}
    return Repository(Origin(entry.repo_id, entry.revision), listing, downloads)


def cached_files(entry: catalog.Entry, paths: Collection[str] | None = None) -> Path:
    """The folder in the Hugging Face cache that holds the files of `entry`, downloaded and verified.

    With `paths`, only those files are fetched.
    """
    wanted = [file for file in entry.files if paths is None or file.path in paths]
    for file in wanted:
        with _explained(f"{file.path} from {entry.repo_id}"):
            cached = Path(_api().hf_hub_download(entry.repo_id, file.path, revision=entry.revision))
        folder = cached.parents[file.path.count("/")]
    verify_files(folder, wanted, allow_links=True)
    return folder


def _download(origin: Origin, path: str, folder: Path, attempts: int = 3) -> Path:
    try:
        return Path(_api().hf_hub_download(origin.repo_id, path, revision=origin.revision, local_dir=folder))
    except Exception as error:
        # Older clients give up when a connection drops. Refusals and disk faults are all OSError.
        if attempts == 1 or isinstance(error, OSError):
            raise
    return _download(origin, path, folder, attempts - 1)


def _claim(digest: str | None, size: int | None) -> Claim | None:
    return Claim("Hub", digest, size) if digest and _DIGEST.fullmatch(digest) else None


def _api() -> "HfApi":
    # Imported here, because installing a folder should not pay for it.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """Turn the many errors of the Hub's client and its HTTP library into one line."""
    try:
        yield
    except (PiiError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL | {errno.EACCES, errno.EROFS}:
            raise
        raise DownloadError(f"cannot get {what}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    reason: BaseException | None = error
    while reason is not None:
        if isinstance(reason, errors.OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set; unset it, or install from a folder"
        if isinstance(reason, errors.GatedRepoError):
            return "the repository is gated; accept its terms on the Hub and set HF_TOKEN"
        if isinstance(reason, errors.RevisionNotFoundError):
            return "the Hub has no such revision; check --revision"
        if isinstance(reason, errors.HfHubHTTPError):
            status = reason.response.status_code
            if status in (401, 403, 404):
                return (
                    f"the Hub does not have it or will not give it (HTTP {status}); "
                    "check the name (a folder can be given as ./PATH), and set HF_TOKEN if it is private"
                )
            return f"the Hub answered HTTP {status}; try again later"
        reason = reason.__cause__
    return (
        f"the connection failed ({type(error).__name__}); check the network and HF_ENDPOINT, then run again"
    )
