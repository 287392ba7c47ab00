"""Reading and writing descriptors and manifests."""

import os
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from pii_manifests.descriptor import Descriptor
from pii_manifests.errors import ModelError, why
from pii_manifests.manifest import InstalledManifest, Provider, RuntimeManifest
from pii_manifests.validation import validated
from pii_manifests.values import MANIFEST_NAME

RUNTIME_MANIFEST_NAME = "run.json"
MAX_MANIFEST_BYTES = 256 * 1024
MAX_CONFIG_BYTES = 2 * 1024 * 1024

T = TypeVar("T")


def read_json(path: Path, max_bytes: int = MAX_MANIFEST_BYTES) -> dict[str, Any]:
    """The JSON object in the model's file `path`, which may hold at most `max_bytes`."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        raise ModelError(
            "model_missing", f"cannot read {path} ({why(error)}); check the path, or run pii-install"
        ) from None
    if len(data) > max_bytes:
        raise ModelError("invalid_manifest", f"{path} is over {max_bytes // 1024} KiB; check the path")
    return parse_json(data, str(path))


def parse_json(data: bytes, name: str) -> dict[str, Any]:
    """The JSON object in `data`. `name` is its file, for messages."""
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
    except (msgspec.MsgspecError, ValueError, RecursionError):
        message = f"{name} is not a JSON object in UTF-8; get the file again"
    raise ModelError("invalid_manifest", message)


def convert(document: dict[str, Any], expected: type[T], name: str) -> T:
    """`document` as the type `expected`, or else `ModelError`. `name` is its file, for messages."""
    return validated(
        document, expected, lambda fault: ModelError("invalid_manifest", f"{name} is not valid: {fault}")
    )


def parse(document: dict[str, Any], name: str) -> Descriptor | InstalledManifest | RuntimeManifest:
    """`document` in whichever of the three forms it has. `name` is its file, for messages."""
    if "variants" in document:
        return convert(document, Descriptor, name)
    execution, providers = document.get("execution"), get_args(Provider)
    if isinstance(execution, dict) and execution.get("provider", "cpu") not in providers:
        fault = f"`execution.provider`: expected one of {', '.join(providers)}"
        raise ModelError(
            "invalid_manifest", f"{name} is not valid: {fault}", "unsupported_execution_provider"
        )
    if "model_dir" not in document:
        return convert(document, InstalledManifest, name)
    version = document.get("runtime_format")
    if isinstance(version, int) and version > 1:
        raise ModelError("invalid_manifest", f"{name} comes from a later release; upgrade pii-worker")
    return convert(document, RuntimeManifest, name)


def read(path: Path) -> Descriptor | InstalledManifest | RuntimeManifest:
    """The descriptor or manifest in the file `path`."""
    return parse(read_json(path), str(path))


def load_runtime(path: str | os.PathLike[str]) -> RuntimeManifest:
    """The manifest at `path`, or in that folder, with an absolute `model_dir`."""
    file = Path(path)
    if file.is_dir():
        file /= RUNTIME_MANIFEST_NAME if (file / RUNTIME_MANIFEST_NAME).exists() else MANIFEST_NAME
    manifest = read(file)
    if isinstance(manifest, Descriptor):
        raise ModelError(
            "invalid_manifest",
            f"{file} describes a model that is not installed; run pii-install on its folder",
        )
    folder = file.absolute().parent
    if isinstance(manifest, RuntimeManifest):
        return msgspec.structs.replace(manifest, model_dir=str(folder / manifest.model_dir))
    return to_runtime(manifest, str(folder))


def to_runtime(installed: InstalledManifest, model_dir: str) -> RuntimeManifest:
    """The runtime manifest for an `installed` one whose files are in `model_dir`."""
    return RuntimeManifest(**_installed_fields(installed), model_dir=model_dir)


def to_installed(manifest: InstalledManifest) -> InstalledManifest:
    """The part of `manifest` that AstrLink's form holds."""
    return InstalledManifest(**_installed_fields(manifest))


def _installed_fields(manifest: InstalledManifest) -> dict[str, Any]:
    return {name: getattr(manifest, name) for name in InstalledManifest.__struct_fields__}


def encode(document: Descriptor | InstalledManifest) -> bytes:
    """`document` as JSON: an installed manifest as AstrLink writes it, the other forms indented."""
    if isinstance(document, InstalledManifest):
        document = msgspec.structs.replace(
            document, label_mapping=dict(sorted(document.label_mapping.items()))
        )
    compact = msgspec.json.encode(document)
    return compact if type(document) is InstalledManifest else msgspec.json.format(compact) + b"\n"
