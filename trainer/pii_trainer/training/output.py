"""The output folder while a run is under way: what may be overwritten, and what may be resumed."""

import shutil
from pathlib import Path

from pii_manifests import PiiError
from pii_manifests.files import write_atomically

_UNFINISHED = "unfinished"
_FINGERPRINT = "fingerprint"


def check(folder: Path, *, resume: bool) -> None:
    """Raise unless the run may write to `folder`: it is empty, or `resume` finds an unfinished run."""
    if folder.exists() and not folder.is_dir():
        raise PiiError(f"{folder} is a file; give --output-dir a new or empty folder")
    if (folder / _UNFINISHED / _FINGERPRINT).is_file():
        if not resume:
            raise PiiError(f"{folder} holds an unfinished run; add --resume, or choose another --output-dir")
    elif folder.exists() and any(folder.iterdir()):
        raise PiiError(
            f"{folder} is not empty, and holds no run to resume; give --output-dir a new or empty folder"
        )


def begin(folder: Path, fingerprint: str) -> Path:
    """Claim `folder` for the run with this `fingerprint`, and return the path of its checkpoint."""
    record, checkpoint = folder / _UNFINISHED / _FINGERPRINT, folder / _UNFINISHED / "checkpoint.pt"
    if checkpoint.exists() and record.read_bytes() != fingerprint.encode():
        raise PiiError(
            f"the run in {folder} had other data, another base or other settings; "
            "repeat its command with --resume, or choose another --output-dir"
        )
    record.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(record, fingerprint.encode())
    return checkpoint


def finish(folder: Path) -> None:
    """Delete the saved state in `folder`, now that the model is written."""
    shutil.rmtree(folder / _UNFINISHED)
