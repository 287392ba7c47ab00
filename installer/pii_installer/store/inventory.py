"""What is in the store and the catalog: listing, verifying and removing."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from pii_installer.errors import InstallError
from pii_installer.progress import Report
from pii_installer.store.locations import RECORD, Store, occupy, read_record
from pii_installer.store.manifests import astrlink_form
from pii_manifests import ModelError, catalog, documents
from pii_manifests.files import verify_files
from pii_manifests.manifest import RuntimeManifest, installation_id
from pii_manifests.values import MANIFEST_NAME


class Installation(msgspec.Struct, frozen=True, kw_only=True):
    """All but the id and the folder is null if the installation's record is damaged."""

    installation_id: str
    name: str | None = None
    identity: str | None = None
    variant: str | None = None
    bytes: int | None = None
    tuning: str | None = None
    model_dir: str


class Offer(msgspec.Struct, frozen=True, kw_only=True):
    """One variant in the catalog, as `--catalog` shows it."""

    name: str
    variant: str
    default: bool
    title: str
    license: str
    repo_id: str
    revision: str
    bytes: int
    estimated_ram_bytes: int
    min_runtime: str
    installed: bool


class Verdict(msgspec.Struct, frozen=True):
    """What verifying the installation `name` found: a `problem`, or None."""

    name: str
    problem: str | None


def installations(store: Store) -> list[Installation]:
    """What `store` holds."""
    return [_describe(folder) for folder in store.installations()]


def offers(store: Store) -> list[Offer]:
    """Each variant in the catalog, and whether `store` has it."""
    return [
        Offer(
            name=entry.name,
            variant=entry.variant.id,
            default=entry.variant.recommended,
            title=entry.title,
            license=entry.license,
            repo_id=entry.repo_id,
            revision=entry.revision,
            bytes=sum(file.size for file in entry.files),
            estimated_ram_bytes=entry.variant.estimated_ram_bytes,
            min_runtime=entry.min_runtime,
            installed=store.folder(installation_id(entry.repo_id, entry.revision, entry.variant.id)).is_dir(),
        )
        for entry in catalog.entries()
    ]


def verify(store: Store, name: str | None) -> list[Verdict]:
    """Hash again the installations in `store` that `name` matches, or all of them.

    `name` may also be the path of a manifest or of a --dest folder.
    """
    found = installations(store) if name is None else _matching(store, name)
    if name is not None and not found:
        if not (name and Path(name).exists()):
            raise _unknown(name)
        return [Verdict(name, _problem(Path(name)))]
    return [Verdict(each.installation_id, _problem(Path(each.model_dir, RECORD))) for each in found]


def remove(store: Store, name: str, report: Report) -> Installation:
    """Delete the one installation in `store` that `name` matches. `report` is told of a wait for the lock."""
    _only(_matching(store, name), name)  # Before the lock, so that a mistake does not create a store.
    with occupy(store, report):
        installation = _only(_matching(store, name), name)
        store.remove(Path(installation.model_dir))
    return installation


def _describe(folder: Path) -> Installation:
    if (record := read_record(folder)) is None:
        return Installation(installation_id=folder.name, model_dir=str(folder))
    entry = catalog.find(record.repo_id, record.revision, record.variant_id)
    return Installation(
        installation_id=folder.name,
        name=entry.name if entry else record.repo_id,
        identity=record.identity,
        variant=record.variant_id,
        bytes=sum(file.size for file in (*record.files, *(record.tuning.files if record.tuning else ()))),
        tuning=record.tuning.level if record.tuning else None,
        model_dir=str(folder),
    )


def _matching(store: Store, name: str) -> list[Installation]:
    return [
        each
        for each in installations(store)
        if name in (each.installation_id, each.name, each.identity)
        or (each.identity or "").startswith(f"{name}@")
    ]


def _only(found: Sequence[Installation], name: str) -> Installation:
    if not found:
        raise _unknown(name)
    if len(found) > 1:
        ids = ", ".join(f"{each.installation_id} ({each.variant})" for each in found)
        raise InstallError(f"{name} matches several installations; name one of {ids}")
    return found[0]


def _unknown(name: str) -> InstallError:
    return InstallError(f"nothing is installed as {name!r}; `pii-install --list` shows the names and ids")


def _problem(path: Path) -> str | None:
    try:
        manifest = documents.load_runtime(path)
        folder = Path(manifest.model_dir)
        verify_files(folder, (*manifest.files, *(manifest.tuning.files if manifest.tuning else ())))
        _check_astrlink_form(folder, manifest)
    except ModelError as error:
        return str(error)
    return None


def _check_astrlink_form(folder: Path, manifest: RuntimeManifest) -> None:
    file = folder / MANIFEST_NAME
    expected = astrlink_form(folder, read_record(folder) or manifest)
    if file.exists() and documents.read(file) != expected:
        raise ModelError("invalid_manifest", f"{file} has been changed; install the model again")
