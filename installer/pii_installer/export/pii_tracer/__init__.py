"""Exporting Perplexity's PII-Tracer straight from its tensors, without torch or the checkpoint's own code."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pii_installer.export import files
from pii_installer.export.files import CONFIG, TOKENIZER, weight_files
from pii_installer.export.pii_tracer.config import architecture, is_repack
from pii_installer.export.pii_tracer.graph import write_graph
from pii_installer.export.sample import sample_ids
from pii_installer.export.tensors import Tensors
from pii_installer.sources.folder import flat_folder
from pii_installer.sources.source import Source, read_object
from pii_manifests import ModelError, families
from pii_worker.model.adapters.pplx import LABELS
from pii_worker.model.tags import biased_moves, parse_tags

VARIANT_ID = "cpu_int8"
GRAPH = files.GRAPH
# At its full 4,096 tokens, attention would double the cost of each token.
WINDOW_AND_OVERLAP: tuple[int, int] | None = (1024, 128)

_SAMPLE_TOKENS = 256
_MOVES = "viterbi.transition_mask"


def fits(config: Mapping[str, Any]) -> bool:
    """Whether `config` is that of a PII-Tracer, or of a repack that no other exporter may take."""
    return families.of_model_type(config.get("model_type")) is families.PII_TRACER or is_repack(config)


def check_available() -> None:
    """This export needs no optional library."""


def input_files(source: Source) -> tuple[str, ...]:
    """The files that an export of `source` reads, or none if it lacks weights or a tokenizer."""
    weights = weight_files(source)
    return (CONFIG, TOKENIZER, *weights) if weights and TOKENIZER in source.paths else ()


def standard_config(config: dict[str, Any]) -> dict[str, Any]:
    """`config`, with any bias that it leaves out. Raises `ModelError` if it is not valid."""
    if is_repack(config):
        raise ModelError(
            "unsupported_model",
            "this is PII-Tracer repacked as a Qwen3 classifier, as for vLLM, and could be read with causal "
            "attention; run `pii-install perplexity-ai/PII-Tracer`",
        )
    architecture(config)
    return {"viterbi_b_bias": 0.0, "viterbi_e_bias": 0.0} | config


def export_int8(source_folder: Path, out_folder: Path) -> None:
    """Write the graph for the checkpoint in `source_folder` to `out_folder`, with the files that it needs."""
    source = flat_folder(source_folder)
    config = standard_config(read_object(source, CONFIG))
    model = architecture(config)
    tensors = Tensors(source, weight_files(source), model.backbone.num_hidden_layers)
    _check_moves(tensors)
    # Its makers' decoder takes these from the tensors, whatever the config says. Ours reads the config.
    for bias in ("b_bias", "e_bias"):
        config[f"viterbi_{bias}"] = tensors.floats(f"viterbi.{bias}", 1).item()
    sample = sample_ids(source_folder, model.backbone.vocab_size, _SAMPLE_TOKENS)
    write_graph(tensors, model, sample, out_folder / GRAPH, out_folder / f"{GRAPH}.data")
    config.pop("auto_map", None)  # It names code that is not installed.
    (out_folder / CONFIG).write_bytes(json.dumps(config, indent=2).encode() + b"\n")
    shutil.copyfile(source_folder / TOKENIZER, out_folder / TOKENIZER)


def _check_moves(tensors: Tensors) -> None:
    """The worker's decoder allows every well-formed move between tags, and no other."""
    well_formed = np.isfinite(biased_moves(parse_tags(LABELS, "bioes"), {}))
    if not tensors.floats(_MOVES, *well_formed.shape)[well_formed].all():
        raise ModelError(
            "unsupported_model",
            f"{_MOVES} forbids a move that BIOES tags allow, so this model's labels are not PII-Tracer's; "
            "use its makers' checkpoint, or a fine-tune with the same labels",
        )
