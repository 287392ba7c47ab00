"""The variants of a model that has no `astrlink-model.json`, worked out from its file names and its config.

Ids and defaults are those of AstrLink's local import, so that both give a folder the same revision.
"""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from pii_installer.export.exporters import Exporter
from pii_installer.export.files import CALIBRATION, CONFIG, TOKENIZER
from pii_installer.sources.folder import is_graph
from pii_installer.sources.source import Source, read_object
from pii_installer.steps.plan import data_paths, overlap, whole_number
from pii_manifests import ModelError, families
from pii_manifests.descriptor import Quantization, Variant
from pii_manifests.families import Family
from pii_manifests.values import MAX_WINDOW, InputNames, TagScheme

_MAX_GRAPHS = 32
_BY_PATH: tuple[tuple[str, str, Quantization], ...] = (
    ("q4_?f16", "gpu_q4f16", "q4f16"),
    ("float16|fp16|f16", "gpu_f16", "f16"),
    ("q4", "cpu_q4", "q4"),
    ("int4", "cpu_int4", "int4"),
    ("^(?=.*edge).*(int8|quant)", "edge_int8", "int8"),
    ("int8|quant", "cpu_int8", "int8"),
    ("", "cpu_fp32", "fp32"),
)


def published_variants(source: Source) -> dict[Variant, Family]:
    """A variant for each graph in `source` that has a config and a tokenizer, with its family."""
    graphs = sorted(filter(is_graph, source.paths))
    if len(graphs) > _MAX_GRAPHS:
        raise ModelError("invalid_model", f"{source.name} holds over {_MAX_GRAPHS} graphs; name one of them")
    found: dict[Variant, Family] = {}
    configs: dict[PurePosixPath, dict[str, Any]] = {}
    seen: Counter[str] = Counter()
    for graph in graphs:
        if (home := _config_folder(source, graph)) is None:
            continue
        if home not in configs:
            configs[home] = read_object(source, str(home / CONFIG))
        name, quantization = next(row[1:] for row in _BY_PATH if re.search(row[0], graph.lower()))
        seen[name] += 1
        name += f"_{seen[name]}" if seen[name] > 1 else ""
        family = _family(source, home, configs[home])
        found[_variant(source, name, quantization, graph, home, family, configs[home])] = family
    return found


def exported_variant(source: Source, exporter: Exporter) -> tuple[Variant, Family]:
    """The variant that `exporter` would make of the checkpoint in `source`, and its family."""
    config, root = exporter.standard_config(read_object(source, CONFIG)), PurePosixPath()
    family = _family(source, root, config)
    variant = _variant(source, exporter.VARIANT_ID, "int8", exporter.GRAPH, root, family, config)
    if exporter.WINDOW_AND_OVERLAP is not None:
        window, stride = exporter.WINDOW_AND_OVERLAP
        variant = replace(variant, window=window, stride=stride)
    return variant, family


def nothing_to_install(source: Source) -> ModelError:
    """The error that says what `source` lacks."""
    paths = source.paths
    if any(is_graph(path) or path.endswith(".safetensors") for path in paths):
        lacking = [name for name in (CONFIG, TOKENIZER) if name not in paths] or ["model.safetensors"]
        fault = f"has no {' and no '.join(lacking)}; get the whole model and try again"
    elif any(path.endswith((".bin", ".pt", ".pth", ".ckpt", ".pkl")) for path in paths):
        fault = "has only pickled weights, which can run code when loaded; get ONNX or safetensors weights"
    else:
        fault = (
            "holds no .onnx graph and no model.safetensors; name a token classifier's folder or repository"
        )
    return ModelError("model_missing", f"{source.name} {fault}")


def _config_folder(source: Source, graph: str) -> PurePosixPath | None:
    """The folder with the graph's config and tokenizer: the root, else the nearest that has both."""
    for folder in (PurePosixPath(), *PurePosixPath(graph).parents):
        if all(str(folder / name) in source.paths for name in (CONFIG, TOKENIZER)):
            return folder
    return None


def _family(source: Source, home: PurePosixPath, config: dict[str, Any]) -> Family:
    listed = config.get("architectures")
    architectures = [str(name) for name in listed] if isinstance(listed, list) else []
    model_type = str(config.get("model_type"))
    family = families.of_model_type(model_type)
    # A fine-tune with tags of another scheme is decoded like any other classifier.
    if family is not None and ("O" not in _tags(config) or family.tag_scheme in (None, _tag_scheme(config))):
        return family
    if any("gliner" in name.lower() for name in (model_type, *architectures)):
        raise ModelError("unsupported_model", "GLiNER models are not supported; use a token classifier")
    if any(str(home / name) in source.paths for name in ("secret_rules.yaml", "secret_calibration.json")):
        families.SENSITIVE_GUARD.require_supported()
    # Some exports leave the architecture out; the labels then show what the model is.
    if any(name.endswith("ForTokenClassification") for name in architectures) or (
        not architectures and "O" in _tags(config)
    ):
        return families.TOKEN_CLASSIFIER
    raise ModelError(
        "unsupported_model",
        f"{source.name} is not a token classifier: no architecture in {home / CONFIG} ends in "
        "ForTokenClassification; choose a named-entity or PII model",
    )


def _variant(
    source: Source,
    variant_id: str,
    quantization: Quantization,
    graph: str,
    home: PurePosixPath,
    family: Family,
    config: dict[str, Any],
) -> Variant:
    window = _window(family, quantization, config)
    has_types = family.takes_token_types and whole_number(config, "type_vocab_size", 0) > 1
    return Variant(
        id=variant_id,
        name=variant_id.upper().replace("_", " "),
        quantization=quantization,
        recommended=quantization == "int8",
        model_path=graph,
        external_data_paths=data_paths(graph, source.paths),
        tokenizer_path=str(home / TOKENIZER),
        config_path=str(home / CONFIG),
        calibration_path=str(home / CALIBRATION) if family.has_calibration else None,
        tag_scheme=family.tag_scheme or _tag_scheme(config),
        window=window,
        stride=overlap(window),
        max_request_tokens=MAX_WINDOW,
        input_names=InputNames(token_type_ids="token_type_ids" if has_types else None),
        output_name="logits",
    )


def _tag_scheme(config: dict[str, Any]) -> TagScheme:
    return "bioes" if any(tag[:1] in ("E", "S") for tag in _tags(config)) else "bio"


def _window(family: Family, quantization: Quantization, config: dict[str, Any]) -> int:
    positions = whole_number(config, "max_position_embeddings", 0) or MAX_WINDOW
    if re.search("roberta|camembert|mpnet|longformer", str(config.get("model_type"))):
        # These count positions from the padding id onwards.
        positions -= whole_number(config, "pad_token_id", 1) + 1
    return max(1, min(positions, family.default_window(quantization)))


def _tags(config: dict[str, Any]) -> list[str]:
    labels = config.get("id2label")
    return [str(label) for label in labels.values()] if isinstance(labels, dict) else []
