"""Writing the manifests: the installation's own, the store's copy, and the one that the user asked for."""

import glob
import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pii_installer.errors import InstallError
from pii_installer.store.locations import RECORD, Location, Store, read_record
from pii_manifests import EXTRA_KINDS, KINDS, ModelError, documents
from pii_manifests.files import write_atomically
from pii_manifests.manifest import InstalledManifest, RuntimeManifest
from pii_manifests.values import MANIFEST_NAME
from pii_worker.model.adapters.hf import DECODER_CONTRACT


def check_output(path: Path, location: Location) -> None:
    """Raise unless an install in `location` may write its runtime manifest to `path`."""
    if path.resolve().is_relative_to(Store.default().root.resolve() / "installations"):
        raise InstallError(f"{path} is inside an installation; name another file with -o")
    if not os.path.lexists(path):
        return
    document = {}
    if path.is_file():
        with suppress(ModelError):
            document = documents.read_json(path)
    if not {"model_dir", "installation_id"} <= document.keys():
        raise InstallError(f"{path} exists and is not a runtime manifest; name another file with -o")
    if document["model_dir"] == "." and path.resolve() != (location.root / RECORD).resolve():
        raise InstallError(f"{path} belongs to the model in its folder; name another file with -o")


def write_own(folder: Path, manifest: RuntimeManifest, location: Location) -> None:
    """Write `manifest` into the model's `folder` in `location`: as its record, and for AstrLink.

    AstrLink's form is left out if it cannot hold the label mapping.
    """
    if installed := astrlink_form(folder, manifest):
        write_if_changed(folder / MANIFEST_NAME, documents.encode(installed), location.file_mode)
    else:
        (folder / MANIFEST_NAME).unlink(missing_ok=True)
    write_if_changed(folder / RECORD, documents.encode(replace(manifest, model_dir=".")), location.file_mode)


def write_all(manifest: RuntimeManifest, location: Location, output: Path | None) -> None:
    """Write `manifest` wherever `location` keeps it, and to the file `output` if there is one."""
    folder = Path(manifest.model_dir)
    if isinstance(location, Store):
        _keep_in_store(folder, manifest, location)
    else:
        write_own(folder, manifest, location)
    if output is not None and output.resolve() != (folder / RECORD).resolve():
        check_output(output, location)
        output.parent.mkdir(parents=True, exist_ok=True)
        write_if_changed(output.resolve(), documents.encode(manifest), 0o666)


def _keep_in_store(folder: Path, manifest: RuntimeManifest, store: Store) -> None:
    """Other apps may rely on the installation's own manifests, so those keep the mapping they have."""
    record = read_record(folder) or manifest
    if manifest.tuning is not None:
        record = replace(record, tuning=manifest.tuning, batching=manifest.batching)
    if not astrlink_form(folder, record) and astrlink_form(folder, manifest):
        record = replace(record, label_mapping=manifest.label_mapping)
    write_own(folder, record, store)
    key = hashlib.sha256(msgspec.json.encode(manifest.label_mapping, order="sorted")).hexdigest()[:12]
    store.manifests.mkdir(store.folder_mode, exist_ok=True)
    write_if_changed(
        store.manifests / f"{folder.name}-{key}.json", documents.encode(manifest), store.file_mode
    )


def astrlink_form(folder: Path, manifest: RuntimeManifest) -> InstalledManifest | None:
    """`manifest`, of the model in `folder`, in AstrLink's form. None if that cannot hold its mapping.

    The form has no policy, so a kind that is off unless a policy asks for it is ignored there.
    """
    config = documents.read_json(folder / manifest.config_path, documents.MAX_CONFIG_BYTES)
    own = (config.get("pii_worker") or {}).get("kinds")
    off = set() if own is None else set(EXTRA_KINDS) - set(own)
    mapping = {
        label: None if label == kind and label in off else kind
        for label, kind in manifest.label_mapping.items()
    }
    if config.get(DECODER_CONTRACT):
        fits = all(label == kind for label, kind in mapping.items())
    else:
        fits = all(kind is None or kind in KINDS for kind in mapping.values())
    return documents.to_installed(replace(manifest, label_mapping=mapping)) if fits else None


def write_if_changed(path: Path, data: bytes, mode: int) -> None:
    """Replace `path` by a file with `data` and the permissions `mode`, unless it holds that already."""
    # A run that was killed while writing left its temporary file.
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
        leftover.unlink(missing_ok=True)
    if not path.is_file() or path.read_bytes() != data:
        write_atomically(path, data, mode)
