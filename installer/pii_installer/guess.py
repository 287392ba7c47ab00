"""Working out a model that has no `astrlink-model.json`, from its file names and its config.

Ids and defaults are those of AstrLink's local import, so that both give a folder the same revision.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from pii_installer.folder import is_graph
from pii_installer.source import Source, read_object
from pii_manifests import ModelError
from pii_manifests.descriptor import Quantization, Variant
from pii_manifests.values import MAX_WINDOW, AdapterName, InputNames, TagScheme
from pii_worker.model.adapters import openai
from pii_worker.model.tags import bioes_labels

EXPORTED_ID = "cpu_int8"
_EXPORTED_GRAPH = "model_int8.onnx"
_CONFIG, _TOKENIZER, _CALIBRATION = "config.json", "tokenizer.json", "viterbi_calibration.json"
_SHARD_INDEX = "model.safetensors.index.json"
_VOCABULARIES = (
    _TOKENIZER,
    "vocab.txt",
    "vocab.json",
    "sentencepiece.bpe.model",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
)
_TOKENIZER_SETTINGS = ("merges.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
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


def variants(source: Source) -> dict[Variant, AdapterName]:
    """A variant for each graph that has a config and a tokenizer."""
    graphs = sorted(filter(is_graph, source.paths))
    if len(graphs) > _MAX_GRAPHS:
        raise ModelError("invalid_model", f"{source.name} holds over {_MAX_GRAPHS} graphs; name one of them")
    found: dict[Variant, AdapterName] = {}
    configs: dict[PurePosixPath, dict[str, Any]] = {}
    seen: Counter[str] = Counter()
    for graph in graphs:
        if (home := _home(source, graph)) is None:
            continue
        if home not in configs:
            configs[home] = read_object(source, str(home / _CONFIG))
        name, quantization = next(row[1:] for row in _BY_PATH if re.search(row[0], graph.lower()))
        seen[name] += 1
        name += f"_{seen[name]}" if seen[name] > 1 else ""
        adapter = _adapter(source, home, configs[home])
        found[_variant(source, name, quantization, graph, home, adapter, configs[home])] = adapter
    return found


def export_inputs(source: Source) -> tuple[str, ...]:
    """The files that an export reads, or none. They are all data: no code and no pickle is among them."""
    if _CONFIG not in source.paths or not any(name in source.paths for name in _VOCABULARIES):
        return ()
    if "model.safetensors" in source.paths:
        weights = ["model.safetensors"]
    elif _SHARD_INDEX in source.paths:
        weights = [_SHARD_INDEX, *_shards(source)]
    else:
        return ()
    return (_CONFIG, *weights, *(n for n in (*_VOCABULARIES, *_TOKENIZER_SETTINGS) if n in source.paths))


def exported_variant(source: Source) -> Variant:
    config, root = read_object(source, _CONFIG), PurePosixPath()
    adapter = _adapter(source, root, config)
    if adapter != "hf_token_classification":
        name = "pii-tracer" if adapter == "pplx_bioes_viterbi" else "privacy-filter"
        raise ModelError(
            "unsupported_model", f"this architecture cannot be exported here; run `pii-install {name}`"
        )
    return _variant(source, EXPORTED_ID, "int8", _EXPORTED_GRAPH, root, adapter, config)


def nothing_to_install(source: Source) -> ModelError:
    paths = source.paths
    if any(is_graph(path) or path.endswith(".safetensors") for path in paths):
        lacking = [name for name in (_CONFIG, _TOKENIZER) if name not in paths] or ["model.safetensors"]
        fault = f"has no {' and no '.join(lacking)}; get the whole model and try again"
    elif any(path.endswith((".bin", ".pt", ".pth", ".ckpt", ".pkl")) for path in paths):
        fault = "has only pickled weights, which can run code when loaded; get ONNX or safetensors weights"
    else:
        fault = (
            "holds no .onnx graph and no model.safetensors; name a token classifier's folder or repository"
        )
    return ModelError("model_missing", f"{source.name} {fault}")


def sensitive_guard() -> ModelError:
    return ModelError(
        "unsupported_model",
        "the astrlink_sensitive_guard adapter is not supported; run `pii-install astrlink-guard`",
    )


def data_paths(graph: str, paths: Iterable[str]) -> tuple[str, ...]:
    """Those of `paths` that AstrLink's form allows as the graph's external data."""
    name = re.compile(re.escape(graph) + r"(\.data|_data|_data_[0-9]+)")
    return tuple(sorted(filter(name.fullmatch, paths)))


def _home(source: Source, graph: str) -> PurePosixPath | None:
    """The folder with the graph's config and tokenizer: the root, else the nearest that has both."""
    for folder in (PurePosixPath(), *PurePosixPath(graph).parents):
        if all(str(folder / name) in source.paths for name in (_CONFIG, _TOKENIZER)):
            return folder
    return None


def _adapter(source: Source, home: PurePosixPath, config: dict[str, Any]) -> AdapterName:
    listed = config.get("architectures")
    architectures = [str(name) for name in listed] if isinstance(listed, list) else []
    model_type = str(config.get("model_type"))
    if model_type == "pii_masking":
        return "pplx_bioes_viterbi"
    if any("gliner" in name.lower() for name in (model_type, *architectures)):
        raise ModelError("unsupported_model", "GLiNER models are not supported; use a token classifier")
    if any(str(home / name) in source.paths for name in ("secret_rules.yaml", "secret_calibration.json")):
        raise sensitive_guard()
    if str(home / _CALIBRATION) in source.paths and set(_tags(config)) == set(bioes_labels(openai.ENTITIES)):
        return "openai_bioes_viterbi"
    if any(name.endswith("ForTokenClassification") for name in architectures):
        return "hf_token_classification"
    # Some exports leave the architecture out; the labels then show what the model is.
    if not architectures and "O" in _tags(config):
        return "hf_token_classification"
    raise ModelError(
        "unsupported_model",
        f"{source.name} is not a token classifier: no architecture in {home / _CONFIG} ends in "
        "ForTokenClassification; choose a named-entity or PII model",
    )


def _variant(
    source: Source,
    variant_id: str,
    quantization: Quantization,
    graph: str,
    home: PurePosixPath,
    adapter: AdapterName,
    config: dict[str, Any],
) -> Variant:
    window = _window(adapter, quantization, config)
    is_hf = adapter == "hf_token_classification"
    scheme: TagScheme = "bioes" if not is_hf or any(t[:1] in ("E", "S") for t in _tags(config)) else "bio"
    has_types = is_hf and whole_number(config, "type_vocab_size", 0) > 1
    return Variant(
        id=variant_id,
        name=variant_id.upper().replace("_", " "),
        quantization=quantization,
        recommended=quantization == "int8",
        model_path=graph,
        external_data_paths=data_paths(graph, source.paths),
        tokenizer_path=str(home / _TOKENIZER),
        config_path=str(home / _CONFIG),
        calibration_path=str(home / _CALIBRATION) if adapter == "openai_bioes_viterbi" else None,
        tag_scheme=scheme,
        window=window,
        stride=overlap(window),
        max_request_tokens=MAX_WINDOW,
        input_names=InputNames(token_type_ids="token_type_ids" if has_types else None),
        output_name="logits",
    )


def overlap(window: int) -> int:
    return min(128, window // 4)


def whole_number(config: dict[str, Any], key: str, default: int) -> int:
    value = config.get(key)
    return value if isinstance(value, int) and value >= 0 else default


def _window(adapter: AdapterName, quantization: Quantization, config: dict[str, Any]) -> int:
    if adapter == "pplx_bioes_viterbi":
        return 1024 if quantization == "int4" else 4096
    positions = whole_number(config, "max_position_embeddings", 0) or MAX_WINDOW
    if re.search("roberta|camembert|mpnet|longformer", str(config.get("model_type"))):
        # These count positions from the padding id onwards.
        positions -= whole_number(config, "pad_token_id", 1) + 1
    return max(1, min(positions, 512 if adapter == "hf_token_classification" else 4096))


def _tags(config: dict[str, Any]) -> list[str]:
    labels = config.get("id2label")
    return [str(label) for label in labels.values()] if isinstance(labels, dict) else []


def _shards(source: Source) -> list[str]:
    shards = read_object(source, _SHARD_INDEX).get("weight_map")
    names = sorted({str(name) for name in shards.values()}) if isinstance(shards, dict) else []
    if not names or not all(name in source.paths and name.endswith(".safetensors") for name in names):
        raise ModelError(
            "invalid_model",
            f"{_SHARD_INDEX} names weights that are not safetensors files in {source.name}; "
            "get the whole model and try again",
        )
    return names
