"""Tuning an installed model once for each machine and runtime, and remembering the outcome."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from pii_installer.places import TUNED, Place, Report
from pii_installer.stage import restrict
from pii_manifests import ModelError, command, documents
from pii_manifests.cpu import cpu_features
from pii_manifests.files import verify_files, write_atomically
from pii_manifests.manifest import RuntimeManifest, Tuning
from pii_worker.model.session import RUNTIME_VERSION


class Outcome(msgspec.Struct, frozen=True):
    tuning: Tuning | None = None
    """None if tuning failed, or took the process down with it."""
    batching: bool = False


def earlier_outcome(folder: Path) -> Outcome | None:
    """What tuning found here before, unless its files have been damaged since."""
    file = _folder(folder).with_suffix(".json")
    try:
        outcome = documents.convert(documents.read_json(file), Outcome, str(file))
        verify_files(folder, outcome.tuning.files if outcome.tuning else ())
    except ModelError:
        return None
    return outcome


def tune(manifest: RuntimeManifest, place: Place, report: Report) -> Outcome:
    """Never raises but for a signal: the model works without tuning."""
    out_dir = _folder(Path(manifest.model_dir))
    note = out_dir.with_suffix(".json")
    outcome = Outcome()
    try:
        from pii_installer import tuning

        shutil.rmtree(out_dir, ignore_errors=True)
        out_dir.mkdir(parents=True)
        # Written first, so that a tuning which runs out of memory does not end every later install too.
        write_atomically(note, msgspec.json.encode(outcome), place.file_mode)
        result = tuning.tune(manifest, out_dir, report)
        for path in (out_dir.parent, out_dir, *out_dir.rglob("*")):
            restrict(path, place)
        found = Outcome(result.tuning, result.batching)
        write_atomically(note, msgspec.json.encode(found), place.file_mode)
        outcome = found
    except Exception as error:
        report(f"warning: tuning failed, so the original graph is used: {command.describe(error)}")
    except BaseException:
        note.unlink(missing_ok=True)
        raise
    finally:
        if outcome.tuning is None or not outcome.tuning.files:
            shutil.rmtree(out_dir, ignore_errors=True)
        with suppress(OSError):
            out_dir.parent.rmdir()
    return outcome


def forget(folder: Path, *, keep_current: bool) -> None:
    """Remove tuned graphs that no manifest names any more."""
    if not keep_current:
        shutil.rmtree(folder / TUNED, ignore_errors=True)
    for path in list((folder / TUNED).glob("*")):
        if path.stem == _folder(folder).name:
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _folder(model_dir: Path) -> Path:
    """One for each runtime and CPU, so that programs which share a store do not undo each other's."""
    key = hashlib.sha256(" ".join([RUNTIME_VERSION, *cpu_features()]).encode()).hexdigest()
    return model_dir / TUNED / key[:12]
