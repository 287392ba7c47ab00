"""A BERT token classifier's weights as a fused INT8 graph, and back.

Each token has its own activation scale, so a row's result does not depend on the rest of its batch. Tensors
keep their names from the checkpoint, which is what lets `read_weights` undo the export.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pii_installer.onnx.attention import attend_padded
from pii_installer.onnx.builder import MICROSOFT, OWN_PRODUCER, Array, GraphBuilder, integers
from pii_installer.onnx.quantiser import SCALE_SUFFIX, look_up, multiply, quantise

_PRODUCER = f"{OWN_PRODUCER} bert graph 1"
# These number positions from just after the padding token's id.
_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")


def fits(config: Mapping[str, Any]) -> bool:
    """Whether the model with this `config` is a plain BERT or RoBERTa encoder, which `build` can write."""
    return (
        config["model_type"] in ("bert", *_ROBERTA_TYPES)
        and config["hidden_act"] == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def first_position(config: Mapping[str, Any]) -> int:
    """The position that the model with this `config` gives to a text's first token."""
    return int(config["pad_token_id"]) + 1 if config["model_type"] in _ROBERTA_TYPES else 0


def build(
    config: Mapping[str, Any], weights: Mapping[str, Array], inputs: list[str], *, dither: bool = False
) -> onnx.ModelProto:
    """The graph of the checkpoint with this `config` and these `weights`. `inputs` names its inputs.

    `dither` is for weights that were trained from those that `read_weights` gave.
    """
    graph = GraphBuilder.token_classifier(_PRODUCER, inputs, len(weights["classifier.bias"]))
    encoder = _Encoder(graph, config, weights, np.random.default_rng(0) if dither else None)
    root = "bert" if config["model_type"] == "bert" else "roberta"
    hidden = encoder.embed(f"{root}.embeddings")
    for layer in range(config["num_hidden_layers"]):
        hidden = encoder.layer(f"{root}.encoder.layer.{layer}", hidden)
    scores = graph.emit("MatMul", hidden, graph.emit("Transpose", encoder.weight("classifier.weight")))
    graph.redirect("logits", graph.emit("Add", scores, encoder.weight("classifier.bias")))
    return graph.to_model()


def read_weights(path: Path) -> dict[str, Array] | None:
    """The weights of the graph at `path`, as rounded. None if `build` did not make that graph."""
    model = onnx.load(path, load_external_data=False)
    if model.producer_name != _PRODUCER:
        return None
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = {}
    for name, value in stored.items():
        if value.dtype == np.int8:
            scales = stored[name + SCALE_SUFFIX]
            weights[name] = value * scales if scales.ndim == 2 else (value * (scales * 127)).T
        elif name.endswith((".weight", ".bias")):
            weights[name] = value
    return weights


@dataclass(frozen=True)
class _Encoder:
    """Adds a checkpoint's parts to `graph`. A `block` is the common start of a part's tensor names."""

    graph: GraphBuilder
    config: Mapping[str, Any]
    weights: Mapping[str, Array]
    dither: np.random.Generator | None

    def weight(self, name: str) -> str:
        return self.graph.add_constant(self.weights[name], name)

    def embed(self, block: str) -> str:
        emit, table = self.graph.emit, f"{block}.word_embeddings.weight"
        words = look_up(self.graph, self.weights[table], "input_ids", table)
        first = integers(first_position(self.config))
        end = emit("Add", emit("Shape", "input_ids", start=1), first)
        positions = emit("Slice", self.weight(f"{block}.position_embeddings.weight"), first, end)
        type_ids = "token_type_ids" if "token_type_ids" in self.graph.inputs else integers(0)
        types = emit("Gather", self.weight(f"{block}.token_type_embeddings.weight"), type_ids)
        return self._norm(block, emit("Add", emit("Add", words, types), positions))

    def layer(self, block: str, hidden: str) -> str:
        emit, heads = self.graph.emit, self.config["num_attention_heads"]
        names = [f"{block}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = [self._project(name, hidden) for name in names]
        bias = emit("Concat", *(self.weight(f"{name}.bias") for name in names), axis=0)
        mask = emit("Cast", "attention_mask", to=TensorProto.INT32)
        operands = [*projected, bias, mask]
        attention = helper.make_node("MultiHeadAttention", operands, [], domain=MICROSOFT, num_heads=heads)
        mixed = attend_padded(self.graph, attention)
        hidden = self._add_and_norm(f"{block}.attention.output", hidden, mixed)
        wide = self._project(f"{block}.intermediate.dense", hidden)
        active = emit("BiasGelu", wide, self.weight(f"{block}.intermediate.dense.bias"), domain=MICROSOFT)
        return self._add_and_norm(f"{block}.output", hidden, active)

    def _project(self, block: str, source: str) -> str:
        """The product without its bias, which the next operator adds."""
        name = f"{block}.weight"
        rounded = quantise(self.graph, source)
        return multiply(self.graph, rounded, self.weights[name], dither=self.dither, name=name)

    def _add_and_norm(self, block: str, residual: str, source: str) -> str:
        """SkipLayerNormalization does this in one operator, and takes four times as long on a CPU."""
        emit = self.graph.emit
        change = emit("Add", self._project(f"{block}.dense", source), self.weight(f"{block}.dense.bias"))
        return self._norm(block, emit("Add", change, residual))

    def _norm(self, block: str, source: str) -> str:
        norm = self.weight(f"{block}.LayerNorm.weight"), self.weight(f"{block}.LayerNorm.bias")
        return self.graph.emit("LayerNormalization", source, *norm, epsilon=self.config["layer_norm_eps"])
