"""Tuning an installed model once for each machine and runtime, and remembering the outcome."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from pii_installer.progress import Report
from pii_installer.store.locations import TUNED, Location, restrict
from pii_installer.store.manifests import write_if_changed
from pii_manifests import ModelError, command, documents
from pii_manifests.cpu import cpu_features
from pii_manifests.files import verify_files
from pii_manifests.manifest import RuntimeManifest, Tuning
from pii_worker.model.session import RUNTIME_VERSION


class Outcome(msgspec.Struct, frozen=True):
    """How tuning ended for one model, runtime and CPU."""

    tuning: Tuning | None = None
    """None if tuning failed, or took the process down with it."""
    batching: bool = False
    deaths: int = 0
    """How many runs in a row were killed while tuning."""

    def deserves_retry(self, *, asked: bool) -> bool:
        """Whether to tune again. `asked` is whether the user gave --tune."""
        # One death may be chance. After two, tuning is the likely cause, by running out of memory.
        return self.tuning is None and (asked or self.deaths == 1)


def earlier_outcome(folder: Path) -> Outcome | None:
    """What tuning found for the model in `folder`, unless its files have been damaged since."""
    file = _folder(folder).with_suffix(".json")
    try:
        outcome = documents.convert(documents.read_json(file), Outcome, str(file))
        verify_files(folder, outcome.tuning.files if outcome.tuning else ())
    except ModelError:
        return None
    return outcome


def tune(manifest: RuntimeManifest, location: Location, report: Report) -> Outcome:
    """Tune the model of `manifest` in `location`, and note the outcome beside it.

    A failure goes to `report` and is not raised, since the model works without tuning.
    """
    out_dir = _folder(Path(manifest.model_dir))
    note = out_dir.with_suffix(".json")
    deaths = (earlier_outcome(Path(manifest.model_dir)) or Outcome()).deaths
    outcome = Outcome()

    def remember(value: Outcome) -> Outcome:
        write_if_changed(note, msgspec.json.encode(value), location.file_mode)
        return value

    try:
        from pii_installer import tuning

        shutil.rmtree(out_dir, ignore_errors=True)
        out_dir.mkdir(parents=True)
        remember(Outcome(deaths=deaths + 1))
        result = tuning.tune(manifest, out_dir, report)
        for path in (out_dir.parent, out_dir, *out_dir.rglob("*")):
            restrict(path, location)
        outcome = remember(Outcome(result.tuning, result.batching))
    except Exception as error:
        report(f"warning: tuning failed, so the original graph is used: {command.describe(error)}")
        with suppress(OSError):
            remember(outcome)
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
    """Remove the tuned graphs in the model's `folder`, except this machine's if `keep_current`."""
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
