"""Exporting OpenAI's Privacy Filter, or a fine-tune of it, straight from its tensors and without torch."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pii_installer.export.files import CALIBRATION, CONFIG, TOKENIZER
from pii_installer.export.privacy_filter.checkpoint import Checkpoint, weight_files
from pii_installer.export.privacy_filter.config import standard_config
from pii_installer.export.privacy_filter.graph import write_graph
from pii_installer.export.sample import sample_ids
from pii_installer.sources.source import Source, read_object
from pii_manifests import ModelError, documents, families

__all__ = [
    "ENCODING",
    "GRAPH",
    "VARIANT_ID",
    "WINDOW_AND_OVERLAP",
    "Checkpoint",
    "check_available",
    "export_int8",
    "fits",
    "input_files",
    "standard_config",
]

VARIANT_ID = "cpu_int8_banded"
GRAPH = "model_int8_banded.onnx"
# The difference is a whole number of attention blocks, so neighbouring windows round alike.
WINDOW_AND_OVERLAP: tuple[int, int] | None = (4096, 512)

_SAMPLE_TOKENS = 1024
ENCODING = "o200k_base"


def fits(config: Mapping[str, Any]) -> bool:
    """Whether `config` is that of a Privacy Filter, in either layout."""
    return families.of_model_type(config.get("model_type")) is families.PRIVACY_FILTER


def check_available() -> None:
    """This export needs no optional library."""


def input_files(source: Source) -> tuple[str, ...]:
    """The files that an export of `source` reads, or none if it has no weights.

    It may lack the tokenizer and the calibration file, for which the published ones then stand in.
    """
    weights = weight_files(source)
    if TOKENIZER not in source.paths and read_object(source, CONFIG).get("encoding", ENCODING) != ENCODING:
        raise ModelError(
            "model_missing", f"{source.name} does not use {ENCODING}; put its own {TOKENIZER} beside it"
        )
    return (CONFIG, TOKENIZER, CALIBRATION, *weights) if weights else ()


def export_int8(source_folder: Path, out_folder: Path) -> None:
    """Write the graph for the checkpoint in `source_folder` to `out_folder`, with the files that it needs."""
    checkpoint = Checkpoint(source_folder)
    sample = sample_ids(source_folder, checkpoint.architecture.vocab_size, _SAMPLE_TOKENS)
    write_graph(checkpoint, sample, out_folder / GRAPH, out_folder / f"{GRAPH}.data")
    for name in (CONFIG, TOKENIZER, CALIBRATION):
        if (source_folder / name).exists():
            shutil.copyfile(source_folder / name, out_folder / name)
    if checkpoint.config != documents.read_json(source_folder / CONFIG, documents.MAX_CONFIG_BYTES):
        (out_folder / CONFIG).write_bytes(json.dumps(checkpoint.config, indent=2).encode() + b"\n")
