"""The plan of an install: which of a source's files make up the model, and how it is run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from pii_installer.export.exporters import Exporter
from pii_installer.onnx import interface
from pii_installer.sources.source import Source, read_object
from pii_manifests import catalog
from pii_manifests.descriptor import Variant
from pii_manifests.families import Family
from pii_manifests.manifest import Execution, InstalledManifest


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The `variant` to install, its `family`, and where that knowledge came from."""

    family: Family
    variant: Variant
    siblings: tuple[Variant, ...] = ()
    """The source's other variants."""
    needs_graph: bool = False
    """Whether the variant's tensor names are still to be read from its graph."""
    exporter: Exporter | None = None
    """What makes the variant's graph, if the source has none for it."""
    export_from: tuple[str, ...] = ()
    """The files that the exporter reads."""
    installed: InstalledManifest | None = None
    """The source's own manifest, if it is an installed model."""
    pinned: catalog.Entry | None = None
    execution: Execution | UnsetType = UNSET


def complete_from_graph(plan: Plan, file: Path, source: Source) -> tuple[Plan, dict[str, int]]:
    """`plan` with the real inputs and output of the graph in `file`, and that graph's external data.

    The config in `source` is read if the graph has a fixed length.
    """
    found = interface.read_interface(file, plan.variant.model_path)
    if not plan.needs_graph:
        return plan, found.external_data
    changes: dict[str, Any] = {
        "input_names": interface.input_names(found),
        "output_name": interface.output_name(found),
        "external_data_paths": data_paths(
            found.path, {*found.external_data, *(plan.variant.external_data_paths or ())}
        ),
    }
    if (length := found.fixed_length) is not None:
        changes |= {"window": length, "stride": overlap(length)}
        pad = whole_number(read_object(source, plan.variant.config_path), "pad_token_id", 0)
        execution = Execution(provider="cpu", static_sequence_length=length, pad_token_id=pad)
        plan = replace(plan, execution=execution)
    variant = msgspec.structs.replace(plan.variant, **changes)
    return replace(plan, variant=variant, needs_graph=False), found.external_data


def data_paths(graph: str, paths: Iterable[str]) -> tuple[str, ...]:
    """Those of `paths` that AstrLink's form allows as the external data of the file `graph`."""
    name = re.compile(re.escape(graph) + r"(\.data|_data|_data_[0-9]+)")
    return tuple(sorted(filter(name.fullmatch, paths)))


def overlap(window: int) -> int:
    """The usual overlap between windows of `window` tokens."""
    return min(128, window // 4)


def whole_number(config: dict[str, Any], key: str, default: int) -> int:
    """The value of `key` in `config`, or `default` if that is not a whole number."""
    value = config.get(key)
    return value if isinstance(value, int) and value >= 0 else default
