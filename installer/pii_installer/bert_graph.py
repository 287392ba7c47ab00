"""A BERT token classifier's weights as a fused INT8 graph, and back.

Each token has its own activation scale, so a row's result does not depend on the rest of its batch. Tensors
keep their names from the checkpoint, which is what lets `read_weights` undo the export.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from pii_installer.tuning.rounding import TINY, round_weights

Array = NDArray[Any]

_PRODUCER = "pii-worker bert graph 1"
_MICROSOFT = "com.microsoft"
_SCALE = ".scale"
# These number positions from just after the padding token's id.
_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")


def fits(config: Mapping[str, Any]) -> bool:
    return (
        config["model_type"] in ("bert", *_ROBERTA_TYPES)
        and config["hidden_act"] == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def first_position(config: Mapping[str, Any]) -> int:
    return int(config["pad_token_id"]) + 1 if config["model_type"] in _ROBERTA_TYPES else 0


def build(config: Mapping[str, Any], weights: Mapping[str, Array], inputs: list[str]) -> onnx.ModelProto:
    graph = _Builder(weights, config["layer_norm_eps"])
    root = "bert" if config["model_type"] == "bert" else "roberta"
    hidden = _embed(graph, f"{root}.embeddings", first_position(config), "token_type_ids" in inputs)
    mask = graph.add("Cast", "attention_mask", to=TensorProto.INT32)
    for layer in range(config["num_hidden_layers"]):
        hidden = _layer(graph, f"{root}.encoder.layer.{layer}", hidden, mask, config["num_attention_heads"])
    scores = graph.add("MatMul", hidden, graph.add("Transpose", graph.weight("classifier.weight")))
    graph.nodes.append(helper.make_node("Add", [scores, graph.weight("classifier.bias")], ["logits"]))
    shape = ["batch", "tokens"]
    tags = len(weights["classifier.bias"])
    return helper.make_model(
        helper.make_graph(
            graph.nodes,
            "token_classifier",
            [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in inputs],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [*shape, tags])],
            [numpy_helper.from_array(value, name) for name, value in graph.constants.items()],
        ),
        producer_name=_PRODUCER,
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)],
    )


def read_weights(path: Path) -> dict[str, Array] | None:
    """The checkpoint that a graph was built from, as rounded. None if `build` did not make the graph."""
    model = onnx.load(path, load_external_data=False)
    if model.producer_name != _PRODUCER:
        return None
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = {}
    for name, value in stored.items():
        if value.dtype == np.int8:
            scales = stored[name + _SCALE]
            weights[name] = value * scales if scales.ndim == 2 else (value * (scales * 127)).T
        elif name.endswith((".weight", ".bias")):
            weights[name] = value
    return weights


class _Builder:
    def __init__(self, weights: Mapping[str, Array], epsilon: float) -> None:
        self.weights = weights
        self.epsilon = epsilon
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, Array] = {}

    def add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def constant(self, name: str, value: Array) -> str:
        self.constants[name] = value
        return name

    def weight(self, name: str) -> str:
        return self.constant(name, self.weights[name])

    def index(self, value: int) -> str:
        return self.constant(f"index_{value}", np.array([value], np.int64))

    def quantise(self, source: str) -> tuple[str, str, str]:
        """Unsigned levels, each token's largest magnitude, and the level of zero."""
        highest = self.add("ReduceMax", source, axes=[-1])
        lowest = self.add("Neg", self.add("ReduceMin", source, axes=[-1]))
        peaks = self.add("Max", highest, lowest, self.constant("tiny", np.array(TINY, np.float32)))
        step = self.constant("step", np.array(1 / 127, np.float32))
        zero = self.constant("zero", np.array(128, np.uint8))
        return self.add("QuantizeLinear", self.add("Div", source, peaks), step, zero), peaks, zero

    def project(self, name: str, source: tuple[str, str, str]) -> str:
        """The product without its bias, which the next operator adds."""
        values, peaks, zero = source
        name += ".weight"
        # The graph may run on any CPU, so assume one whose products saturate.
        levels, scales = round_weights(self.weights[name], saturating=True)
        stored = self.constant(name, levels.T), peaks, self.constant(name + _SCALE, scales / 127)
        return self.add("MatMulIntegerToFloat", values, *stored, zero, domain=_MICROSOFT)

    def add_and_norm(self, block: str, residual: str, source: str) -> str:
        product = self.project(f"{block}.dense", self.quantise(source))
        rest = (
            self.weight(f"{block}.{part}") for part in ("LayerNorm.weight", "LayerNorm.bias", "dense.bias")
        )
        return self.add(
            "SkipLayerNormalization", product, residual, *rest, domain=_MICROSOFT, epsilon=self.epsilon
        )


def _embed(graph: _Builder, block: str, first: int, has_types: bool) -> str:
    table = f"{block}.word_embeddings.weight"
    levels, scales = round_weights(graph.weights[table], saturating=False)
    rows = graph.add("Gather", graph.constant(table, levels), "input_ids")
    sizes = graph.add("Gather", graph.constant(table + _SCALE, scales[:, None]), "input_ids")
    words = graph.add("Mul", graph.add("Cast", rows, to=TensorProto.FLOAT), sizes)
    end = graph.add("Add", graph.add("Shape", "input_ids", start=1), graph.index(first))
    positions = graph.add(
        "Slice", graph.weight(f"{block}.position_embeddings.weight"), graph.index(first), end
    )
    type_ids = "token_type_ids" if has_types else graph.index(0)
    types = graph.add("Gather", graph.weight(f"{block}.token_type_embeddings.weight"), type_ids)
    total = graph.add("Add", graph.add("Add", words, types), positions)
    norm = graph.weight(f"{block}.LayerNorm.weight"), graph.weight(f"{block}.LayerNorm.bias")
    return graph.add("LayerNormalization", total, *norm, epsilon=graph.epsilon)


def _layer(graph: _Builder, block: str, hidden: str, mask: str, heads: int) -> str:
    names = [f"{block}.attention.self.{part}" for part in ("query", "key", "value")]
    source = graph.quantise(hidden)
    projected = [graph.project(name, source) for name in names]
    bias = graph.add("Concat", *(graph.weight(f"{name}.bias") for name in names), axis=0)
    mixed = graph.add("MultiHeadAttention", *projected, bias, mask, domain=_MICROSOFT, num_heads=heads)
    hidden = graph.add_and_norm(f"{block}.attention.output", hidden, mixed)
    wide = graph.project(f"{block}.intermediate.dense", graph.quantise(hidden))
    active = graph.add("BiasGelu", wide, graph.weight(f"{block}.intermediate.dense.bias"), domain=_MICROSOFT)
    return graph.add_and_norm(f"{block}.output", hidden, active)
