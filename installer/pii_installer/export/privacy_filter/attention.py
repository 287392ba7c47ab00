"""Privacy Filter's attention as a graph whose cost grows with the length of a text, not with its square.

A token attends only to those within a fixed reach. So the queries are cut into blocks, and each block meets
just the keys from `reach` before it to `reach` after it. A mask hides the keys that are too far from one
query, or are padding. The heads that share a key head are stacked as more rows of one product.

The sink is one more key in each block, all zeros, as is its value. To give it its score, every other key's
score is lowered by that much, through a spare channel of the queries and keys.

Rotary positions count from the start of a block's keys, since only distances matter. A token's arithmetic is
then the same wherever its block stands, so two windows that start a whole number of blocks apart round alike.

Keys, values and the output are projected in FP32. In INT8 they change half as many labels again, and save
a twentieth of the time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from onnx import TensorProto

from pii_installer.export.privacy_filter.balance import Balance
from pii_installer.export.privacy_filter.config import Architecture
from pii_installer.export.privacy_filter.layers import Attention, Linear, rotary_tables
from pii_installer.onnx.builder import MICROSOFT, Array, Floats, GraphBuilder, integers, scalar

BLOCK = 32
# A shorter text is one block, rounded up to this. Padding within such a step changes none of its arithmetic.
_SHORT_STEP = 16
_HIDDEN = -1e30
# One is used, but products are fastest over a multiple of four.
_SPARE_CHANNELS = 4


@dataclass(frozen=True)
class Blocks:
    """How a batch is cut into blocks. Each field names a tensor, which all layers share."""

    tokens: str
    padding: str
    """How many tokens make the length a whole number of blocks."""
    size: str
    reach: str
    key_count: str
    key_places: str
    """`[blocks, keys]`: where each key is in the padded text. The sink and absent keys are just past it."""
    mask: str
    """`[batch * blocks, queries, 1, keys]`, to add to the scores."""

    @classmethod
    def plan(cls, graph: GraphBuilder, sizes: Architecture) -> Self:
        """Add to `graph` the nodes that cut its input into blocks, for a model of these `sizes`."""
        emit = graph.emit

        def rounded_up(length: str, step: str | Array) -> str:
            return emit("Add", length, emit("Mod", emit("Neg", length), step))

        def count_to(end: str) -> str:
            return emit("Range", np.array(0, np.int64), emit("Squeeze", end), np.array(1, np.int64))

        def column(values: str) -> str:
            return emit("Unsqueeze", values, integers(1))

        tokens = emit("Shape", "input_ids", start=1)
        size = emit("Min", rounded_up(tokens, integers(_SHORT_STEP)), integers(BLOCK))
        length = rounded_up(tokens, size)
        padding = emit("Sub", length, tokens)
        reach = emit("Min", emit("Sub", length, size), integers(sizes.sliding_window))
        last_key = emit("Add", size, emit("Add", reach, reach))
        key_count = emit("Add", last_key, integers(1))

        is_sink = emit("Equal", count_to(key_count), last_key)
        offsets = emit("Sub", count_to(key_count), reach)
        places = emit("Add", column(emit("Mul", count_to(emit("Div", length, size)), size)), offsets)
        is_absent = emit("Or", emit("Less", places, integers(0)), emit("GreaterOrEqual", places, length))
        key_places = emit("Where", emit("Or", is_absent, is_sink), length, places)

        one_past = emit("Concat", integers(0, 0, 0), emit("Add", padding, integers(1)), axis=0)
        is_text = emit("Gather", emit("Pad", "attention_mask", one_past), key_places, axis=1)
        is_text = emit("Reshape", is_text, emit("Concat", integers(-1, 1), key_count, axis=0))
        distances = emit("Abs", emit("Sub", offsets, column(count_to(size))))
        is_near = emit("LessOrEqual", distances, integers(sizes.sliding_window))
        is_seen = emit("Or", emit("And", emit("Cast", is_text, to=TensorProto.BOOL), is_near), is_sink)
        mask = emit("Unsqueeze", emit("Where", is_seen, scalar(0), scalar(_HIDDEN)), integers(2))
        return cls(tokens, padding, size, reach, key_count, key_places, mask)


def add_attention(
    graph: GraphBuilder, blocks: Blocks, layer: Attention, normed: str, samples: Array | None
) -> str:
    """Add the attention `layer` to `graph`, reading the tensor `normed` in these `blocks`.

    With `samples` of that tensor's rows, the queries are projected in INT8.
    """
    emit = graph.emit
    padded = emit("Pad", normed, emit("Concat", integers(0, 0, 0, 0), blocks.padding, integers(0), axis=0))
    project_queries = partial(_project, graph, padded)
    if samples is not None:
        balance = Balance.fit(samples, layer.query.weight)
        project_queries = partial(balance.project, graph, balance.quantise(graph, padded))
    heads = [
        _key_head(graph, blocks, layer, head, padded, project_queries)
        for head in range(layer.sizes.num_key_value_heads)
    ]
    shape = emit("Concat", emit("Shape", padded, end=2), integers(-1), axis=0)
    mixed = emit("Reshape", emit("Concat", *heads, axis=2), shape)
    return _project(graph, emit("Slice", mixed, integers(0), blocks.tokens, integers(1)), layer.output)


def _key_head(
    graph: GraphBuilder,
    blocks: Blocks,
    layer: Attention,
    head: int,
    padded: str,
    project_queries: Callable[[Linear], str],
) -> str:
    """`[batch * blocks, queries, channels]` for the query heads that share the key head `head`."""
    emit, sizes = graph.emit, layer.sizes
    depth, sharing = sizes.head_dim, sizes.num_attention_heads // sizes.num_key_value_heads
    tables = rotary_tables(sizes, BLOCK + 2 * sizes.sliding_window + 1)
    own_queries = layer.query.part(slice(head * sharing * depth, (head + 1) * sharing * depth))
    own_keys, own_values = (
        one.part(slice(head * depth, (head + 1) * depth)) for one in (layer.key, layer.value)
    )

    def shaped(name: str, *dimensions: str | int) -> str:
        parts = [integers(size) if isinstance(size, int) else size for size in dimensions]
        return emit("Reshape", name, emit("Concat", *parts, axis=0))

    def around_each_block(linear: Linear) -> str:
        with_zero_row = emit("Pad", _project(graph, padded, linear), integers(0, 0, 0, 0, 1, 0))
        keys = emit("Gather", with_zero_row, blocks.key_places, axis=1)
        return shaped(keys, -1, blocks.key_count, len(linear.bias))

    def turned(name: str, heads: int, first_position: str | Array) -> str:
        settings = {"interleaved": 1, "num_heads": heads, "rotary_embedding_dim": depth}
        return emit("RotaryEmbedding", name, first_position, *tables, domain=MICROSOFT, **settings)

    wide = depth + _SPARE_CHANNELS
    queries = project_queries(_with_spare(own_queries, layer.sinks[head * sharing : (head + 1) * sharing]))
    queries = shaped(
        turned(shaped(queries, -1, blocks.size, sharing * wide), sharing, blocks.reach), 0, -1, wide
    )
    keys = turned(around_each_block(_with_spare(own_keys, [-math.sqrt(depth)])), 1, integers(0))
    scores = emit("FusedMatMul", queries, keys, transB=1, alpha=1 / math.sqrt(depth), domain=MICROSOFT)
    scores = emit("Add", shaped(scores, 0, blocks.size, sharing, -1), blocks.mask)
    shares = shaped(emit("Softmax", scores), 0, -1, blocks.key_count)
    return shaped(emit("MatMul", shares, around_each_block(own_values)), 0, blocks.size, -1)


def _project(graph: GraphBuilder, source: str, linear: Linear) -> str:
    return graph.emit("Add", graph.emit("MatMul", source, linear.weight.T), linear.bias)


def _with_spare(linear: Linear, values: Floats | list[float]) -> Linear:
    """`linear` with spare channels after each head's, the first of which holds that head's of `values`."""
    heads, inputs = len(values), linear.weight.shape[1]
    weight = np.pad(linear.weight.reshape(heads, -1, inputs), [(0, 0), (0, _SPARE_CHANNELS), (0, 0)])
    bias = np.pad(linear.bias.reshape(heads, -1), [(0, 0), (0, _SPARE_CHANNELS)])
    bias[:, -_SPARE_CHANNELS] = values
    return Linear(weight.reshape(-1, inputs), bias.ravel())
