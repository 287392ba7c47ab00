"""From what the user named to a source and a layout: a folder, a catalog name or a repository."""

from pathlib import Path

import msgspec

from pii_installer import hub, layout
from pii_installer.errors import InstallError
from pii_installer.folder import Folder, open_folder
from pii_installer.gather import pinned
from pii_installer.layout import Layout
from pii_installer.places import Destination, Place, downloads, read_record
from pii_installer.source import Source
from pii_manifests import catalog
from pii_manifests.values import RepoId


def local_folder(name: str, place: Place) -> Folder | None:
    """The folder that `name` means, or None if it means a download."""
    path, names = Path(name).expanduser(), sorted({entry.name for entry in catalog.entries()})
    is_destination = isinstance(place, Destination) and path.resolve() == place.root.resolve()
    if name and path.exists() and not (is_destination and (name in names or _is_repo_id(name))):
        if is_destination and read_record(path) is None:
            raise InstallError(f"--dest {place.root} is the source itself; name another folder")
        return open_folder(path, skip=place.root)
    if name in names or (_is_repo_id(name) and not name.lower().endswith(".onnx")):
        return None
    raise InstallError(
        f"{name!r} is not a folder, a catalog name ({', '.join(names)}) "
        "or a Hugging Face repository (OWNER/NAME); check the spelling"
    )


def remote(name: str, variant_id: str | None, revision: str | None, place: Place) -> tuple[Source, Layout]:
    if entries := {entry.variant: entry for entry in catalog.entries() if entry.name == name}:
        entry = entries[layout.choose(name, list(entries), variant_id)]
        if revision in (None, entry.revision):
            return hub.open_pinned(entry, downloads(place)), layout.of_entry(entry)
        name, variant_id = entry.repo_id, entry.variant.id
    repository = hub.open_repository(name, revision, downloads(place))
    if same := pinned(repository.origin, variant_id):
        return hub.open_pinned(same, downloads(place)), layout.of_entry(same)
    return repository, layout.find(repository, variant_id)


def _is_repo_id(name: str) -> bool:
    try:
        msgspec.convert(name, RepoId)
    except msgspec.ValidationError:
        return False
    return True
