"""The output folder while a run is under way: what may be overwritten, and what may be resumed."""

import shutil
from pathlib import Path

from pii_installer.export.files import CALIBRATION, CONFIG, GRAPH, TOKENIZER, WEIGHTS
from pii_installer.sources.checksums import SUMS_FILE
from pii_installer.store.locations import RECORD, read_record
from pii_manifests import PiiError
from pii_manifests.files import write_atomically
from pii_manifests.values import MANIFEST_NAME

USAGE = "USAGE.txt"
MODEL_FILES = (MANIFEST_NAME, SUMS_FILE, CONFIG, TOKENIZER, CALIBRATION, GRAPH, WEIGHTS, USAGE)
"""What a run may write, and so what it removes of an earlier model."""
UNFINISHED = "unfinished"
_FINGERPRINT = "fingerprint"


def check(folder: Path, *, resume: bool, overwrite: bool) -> None:
    """Raise unless the run may write to `folder`: it is empty, or the run is to `resume` or `overwrite`."""
    if folder.exists() and not folder.is_dir():
        raise PiiError(f"{folder} is a file; give --output-dir a new or empty folder")
    if (folder / UNFINISHED / _FINGERPRINT).is_file():
        if not resume and not overwrite:
            raise PiiError(f"{folder} holds an unfinished run; add --resume, or choose another --output-dir")
    elif folder.exists() and any(folder.iterdir()) and not overwrite:
        raise PiiError(
            f"{folder} is not empty, and holds no run to resume; "
            "give --output-dir a new or empty folder, or add --overwrite-output"
        )
    elif (folder / UNFINISHED).exists():
        raise PiiError(f"{folder / UNFINISHED} has the name under which a run is saved; rename it")
    # pii-install would take one of these in place of the new model.
    graphs = (
        path
        for path in folder.rglob("*.onnx")
        if path.relative_to(folder).parts[0] not in (GRAPH, UNFINISHED)
    )
    if other := folder / RECORD if read_record(folder) else next(graphs, None):
        raise PiiError(f"{other} is part of another model; move it away, or choose another --output-dir")


def begin(folder: Path, fingerprint: str, *, resume: bool) -> Path:
    """Claim `folder` for the run with this `fingerprint`, and return the path of its checkpoint.

    Unless it is to `resume`, a checkpoint that is there is deleted.
    """
    record, checkpoint = folder / UNFINISHED / _FINGERPRINT, folder / UNFINISHED / "checkpoint.pt"
    if not resume:
        checkpoint.unlink(missing_ok=True)
    if checkpoint.exists() and record.read_bytes() != fingerprint.encode():
        raise PiiError(
            f"the run in {folder} had other data, another base or other settings; "
            "repeat its command with --resume, or choose another --output-dir"
        )
    record.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(record, fingerprint.encode())
    return checkpoint


def staging(folder: Path) -> Path:
    """An empty folder for the new model, so that an earlier one in `folder` stays whole until `finish`."""
    staged = folder / UNFINISHED / "model"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    return staged


def finish(folder: Path, staged: Path) -> None:
    """Move the model in `staged` to `folder`, in place of any earlier one, and delete the saved state."""
    for name in MODEL_FILES:
        if not (staged / name).exists():
            (folder / name).unlink(missing_ok=True)
    for file in staged.iterdir():
        file.replace(folder / file.name)
    shutil.rmtree(folder / UNFINISHED)
