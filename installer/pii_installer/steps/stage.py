"""Building an installation in the staging folder, and running it once there."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from pii_installer.export.exporters import Exporter
from pii_installer.progress import Report
from pii_installer.sources.source import Source
from pii_installer.steps.plan import complete_from_graph
from pii_installer.steps.verify import VerifiedModel
from pii_installer.store.locations import RECORD, STAGING, TUNED, Location, restrict
from pii_manifests import KINDS, ModelError, families
from pii_manifests.files import file_entry, verify_files
from pii_manifests.manifest import FileEntry, RuntimeManifest
from pii_manifests.values import MANIFEST_NAME, role_paths
from pii_worker import Detector, Policy

_SAMPLE = "Please write to Maria Keller at maria.keller@example.org, or call +1 202 555 0143. 谢谢！ "


def stage(
    source: Source, model: VerifiedModel, location: Location, folder: Path, report: Report
) -> VerifiedModel:
    """Copy or export `model` from `source` into `folder`, and return what is there.

    The files get the permissions of `location`. `report` is told of a slow step.
    """
    for file in model.files:
        if file.path.partition("/")[0].lower() in (RECORD, MANIFEST_NAME, TUNED, STAGING):
            raise ModelError("invalid_model", f"the model's file {file.path} has a reserved name; rename it")
    if model.plan.exporter is not None:
        model = _export(source, model, model.plan.exporter, location.staging / "export", folder, report)
    else:
        _transfer(source, model.files, folder)
    _settle(folder, location)
    return model


def run_sample(manifest: RuntimeManifest) -> None:
    """Raise unless a worker can run the model of `manifest`."""
    # A small encoder gets a whole window, since a window that is too long fails only then.
    is_small = families.named(manifest.adapter) is families.TOKEN_CLASSIFIER
    repeats = 1 + min(manifest.window, 1024) // 12 if is_small else 1
    # With a label mapped, since a model whose labels are all ignored is not run.
    mapped = msgspec.structs.replace(manifest, label_mapping=dict.fromkeys(manifest.label_mapping, KINDS[0]))
    Detector(mapped, policy=Policy(rules=False), cache_mb=0).detect(_SAMPLE * repeats)


def _transfer(source: Source, files: Iterable[FileEntry], folder: Path) -> None:
    for file in files:
        target = folder / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.origin is not None and _link(source.fetch(file.path), target):
            continue
        shutil.copyfile(source.fetch(file.path), target)
        try:
            verify_files(folder, [file])
        except ModelError:
            raise ModelError(
                "checksum_mismatch", f"{file.path} in {source.name} changed while it was copied; run again"
            ) from None


def _link(download: Path, target: Path) -> bool:
    """A download is ours already, so it need not take up the disk twice."""
    try:
        target.hardlink_to(download)
    except OSError:
        return False
    return True


def _export(
    source: Source, model: VerifiedModel, exporter: Exporter, scratch: Path, folder: Path, report: Report
) -> VerifiedModel:
    exporter.check_available()
    report("Exporting to INT8 ONNX; this can take a few minutes")
    # The exporter sees only verified data files, never the source itself.
    _transfer(source, [file for file in model.files if file.path in model.needed], scratch / "in")
    (scratch / "out").mkdir()
    exporter.export_int8(scratch / "in", scratch / "out")
    plan, data = complete_from_graph(model.plan, scratch / "out" / model.plan.variant.model_path, source)
    made = sorted({*role_paths(plan.variant), *data})
    licences = [file for file in model.files if file.path not in model.needed]
    folder.mkdir()
    for path in made:
        (scratch / "out" / path).replace(folder / path)
    _transfer(source, licences, folder)
    inputs = [model.compared[path] for path in model.needed]
    sources = sorted({f"{name}, before export" for names in inputs for name in names}) if all(inputs) else []
    return replace(
        model,
        plan=plan,
        files=(*(file_entry(folder, path) for path in made), *licences),
        needed=tuple(made),
        compared=dict.fromkeys(made, tuple(sources)) | {f.path: model.compared[f.path] for f in licences},
    )


def _settle(folder: Path, location: Location) -> None:
    """Set permissions, and flush: a rename can reach the disk before the data does."""
    for path in (folder, *folder.rglob("*")):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        restrict(path, location)
