"""PII-Tracer's graph: a Qwen3 encoder whose attention sees both ways, with INT8 products and two FP32 heads.

A sample text goes through the model in NumPy as its nodes are added, so that each product's rounding can be
fitted to real activations. No more than one layer's weights are in memory.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper

from pii_installer.export.pii_tracer.config import Architecture
from pii_installer.export.sample import softmax
from pii_installer.export.tensors import Tensors
from pii_installer.onnx.attention import attend_padded
from pii_installer.onnx.builder import MICROSOFT, OWN_PRODUCER, Array, Floats, GraphBuilder, integers, scalar
from pii_installer.onnx.quantiser import choose_conditioning, look_up, multiply, quantise
from pii_installer.progress import progress_bar
from pii_worker.model.adapters.pplx import LABELS, SENSITIVITY_OUTPUT

_PRODUCER = f"{OWN_PRODUCER} pii-tracer graph 1"


class _Value(NamedTuple):
    """A tensor's `name` in the graph, and what it holds for the sample, with one of its `rows` a token."""

    name: str
    rows: Array


def write_graph(
    tensors: Tensors, model: Architecture, sample_ids: Sequence[int], path: Path, data_path: Path
) -> None:
    """Write the graph of the `model` with these `tensors` to `path`, and its weights to `data_path`.

    `sample_ids` are the tokens of a text like those that the model will read.
    """
    sizes = model.backbone
    with data_path.open("wb") as data, progress_bar("Exporting", sizes.num_hidden_layers, "layer") as bar:
        graph = GraphBuilder.token_classifier(_PRODUCER, ["input_ids", "attention_mask"], len(LABELS), data)
        encoder = _Encoder(graph, tensors, model)
        hidden = encoder.embed(sample_ids)
        for layer in range(sizes.num_hidden_layers):
            hidden = encoder.layer(f"backbone.layers.{layer}", hidden)
            bar.update()
        encoder.add_heads(encoder.norm("backbone.norm", hidden).name)
        graph.save(path)


class _Encoder:
    """Adds a checkpoint's parts to a graph. A `block` is the common start of a part's tensor names."""

    def __init__(self, graph: GraphBuilder, tensors: Tensors, model: Architecture) -> None:
        self._graph, self._tensors, self._sizes = graph, tensors, model.backbone
        pairs = self._sizes.head_dim // 2
        angles = np.outer(np.arange(model.max_seq_len), self._sizes.theta ** (-np.arange(pairs) / pairs))
        tables = (np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))
        self._cosines, self._sines = (_Value(graph.add_constant(table), table) for table in tables)

    def embed(self, sample_ids: Sequence[int]) -> _Value:
        name = "backbone.embed_tokens.weight"
        table = self._tensors.floats(name, self._sizes.vocab_size, self._sizes.hidden_size)
        return _Value(look_up(self._graph, table, "input_ids", name), table[list(sample_ids)])

    def layer(self, block: str, hidden: _Value) -> _Value:
        normed = self.norm(f"{block}.input_layernorm", hidden)
        hidden = self._add(hidden, self._attend(f"{block}.self_attn", normed))
        normed = self.norm(f"{block}.post_attention_layernorm", hidden)
        return self._add(hidden, self._feed_forward(f"{block}.mlp", normed))

    def norm(self, block: str, value: _Value) -> _Value:
        scale = self._tensors.floats(f"{block}.weight", value.rows.shape[-1])
        epsilon = self._sizes.rms_norm_eps
        name = self._graph.emit("SimplifiedLayerNormalization", value.name, scale, axis=-1, epsilon=epsilon)
        size = np.sqrt(np.square(value.rows).mean(axis=-1, keepdims=True) + epsilon)
        return _Value(name, value.rows / size * scale)

    def add_heads(self, normed: str) -> None:
        emit = self._graph.emit

        def head(block: str, outputs: int) -> str:
            weight = self._matrix(block, outputs, self._sizes.hidden_size)
            return emit(
                "Add", emit("MatMul", normed, weight.T), self._tensors.floats(f"{block}.bias", outputs)
            )

        def total(name: str) -> str:
            return emit("ReduceSum", name, integers(1), keepdims=0)

        self._graph.redirect("logits", head("token_cls_head", len(LABELS)))
        # The head is linear, so the mean of its results is its result for the mean.
        mask = emit("Cast", "attention_mask", to=TensorProto.FLOAT)
        scores = emit("Mul", emit("Squeeze", head("sensitivity_head", 1), integers(2)), mask)
        mean = emit("Div", total(scores), emit("Max", total(mask), scalar(1)))
        self._graph.add_output(SENSITIVITY_OUTPUT, mean, ["batch"])

    def _attend(self, block: str, normed: _Value) -> _Value:
        """The query heads that share a key head go in as more rows of one head, so no key is copied."""
        emit, sizes = self._graph.emit, self._sizes
        width, depth, heads = sizes.hidden_size, sizes.head_dim, sizes.num_key_value_heads
        channels = sizes.num_attention_heads * depth
        # Each key head's first query head, then each one's second, and so on.
        order = np.arange(channels).reshape(heads, -1, depth).swapaxes(0, 1).ravel()
        query, key, value = self._project(
            normed,
            self._matrix(f"{block}.q_proj", channels, width)[order],
            self._matrix(f"{block}.k_proj", heads * depth, width),
            self._matrix(f"{block}.v_proj", heads * depth, width),
        )
        query, key = self._turn(f"{block}.q_norm", query), self._turn(f"{block}.k_norm", key)

        stacked = emit("Reshape", query.name, integers(0, -1, heads * depth))
        operands = [stacked, key.name, value.name, "", emit("Cast", "attention_mask", to=TensorProto.INT32)]
        attention = helper.make_node("MultiHeadAttention", operands, [], domain=MICROSOFT, num_heads=heads)
        name = emit("Reshape", attend_padded(self._graph, attention), integers(0, -1, channels))

        queries, keys, values = (
            one.rows.reshape(-1, heads, depth).swapaxes(0, 1) for one in (query, key, value)
        )
        mixed = softmax(queries @ keys.swapaxes(1, 2) / math.sqrt(depth)) @ values
        output = self._matrix(f"{block}.o_proj", width, channels)[:, order]
        return self._project(_Value(name, mixed.swapaxes(0, 1).reshape(-1, channels)), output)[0]

    def _turn(self, block: str, value: _Value) -> _Value:
        """Norm each head, and rotate it by its token's position: channel i with channel i + depth / 2."""
        emit, depth, tokens = self._graph.emit, self._sizes.head_dim, len(value.rows)
        by_head = emit("Reshape", value.name, integers(0, 0, -1, depth))
        normed = self.norm(block, _Value(by_head, value.rows.reshape(tokens, -1, depth)))
        flat = emit("Reshape", normed.name, integers(0, 0, -1))
        name = emit(
            "RotaryEmbedding", flat, integers(0), self._cosines.name, self._sines.name, domain=MICROSOFT
        )
        cosines, sines = self._cosines.rows[:tokens, None], self._sines.rows[:tokens, None]
        first, second = np.split(normed.rows, 2, axis=-1)
        turned = np.concatenate([first * cosines - second * sines, second * cosines + first * sines], axis=-1)
        return _Value(name, turned.reshape(tokens, -1))

    def _feed_forward(self, block: str, normed: _Value) -> _Value:
        emit, width, inner = self._graph.emit, self._sizes.hidden_size, self._sizes.intermediate_size
        matrices = [self._matrix(f"{block}.{part}_proj", inner, width) for part in ("gate", "up")]
        gate, up = self._project(normed, *matrices)
        name = emit("Mul", emit("QuickGelu", gate.name, alpha=1.0, domain=MICROSOFT), up.name)
        active = _Value(name, gate.rows * (1 + np.tanh(gate.rows / 2)) / 2 * up.rows)
        return self._project(active, self._matrix(f"{block}.down_proj", width, inner))[0]

    def _project(self, source: _Value, *matrices: Floats) -> list[_Value]:
        graph = self._graph
        conditioning, _ = choose_conditioning(source.rows, np.concatenate(matrices), saturating=True)
        rounded = quantise(graph, conditioning.in_graph(graph, source.name))
        return [
            _Value(multiply(graph, rounded, conditioning.on_weights(matrix)), source.rows @ matrix.T)
            for matrix in matrices
        ]

    def _matrix(self, block: str, outputs: int, inputs: int) -> Floats:
        return self._tensors.floats(f"{block}.weight", outputs, inputs)

    def _add(self, first: _Value, second: _Value) -> _Value:
        return _Value(self._graph.emit("Add", first.name, second.name), first.rows + second.rows)
