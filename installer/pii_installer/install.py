"""One install, step by step: resolve, gather, stage, run, publish, tune, write the manifest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pii_installer import checksums, export, layout, mapping, outputs, resolve, stage, tuned
from pii_installer.errors import InstallError
from pii_installer.gather import Gathered, gather
from pii_installer.hub import DISK_FULL
from pii_installer.layout import Layout
from pii_installer.places import RECORD, Destination, Place, Report, Store, occupy, read_record
from pii_installer.source import Origin, Source
from pii_manifests import ModelError, documents
from pii_manifests.files import verify_files
from pii_manifests.manifest import RuntimeManifest, identity, installation_id
from pii_manifests.values import role_paths
from pii_worker.model.session import check_runtime


@dataclass(frozen=True, kw_only=True)
class Request:
    source: str
    variant: str | None = None
    revision: str | None = None
    changes: Sequence[mapping.Change] = ()
    output: Path | None = None
    dest: Path | None = None
    require_checksums: bool = False
    tune: bool | None = None
    """None tunes unless that was tried before; True also retries a tuning that failed."""


@dataclass(frozen=True)
class Result:
    path: Path
    manifest: RuntimeManifest
    is_new: bool


def install(request: Request, report: Report) -> Result:
    place = Store.default() if request.dest is None else Destination(request.dest.expanduser().absolute())
    output = request.output.expanduser().absolute() if request.output else None
    if output is None and isinstance(place, Store):
        output = Path(RECORD).absolute()
    if output is not None:
        outputs.check_output(output, place)
    folder = resolve.local_folder(request.source, place)
    if folder is not None and request.revision is not None:
        raise InstallError(f"--revision is for a download, and {folder.name} is a folder; leave it out")
    with _space_explained(place), occupy(place, report):
        if isinstance(place, Destination):
            place.check_free({})
        source: Source
        if folder is None:
            source, found = resolve.remote(request.source, request.variant, request.revision, place)
        else:
            source, found = folder, layout.find(folder, request.variant)
        manifest, is_new = _obtain(source, found, request, place, report)
        for line in _summary(manifest, request, is_new):
            report(line)
        manifest = _tune_and_write(manifest, request, place, output, report)
    return Result(output or place.root / RECORD, manifest, is_new)


def _obtain(
    source: Source, found: Layout, request: Request, place: Place, report: Report
) -> tuple[RuntimeManifest, bool]:
    """The manifest of the model in `place`, and whether it had to be put there."""
    if source.origin is not None:
        record = _intact(place, source.origin, found.variant.id)
        if record is not None and (found.pinned is None or set(found.pinned.files) <= set(record.files)):
            return _reuse(record, found, request), False
        _check_before_download(source, found, request)
        report(f"Getting {identity(source.name, source.origin.revision, found.variant.id)}")
    model = gather(source, found)
    if request.require_checksums:
        checksums.require_compared(model.compared, model.needed)
    record = _intact(place, model.origin, found.variant.id)
    if record is not None and _is_copy(record, model, place):
        if not found.export_from:
            sources = {path: model.compared.get(path, old) for path, old in record.checksum_sources.items()}
            record = replace(record, checksum_sources=sources)
        return _reuse(record, found, request), False
    mapping.decide(found, source.fetch, request.changes)  # A wrong --map fails before the slow steps.

    staged = place.staging / "model"
    model = stage.stage(source, model, place, staged, report)
    manifest = _labelled(_manifest(model, staged), model.layout, request)
    try:
        stage.run_sample(manifest)
    except ModelError as error:
        # The staging folder is about to go, so its name would help nobody.
        raise ModelError(error.reason, str(error).replace(str(staged), source.name)) from None
    outputs.write_own(staged, manifest, place)
    place.publish(staged, manifest)
    return replace(manifest, model_dir=str(place.folder(manifest.installation_id))), True


def _check_before_download(source: Source, found: Layout, request: Request) -> None:
    """Fail now on whatever can be known without the weights."""
    if found.pinned is not None:
        check_runtime(found.pinned.min_runtime)
    if found.export_from:
        export.require_extra()
    mapping.decide(found, source.fetch, request.changes)


def _intact(place: Place, origin: Origin, variant_id: str) -> RuntimeManifest | None:
    wanted = installation_id(origin.repo_id, origin.revision, variant_id)
    folder = place.folder(wanted)
    record = read_record(folder)
    if record is None or record.installation_id != wanted:
        return None
    try:
        verify_files(folder, record.files)
    except ModelError:
        return None
    return replace(record, model_dir=str(folder), tuning=None, batching=False)


def _is_copy(record: RuntimeManifest, model: Gathered, place: Place) -> bool:
    """Whether `record`, which has the id of `model`, also has its contents."""
    made_of = {file for file in model.files if file.path in model.needed}
    others = set(model.files) - made_of
    if model.layout.export_from:
        return isinstance(place, Store) or others <= set(record.files)
    wanted = _manifest(model, Path(record.model_dir))
    fields = [name for name in model.layout.variant.__struct_fields__ if hasattr(record, name)]
    same = made_of <= set(record.files) and all(getattr(record, f) == getattr(wanted, f) for f in fields)
    if isinstance(place, Destination):
        return same and set(model.files) == set(record.files)
    if not same:
        raise InstallError(
            f"the store has other files or settings under the name {record.identity}; "
            f"to replace them, first run `pii-install --remove {record.installation_id}`"
        )
    return True


def _reuse(record: RuntimeManifest, found: Layout, request: Request) -> RuntimeManifest:
    if request.require_checksums:
        checksums.require_compared(record.checksum_sources, role_paths(record))
    check_runtime(record.min_runtime)
    return _labelled(record, found, request)


def _manifest(model: Gathered, folder: Path) -> RuntimeManifest:
    variant, origin = model.layout.variant, model.origin
    fields = msgspec.to_builtins(msgspec.structs.asdict(variant))
    document = {name: fields[name] for name in RuntimeManifest.__struct_fields__ if name in fields} | {
        "version": 1,
        "installation_id": installation_id(origin.repo_id, origin.revision, variant.id),
        "identity": identity(origin.repo_id, origin.revision, variant.id),
        "repo_id": origin.repo_id,
        "revision": origin.revision,
        "variant_id": variant.id,
        "adapter": model.layout.adapter,
        "external_data_paths": variant.external_data_paths or (),
        "label_mapping": {},
        "files": model.files,
        "model_dir": str(folder),
        "checksum_sources": {file.path: model.compared[file.path] for file in model.files},
        "min_runtime": model.min_runtime,
    }
    if model.layout.execution is not msgspec.UNSET:
        document["execution"] = model.layout.execution
    return documents.convert(document, RuntimeManifest, "the model's manifest")


def _labelled(manifest: RuntimeManifest, found: Layout, request: Request) -> RuntimeManifest:
    labels, min_score = mapping.decide(found, Path(manifest.model_dir).joinpath, request.changes)
    document = msgspec.to_builtins(manifest) | {"label_mapping": labels, "min_score": min_score}
    return documents.convert(document, RuntimeManifest, "the model's label mapping")


def _tune_and_write(
    manifest: RuntimeManifest, request: Request, place: Place, output: Path | None, report: Report
) -> RuntimeManifest:
    folder = Path(manifest.model_dir)
    if request.tune is not False:
        outcome = tuned.earlier_outcome(folder)
        if outcome is None or outcome.deserves_retry(asked=bool(request.tune)):
            # Tuning takes long and may be cut off; the model is usable from here on.
            outputs.write_all(manifest, place, output)
            outcome = tuned.tune(manifest, place, report)
        elif outcome.tuning is None:
            report("An earlier tuning did not finish, so the original graph is used; --tune tries again")
        manifest = replace(manifest, tuning=outcome.tuning, batching=outcome.batching)
    outputs.write_all(manifest, place, output)
    if isinstance(place, Destination):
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
    yield from mapping.describe(manifest.label_mapping, request.changes)


@contextmanager
def _space_explained(place: Place) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        elsewhere = "set PII_WORKER_HOME to" if isinstance(place, Store) else "give --dest"
        raise InstallError(
            f"no space left to install in {place.root} ({error.strerror}); "
            f"free some, or {elsewhere} a folder on another disk, and run again"
        ) from None
