"""The usual names of a model's files, and finding a checkpoint's weights among them."""

from pii_installer.sources.source import Source, read_object
from pii_manifests import ModelError

GRAPH = "model_int8.onnx"
CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
CALIBRATION = "viterbi_calibration.json"
WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"


def weight_files(source: Source) -> list[str]:
    """The safetensors files of `source` as Transformers saves them, with their index if they have one."""
    if WEIGHTS in source.paths:
        return [WEIGHTS]
    return [_SHARD_INDEX, *_shards(source)] if _SHARD_INDEX in source.paths else []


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
