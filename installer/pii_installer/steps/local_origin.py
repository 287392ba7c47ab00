"""The repository id and revision of a model from a folder, derived from its files as AstrLink does."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec

from pii_installer.sources.source import Origin
from pii_manifests.descriptor import Variant
from pii_manifests.families import PII_TRACER, Family
from pii_manifests.manifest import FileEntry

_MIB = 1024 * 1024
# AstrLink's JSON encoder escapes these, and the hash is over its bytes.
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def local_origin(family: Family, assets: Mapping[Variant, Sequence[FileEntry]]) -> Origin:
    """The origin of a model of this `family`. `assets` has the files of every variant in its folder."""
    variants = [_describe(family, v, assets[v]) for v in sorted(assets, key=lambda variant: variant.id)]
    document = msgspec.json.encode({"version": 1, "adapter": family.adapter, "variants": variants})
    revision = hashlib.sha256(document.decode().translate(_ESCAPES).encode()).hexdigest()[:40]
    return Origin(f"local/model-{revision[:12]}", revision)


def _describe(family: Family, variant: Variant, assets: Sequence[FileEntry]) -> dict[str, object]:
    fields = msgspec.structs.asdict(variant)
    del fields["recommended"]
    least = 2048 * _MIB if (family, variant.quantization) == (PII_TRACER, "int4") else 256 * _MIB
    size = sum(asset.size for asset in assets if asset.path != variant.calibration_path)
    return fields | {
        "name": variant.id.upper().replace("_", " "),
        "estimated_ram_bytes": max(least, size * (3 if variant.quantization == "fp32" else 2)),
        "external_data_paths": variant.external_data_paths or None,
        "assets": sorted(assets, key=lambda asset: asset.path),
    }
