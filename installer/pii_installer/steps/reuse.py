"""Finding that a model is installed already, so that repeating an install changes nothing."""

from pathlib import Path

from msgspec.structs import replace

from pii_installer.errors import InstallError
from pii_installer.sources.source import Origin
from pii_installer.steps.plan import Plan
from pii_installer.steps.verify import VerifiedModel, manifest_for
from pii_installer.store.locations import Destination, Location, Store, read_record
from pii_manifests import ModelError
from pii_manifests.files import verify_files
from pii_manifests.manifest import RuntimeManifest, installation_id


def find_by_name(origin: Origin, plan: Plan, location: Location) -> RuntimeManifest | None:
    """The intact installation of `plan` from the repository `origin` in `location`. Nothing is downloaded."""
    record = _intact(location, origin, plan.variant.id)
    if record is None or plan.pinned is None or plan.exporter is not None:
        return record
    return record if set(plan.pinned.files) <= set(record.files) else None


def find_by_contents(model: VerifiedModel, location: Location) -> RuntimeManifest | None:
    """The intact installation in `location` that has the files and settings of `model`."""
    record = _intact(location, model.origin, model.plan.variant.id)
    if record is None or not _is_copy(record, model, location):
        return None
    if model.plan.export_from:
        return record
    sources = {path: model.compared.get(path, old) for path, old in record.checksum_sources.items()}
    return replace(record, checksum_sources=sources)


def _intact(location: Location, origin: Origin, variant_id: str) -> RuntimeManifest | None:
    wanted = installation_id(origin.repo_id, origin.revision, variant_id)
    folder = location.folder(wanted)
    record = read_record(folder)
    if record is None or record.installation_id != wanted:
        return None
    try:
        verify_files(folder, record.files)
    except ModelError:
        return None
    return replace(record, model_dir=str(folder), tuning=None, batching=False)


def _is_copy(record: RuntimeManifest, model: VerifiedModel, location: Location) -> bool:
    """Whether `record`, which has the id of `model`, also has its contents."""
    made_of = {file for file in model.files if file.path in model.needed}
    others = set(model.files) - made_of
    if model.plan.export_from:
        return isinstance(location, Store) or others <= set(record.files)
    wanted = manifest_for(model, Path(record.model_dir))
    fields = [name for name in model.plan.variant.__struct_fields__ if hasattr(record, name)]
    same = made_of <= set(record.files) and all(getattr(record, f) == getattr(wanted, f) for f in fields)
    if isinstance(location, Destination):
        return same and set(model.files) == set(record.files)
    if not same:
        raise InstallError(
            f"the store has other files or settings under the name {record.identity}; "
            f"to replace them, first run `pii-install --remove {record.installation_id}`"
        )
    return True
