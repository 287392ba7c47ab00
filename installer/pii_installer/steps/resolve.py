"""From what the user named to a source and a plan: a folder, a catalog name or a repository."""

from dataclasses import replace
from pathlib import Path

import msgspec

from pii_installer.errors import InstallError
from pii_installer.export.exporters import exporter_for
from pii_installer.sources import hub
from pii_installer.sources.defaults import WithDefaults
from pii_installer.sources.folder import Folder, open_folder
from pii_installer.sources.source import Source
from pii_installer.steps.choose import choose_variant, make_plan
from pii_installer.steps.plan import Plan
from pii_installer.store.locations import Destination, Location, downloads, read_record
from pii_manifests import catalog, families
from pii_manifests.values import RepoId


def local_folder(name: str, location: Location) -> Folder | None:
    """The folder that `name` means, or None if it means a download. `location` is no part of it."""
    path, names = Path(name).expanduser(), sorted({entry.name for entry in catalog.entries()})
    is_destination = isinstance(location, Destination) and path.resolve() == location.root.resolve()
    if name and path.exists() and not (is_destination and (name in names or _is_repo_id(name))):
        if is_destination and read_record(path) is None:
            raise InstallError(f"--dest {location.root} is the source itself; name another folder")
        return open_folder(path, skip=location.root)
    if name in names or (_is_repo_id(name) and not name.lower().endswith(".onnx")):
        return None
    raise InstallError(
        f"{name!r} is not a folder, a catalog name ({', '.join(names)}) "
        "or a Hugging Face repository (OWNER/NAME); check the spelling"
    )


def open_source(
    name: str | Folder, variant_id: str | None, revision: str | None, location: Location
) -> tuple[Source, Plan]:
    """The source that `name` means, and the plan for installing it. Downloads go to `location`.

    `name` is a folder, a catalog name or a repository. `variant_id` and `revision` are None for the defaults.
    """
    source: Source
    if isinstance(name, Folder):
        source, plan = name, make_plan(name, variant_id)
    else:
        source, plan = _open_remote(name, variant_id, revision, location)
    # A document that names a file is held to it. Only what the installer worked out itself has defaults.
    wanted = (
        {plan.variant.calibration_path, *plan.export_from} if plan.needs_graph or plan.exporter else set()
    )
    missing = frozenset(path for path in wanted if path is not None and path not in source.paths)
    return (WithDefaults(source, missing, downloads(location)) if missing else source), plan


def _open_remote(
    name: str, variant_id: str | None, revision: str | None, location: Location
) -> tuple[Source, Plan]:
    entries = {entry.variant: entry for entry in catalog.entries() if entry.name == name}
    if entries:
        entry = entries[choose_variant(name, list(entries), variant_id)]
        name, variant_id = entry.repo_id, entry.variant.id
        if pinned := catalog.find(name, revision or entry.revision, variant_id):
            return _open_pinned(pinned, location)
    # A checkpoint is exported by code that was written for the pinned revision, so that is the default.
    for entry in catalog.entries():
        if (
            entry.export_as
            and entry.repo_id.lower() == name.lower()
            and variant_id in (None, entry.variant.id)
            and revision in (None, entry.revision)
        ):
            return _open_pinned(entry, location)
    repository = hub.open_repository(name, revision, downloads(location))
    if pinned := catalog.find(name, repository.origin.revision, variant_id):
        return _open_pinned(pinned, location)
    return repository, make_plan(repository, variant_id)


def _open_pinned(entry: catalog.Entry, location: Location) -> tuple[Source, Plan]:
    source = hub.open_pinned(entry, downloads(location))
    plan = Plan(family=families.named(entry.adapter), variant=entry.variant, pinned=entry)
    if entry.export_as is not None:
        exporter = exporter_for({"model_type": entry.export_as})
        paths = [file.path for file in entry.files if file.path != "LICENSE"]
        inputs = (*paths, *filter(None, [entry.variant.calibration_path]))
        plan = replace(plan, exporter=exporter, export_from=inputs)
    return source, plan


def _is_repo_id(name: str) -> bool:
    try:
        msgspec.convert(name, RepoId)
    except msgspec.ValidationError:
        return False
    return True
