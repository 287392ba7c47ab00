"""One install, from top to bottom.

1. `resolve` turns the name that the user gave into a source, and a plan of which files make up the model.
2. `verify` fetches those files, and compares each with every hash that is stated for it.
3. `stage` copies or exports them into a staging folder, and runs the model once there.
4. The location publishes that folder. Until then, nothing is installed.
5. The model is tuned for this CPU, and the manifests are written.

`reuse` ends steps 2 to 4 early for a model that is already installed and intact.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pii_installer.errors import InstallError
from pii_installer.progress import Report
from pii_installer.sources import checksums
from pii_installer.sources.hub import DISK_FULL
from pii_installer.sources.source import Source
from pii_installer.steps import labels, resolve, reuse, stage, verify
from pii_installer.steps.plan import Plan
from pii_installer.store import manifests, tuned
from pii_installer.store.locations import RECORD, Destination, Location, Store, occupy
from pii_manifests import ModelError
from pii_manifests.manifest import RuntimeManifest, identity
from pii_manifests.values import role_paths
from pii_worker.model.session import check_runtime


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to install, and where. The fields are the options of `pii-install`; `changes` is `--map`."""

    source: str
    variant: str | None = None
    revision: str | None = None
    changes: Sequence[labels.Change] = ()
    output: Path | None = None
    dest: Path | None = None
    require_checksums: bool = False
    tune: bool | None = None
    """None tunes unless that was tried before; True also retries a tuning that failed."""


@dataclass(frozen=True)
class Result:
    """The `path` of the runtime `manifest`. `is_new` is false if the model was installed already."""

    path: Path
    manifest: RuntimeManifest
    is_new: bool


def install(request: Request, report: Report) -> Result:
    """Carry out `request`, giving each line for the user to `report`.

    Raises `InstallError` or `ModelError`, and then leaves what was installed before as it was.
    """
    location = Store.default() if request.dest is None else Destination(request.dest.expanduser().absolute())
    output = request.output.expanduser().absolute() if request.output else None
    if output is None and isinstance(location, Store):
        output = Path(RECORD).absolute()
    if output is not None:
        manifests.check_output(output, location)
    folder = resolve.local_folder(request.source, location)
    if folder is not None and request.revision is not None:
        raise InstallError(f"--revision is for a download, and {folder.name} is a folder; leave it out")
    with _space_explained(location), occupy(location, report):
        if isinstance(location, Destination):
            location.check_free({})
        source, plan = resolve.open_source(
            folder or request.source, request.variant, request.revision, location
        )
        manifest, is_new = _put_in_place(source, plan, request, location, report)
        for line in _summary(manifest, request, is_new):
            report(line)
        manifest = _tune_and_write(manifest, request, location, output, report)
    return Result(output or location.root / RECORD, manifest, is_new)


def _put_in_place(
    source: Source, plan: Plan, request: Request, location: Location, report: Report
) -> tuple[RuntimeManifest, bool]:
    """The manifest of the model in `location`, and whether it had to be put there."""
    if source.origin is not None:
        if installed := reuse.find_by_name(source.origin, plan, location):
            return _reused(installed, plan, request), False
        _check_before_download(source, plan, request)
        report(f"Getting {identity(source.name, source.origin.revision, plan.variant.id)}")

    model = verify.verify_model(source, plan)
    if request.require_checksums:
        checksums.require_compared(model.compared, model.needed)
    if installed := reuse.find_by_contents(model, location):
        return _reused(installed, plan, request), False
    labels.check(source, plan, request.changes)  # A wrong --map fails before the slow steps.

    staged = location.staging / "model"
    model = stage.stage(source, model, location, staged, report)
    manifest = labels.with_labels(verify.manifest_for(model, staged), model.plan, request.changes)
    try:
        stage.run_sample(manifest)
    except ModelError as error:
        # The staging folder is about to go, so its name would help nobody.
        raise ModelError(error.reason, str(error).replace(str(staged), source.name)) from None

    manifests.write_own(staged, manifest, location)
    location.publish(staged, manifest)
    return replace(manifest, model_dir=str(location.folder(manifest.installation_id))), True


def _reused(installed: RuntimeManifest, plan: Plan, request: Request) -> RuntimeManifest:
    if request.require_checksums:
        checksums.require_compared(installed.checksum_sources, role_paths(installed))
    check_runtime(installed.min_runtime)
    return labels.with_labels(installed, plan, request.changes)


def _check_before_download(source: Source, plan: Plan, request: Request) -> None:
    """Fail now on whatever can be known without the weights."""
    if plan.pinned is not None:
        check_runtime(plan.pinned.min_runtime)
    if plan.exporter is not None:
        plan.exporter.check_available()
    labels.check(source, plan, request.changes)


def _tune_and_write(
    manifest: RuntimeManifest, request: Request, location: Location, output: Path | None, report: Report
) -> RuntimeManifest:
    folder = Path(manifest.model_dir)
    if request.tune is not False:
        outcome = tuned.earlier_outcome(folder)
        if outcome is None or outcome.deserves_retry(asked=bool(request.tune)):
            # Tuning takes long and may be cut off; the model is usable from here on.
            manifests.write_all(manifest, location, output)
            outcome = tuned.tune(manifest, location, report)
        elif outcome.tuning is None:
            report("An earlier tuning did not finish, so the original graph is used; --tune tries again")
        manifest = replace(manifest, tuning=outcome.tuning, batching=outcome.batching)
    manifests.write_all(manifest, location, output)
    if isinstance(location, Destination):
        tuned.forget(folder, keep_current=request.tune is not False)
    return manifest


def _summary(manifest: RuntimeManifest, request: Request, is_new: bool) -> Iterator[str]:
    yield f"{'Installed' if is_new else 'Already installed:'} {manifest.identity} in {manifest.model_dir}"
    compared = {path: names for path, names in manifest.checksum_sources.items() if names}
    if compared:
        names = sorted({name for names in compared.values() for name in names})
        yield f"Checksums of {len(compared)} of {len(manifest.files)} files match: {'; '.join(names)}"
    if unchecked := [path for path in manifest.checksum_sources if path not in compared]:
        yield f"Checksums recorded but not compared, since nothing states them: {', '.join(unchecked)}"
    yield from labels.describe(manifest.label_mapping, request.changes)


@contextmanager
def _space_explained(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        elsewhere = "set PII_WORKER_HOME to" if isinstance(location, Store) else "give --dest"
        raise InstallError(
            f"no space left to install in {location.root} ({error.strerror}); "
            f"free some, or {elsewhere} a folder on another disk, and run again"
        ) from None
