"""From what the user named to a source and a plan: a folder, a catalog name or a repository."""

from pathlib import Path

import msgspec

from pii_installer.errors import InstallError
from pii_installer.sources import hub
from pii_installer.sources.folder import Folder, open_folder
from pii_installer.sources.source import Source
from pii_installer.steps.choose import choose_variant, make_plan
from pii_installer.steps.plan import Plan
from pii_installer.store.locations import Destination, Location, downloads, read_record
from pii_manifests import catalog, families
from pii_manifests.values import RepoId


def local_folder(name: str, location: Location) -> Folder | None:
    """The folder that `name` means, or None if it means a download."""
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


def remote(
    name: str, variant_id: str | None, revision: str | None, location: Location
) -> tuple[Source, Plan]:
    if entries := {entry.variant: entry for entry in catalog.entries() if entry.name == name}:
        entry = entries[choose_variant(name, list(entries), variant_id)]
        if revision in (None, entry.revision):
            return _pinned(entry, location)
        name, variant_id = entry.repo_id, entry.variant.id
    repository = hub.open_repository(name, revision, downloads(location))
    if same := catalog.find(name, repository.origin.revision, variant_id):
        return _pinned(same, location)
    return repository, make_plan(repository, variant_id)


def _pinned(entry: catalog.Entry, location: Location) -> tuple[Source, Plan]:
    plan = Plan(family=families.named(entry.adapter), variant=entry.variant, pinned=entry)
    return hub.open_pinned(entry, downloads(location)), plan


def _is_repo_id(name: str) -> bool:
    try:
        msgspec.convert(name, RepoId)
    except msgspec.ValidationError:
        return False
    return True
