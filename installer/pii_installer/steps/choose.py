"""Choosing which of a source's variants to install."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import UNSET

from pii_installer.errors import InstallError
from pii_installer.export.exporters import exporter_for
from pii_installer.export.files import CONFIG
from pii_installer.sources.source import Source, read_object
from pii_installer.steps.plan import Plan
from pii_installer.steps.variants import exported_variant, nothing_to_install, published_variants
from pii_manifests import ModelError, documents, families
from pii_manifests.descriptor import Descriptor, Variant
from pii_manifests.manifest import InstalledManifest
from pii_manifests.values import MANIFEST_NAME, role_paths

_NOT_FOR_CPU = ("gpu", "cuda", "tensorrt", "directml", "float16", "f16", "fp16")
_PREFERENCE = ("int8", "int4", "q4", "fp32", "q4f16", "f16")


def make_plan(source: Source, variant_id: str | None) -> Plan:
    """The plan for the variant `variant_id` of `source`, or for its best one.

    Its descriptor or manifest says what the variants are. If it has neither, its files do.
    """
    document = _document(source)
    if document is None:
        return _from_files(source, variant_id)
    family = families.named(document.adapter)
    family.require_supported()
    if isinstance(document, InstalledManifest):
        return _of_installed(source, document, variant_id)
    chosen = choose_variant(source.name, document.variants, variant_id, source.paths)
    others = tuple(variant for variant in document.variants if variant is not chosen)
    return Plan(family=family, variant=chosen, siblings=others)


def choose_variant(
    name: str, variants: Sequence[Variant], variant_id: str | None, present: Collection[str] | None = None
) -> Variant:
    """The one of `variants` with `variant_id`, or else the best whose files are all `present`.

    `name` is the model's, for messages.
    """
    usable = [variant for variant in variants if runs_on_cpu(variant)]
    if not usable:
        raise ModelError(
            "unsupported_model", f"{name} has only GPU or 16-bit graphs; get an INT8, 4-bit or FP32 export"
        )
    choices = ", ".join(variant.id for variant in usable)
    if variant_id is None:
        return min(
            usable,
            key=lambda v: (
                present is not None and any(path not in present for path in role_paths(v)),
                not v.recommended,
                _PREFERENCE.index(v.quantization),
            ),
        )
    for variant in usable:
        if variant.id == variant_id:
            return variant
    if any(variant.id == variant_id for variant in variants):
        raise ModelError("unsupported_model", f"{variant_id} is not made for a CPU; use --variant {choices}")
    raise InstallError(f"{name} has no variant {variant_id!r}; its variants are {choices}")


def runs_on_cpu(variant: Variant) -> bool:
    """Whether `variant` is meant for a CPU, by its id, precision and path."""
    marked = any(marker in variant.model_path.lower() for marker in _NOT_FOR_CPU)
    return not (marked or "f16" in variant.quantization or "gpu" in variant.id)


def _document(source: Source) -> Descriptor | InstalledManifest | None:
    if MANIFEST_NAME in source.paths:
        return documents.read(source.fetch(MANIFEST_NAME))
    # An installed model with kinds of its own has only a runtime manifest.
    if documents.RUNTIME_MANIFEST_NAME in source.paths:
        file = source.fetch(documents.RUNTIME_MANIFEST_NAME)
        try:
            is_record = documents.read_json(file).get("model_dir") == "."
        except ModelError:
            return None
        return documents.read(file) if is_record else None
    return None


def _of_installed(source: Source, manifest: InstalledManifest, variant_id: str | None) -> Plan:
    fields = msgspec.to_builtins(manifest)
    shared = {name: fields[name] for name in Variant.__struct_fields__ if name in fields}
    named = {"id": manifest.variant_id, "name": manifest.variant_id, "quantization": "fp32"}
    variant = documents.convert(shared | named, Variant, MANIFEST_NAME)
    if manifest.execution is not UNSET and manifest.execution.provider != "cpu":
        raise ModelError(
            "unsupported_model",
            f"{source.name} was installed for {manifest.execution.provider}; install a CPU variant instead",
        )
    return Plan(
        family=families.named(manifest.adapter),
        variant=choose_variant(source.name, [variant], variant_id),
        installed=manifest,
        execution=manifest.execution,
    )


def _from_files(source: Source, variant_id: str | None) -> Plan:
    """A graph that the model's makers published comes before an export, unless that is asked for."""
    published = published_variants(source)
    published_ids = {variant.id for variant in published}
    has_own = variant_id in published_ids or (variant_id is None and any(map(runs_on_cpu, published)))
    export = None if has_own else _export_plan(source)
    if not published and export is None:
        raise nothing_to_install(source)
    offered = list(published)
    if export is not None and export.variant.id not in published_ids:
        offered.append(export.variant)
    chosen = choose_variant(source.name, offered, variant_id)
    if export is not None and chosen is export.variant:
        return export
    others = tuple(variant for variant in published if variant is not chosen)
    return Plan(family=published[chosen], variant=chosen, siblings=others, needs_graph=True)


def _export_plan(source: Source) -> Plan | None:
    if CONFIG not in source.paths:
        return None
    exporter = exporter_for(read_object(source, CONFIG))
    inputs = exporter.input_files(source)
    if not inputs:
        return None
    variant, family = exported_variant(source, exporter)
    return Plan(family=family, variant=variant, needs_graph=True, exporter=exporter, export_from=inputs)
