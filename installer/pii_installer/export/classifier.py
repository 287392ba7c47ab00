"""Exporting a token classifier that Transformers loads: a BERT by `bert`, anything else by `traced`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pii_installer.export import bert, files, traced
from pii_installer.export.files import CONFIG, TOKENIZER, weight_files
from pii_installer.export.pretrained import input_names, load_classifier, load_tokenizer, require_extra
from pii_installer.sources.source import Source
from pii_manifests import ModelError

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedModel

VARIANT_ID = "cpu_int8"
GRAPH = files.GRAPH
WINDOW_AND_OVERLAP: tuple[int, int] | None = None

_VOCABULARIES = (
    TOKENIZER,
    "vocab.txt",
    "vocab.json",
    "sentencepiece.bpe.model",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
)
_TOKENIZER_SETTINGS = ("merges.txt", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
# Protocol Buffers cannot hold a message of 2 GiB.
_MOST_GRAPH_BYTES = 2_000_000_000


def fits(config: Mapping[str, Any]) -> bool:
    """Any `config` is worth a try: Transformers decides whether it can load the model."""
    return True


def standard_config(config: dict[str, Any]) -> dict[str, Any]:
    """`config`, which is in Transformers' form already."""
    return config


def check_available() -> None:
    """Raise unless the libraries that this export needs are installed."""
    require_extra()


def input_files(source: Source) -> tuple[str, ...]:
    """The files of `source` that an export reads, or none. They are all data, never code or a pickle."""
    if CONFIG not in source.paths or not any(name in source.paths for name in _VOCABULARIES):
        return ()
    weights = weight_files(source)
    tokenizer = [name for name in (*_VOCABULARIES, *_TOKENIZER_SETTINGS) if name in source.paths]
    return (CONFIG, *weights, *tokenizer) if weights else ()


def export_int8(source_folder: Path, out_folder: Path) -> None:
    """Write graph, config and tokenizer to `out_folder` for the checkpoint in `source_folder`."""
    require_extra()
    model, untrained = load_classifier(source_folder)
    if untrained:
        raise ModelError(
            "unsupported_model",
            f"the checkpoint lacks {min(untrained)}, so it is not a trained token classifier; "
            "train it with `pii-train --base`",
        )
    write_model(model, load_tokenizer(source_folder), out_folder)


def write_model(
    model: "PreTrainedModel", tokenizer: "Tokenizer", folder: Path, *, dither: bool = False
) -> None:
    """Write a loaded `model` to `folder` as an INT8 graph, with its config and its `tokenizer`.

    `dither` is as for `bert.build`.
    """
    config = model.config.to_dict()
    is_bert = bert.fits(config)
    if model.num_parameters() * (1 if is_bert else 4) > _MOST_GRAPH_BYTES:
        raise ModelError(
            "unsupported_model", "the model is too large to export here; use an ONNX export of it"
        )
    folder.mkdir(parents=True, exist_ok=True)
    model.cpu().eval()
    if is_bert:
        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        graph = bert.build(config, weights, input_names(model), dither=dither)
        (folder / GRAPH).write_bytes(graph.SerializeToString())
    else:
        traced.write_graph(model, folder / GRAPH)
    # The name would be a path on the exporting machine.
    config.pop("_name_or_path", None)
    config["architectures"] = [type(model).__name__]
    text = json.dumps(config, indent=2, sort_keys=True) + "\n"
    (folder / CONFIG).write_text(text, encoding="utf-8", newline="\n")
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
