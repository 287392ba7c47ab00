"""Deciding which kind each of a model's labels is reported as."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from pii_installer.errors import InstallError
from pii_installer.steps.plan import Plan
from pii_manifests import KINDS, documents
from pii_manifests.labels import IGNORED_BY_DEFAULT, suggest_kind
from pii_manifests.manifest import RuntimeManifest
from pii_manifests.values import Score
from pii_worker.model.adapters import load_adapter

LabelMapping = dict[str, str | None]
Change = tuple[str, str | None]


class Settings(msgspec.Struct, frozen=True):
    """What a model's config.json may say under `pii_worker`."""

    min_score: dict[str, Score] = {}
    kinds: tuple[str, ...] = ()


def decide(
    plan: Plan, fetch: Callable[[str], Path], changes: Sequence[Change]
) -> tuple[LabelMapping, dict[str, float]]:
    """The mapping and the default scores. Raises if the model's config does not suit its adapter."""
    variant = plan.variant
    config = documents.read_json(fetch(variant.config_path), documents.MAX_CONFIG_BYTES)
    calibration = documents.read_json(fetch(variant.calibration_path)) if variant.calibration_path else None
    labels = load_adapter(plan.family.adapter, variant.tag_scheme, config, calibration).tags.entities
    settings = documents.convert(config.get("pii_worker") or {}, Settings, "`pii_worker` in config.json")
    mapping = {label: label if label in settings.kinds else suggest_kind(label) for label in sorted(labels)}
    if plan.installed is not None:
        mapping = {label: plan.installed.label_mapping.get(label, kind) for label, kind in mapping.items()}
    return _changed(mapping, changes), settings.min_score


def with_labels(manifest: RuntimeManifest, plan: Plan, changes: Sequence[Change]) -> RuntimeManifest:
    labels, min_score = decide(plan, Path(manifest.model_dir).joinpath, changes)
    document = msgspec.to_builtins(manifest) | {"label_mapping": labels, "min_score": min_score}
    return documents.convert(document, RuntimeManifest, "the model's label mapping")


def _changed(mapping: LabelMapping, changes: Sequence[Change]) -> LabelMapping:
    result = dict(mapping)
    for name, kind in changes:
        matches = [name] if name in mapping else [label for label in mapping if label.lower() == name.lower()]
        if len(matches) != 1:
            raise InstallError(f"--map: the model has no label {name}; its labels are {', '.join(mapping)}")
        result[matches[0]] = kind
    return result


def describe(mapping: LabelMapping, changes: Sequence[Change]) -> Iterator[str]:
    """The mapping, and a warning for each way in which it may miss more than the user thinks."""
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
