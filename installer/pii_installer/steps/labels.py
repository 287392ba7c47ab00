"""Deciding which kind each of a model's labels is reported as."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from pii_installer.errors import InstallError
from pii_installer.sources.source import Source
from pii_installer.steps.plan import Plan
from pii_manifests import EXTRA_KINDS, KINDS, documents, families, is_kind_name
from pii_manifests.families import Family
from pii_manifests.labels import IGNORED_BY_DEFAULT, suggest_kind
from pii_manifests.manifest import RuntimeManifest
from pii_manifests.values import RuntimeFields, Score
from pii_worker.model.adapters import load_adapter

LabelMapping = dict[str, str | None]
Change = tuple[str, str | None]


class Settings(msgspec.Struct, frozen=True):
    """What a model's config.json may say under `pii_worker`."""

    min_score: dict[str, Score] = {}
    kinds: tuple[str, ...] | None = None
    """The labels that a user taught it. None for a model that this project did not train."""


def check(source: Source, plan: Plan, changes: Sequence[Change]) -> None:
    """Raise if the config in `source` does not suit `plan`, or if `changes` name labels that it lacks."""
    _decide(plan.family, plan.variant, source.fetch, plan, changes)


def with_labels(manifest: RuntimeManifest, plan: Plan, changes: Sequence[Change]) -> RuntimeManifest:
    """`manifest` with its default scores and its label mapping: that of `plan`, with `changes` applied."""
    family, folder = families.named(manifest.adapter), Path(manifest.model_dir)
    mapping, min_score = _decide(family, manifest, folder.joinpath, plan, changes)
    document = msgspec.to_builtins(manifest) | {"label_mapping": mapping, "min_score": min_score}
    return documents.convert(document, RuntimeManifest, "the model's label mapping")


def _decide(
    family: Family, fields: RuntimeFields, fetch: Callable[[str], Path], plan: Plan, changes: Sequence[Change]
) -> tuple[LabelMapping, dict[str, float]]:
    config = documents.read_json(fetch(fields.config_path), documents.MAX_CONFIG_BYTES)
    if plan.exporter is not None:
        config = plan.exporter.standard_config(config)
    calibration = documents.read_json(fetch(fields.calibration_path)) if fields.calibration_path else None
    labels = load_adapter(family.adapter, fields.tag_scheme, config, calibration).tags.entities
    settings = documents.convert(config.get("pii_worker") or {}, Settings, "`pii_worker` in config.json")
    mapping = {label: _default_kind(label, settings, family) for label in sorted(labels)}
    if plan.installed is not None:
        mapping = {label: plan.installed.label_mapping.get(label, kind) for label, kind in mapping.items()}
    return _changed(mapping, changes), settings.min_score


def _default_kind(label: str, settings: Settings, family: Family) -> str | None:
    # The worker keeps the extra kinds off, unless they are listed.
    if settings.kinds is not None and label in (*settings.kinds, *EXTRA_KINDS):
        return label
    own_kind = re.sub(r"[-_.]+", "_", label.lower())
    return suggest_kind(label) or (
        own_kind if family.reports_every_label and is_kind_name(own_kind) else None
    )


def _changed(mapping: LabelMapping, changes: Sequence[Change]) -> LabelMapping:
    result = dict(mapping)
    for name, kind in changes:
        matches = [name] if name in mapping else [label for label in mapping if label.lower() == name.lower()]
        if len(matches) != 1:
            raise InstallError(f"--map: the model has no label {name}; its labels are {', '.join(mapping)}")
        result[matches[0]] = kind
    return result


def describe(mapping: LabelMapping, changes: Sequence[Change]) -> Iterator[str]:
    """Lines that show `mapping`, and a warning for each way in which it may miss more than is expected.

    Labels that the user named in `changes` get no warning.
    """
    yield "Labels:"
    width = max(map(len, mapping), default=0)
    yield from (f"  {label:<{width}} -> {kind or 'ignore'}" for label, kind in mapping.items())
    chosen = {name.lower() for name, _ in changes}
    for label, kind in mapping.items():
        known = label.lower() in chosen | IGNORED_BY_DEFAULT or suggest_kind(label)
        if kind is None and not known:
            yield f"warning: the unknown label {label} is ignored; to report it, add --map {label}=KIND"
    for kind in dict.fromkeys(kind for _, kind in changes):
        if kind is not None and kind not in KINDS:
            yield f"warning: {kind} is a kind of your own; the standard ones are {', '.join(KINDS)}"
    if not any(mapping.values()):
        yield "warning: every label is ignored, so this model will find nothing"
