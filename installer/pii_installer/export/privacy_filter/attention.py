"""Privacy Filter's attention as a graph whose cost grows with the length of a text, not with its square.

A token attends only to those within a fixed reach. So the queries are cut into blocks, and each block meets
just the keys from `reach` before it to `reach` after it. A mask hides the keys that are too far from one
query, or are padding. The heads that share a key head are stacked as more rows of one product.

The sink is one more key in each block. Key and value are all zeros, and the sink's score is added to it.

Rotary positions count from the start of a block's keys, since only distances matter. A token's arithmetic is
then the same wherever its block stands, so two windows that start a whole number of blocks apart round alike.

The projections stay in FP32. In INT8 they double the error in the logits, and save under a tenth of the time.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from onnx import TensorProto

from pii_installer.export.privacy_filter.config import Architecture
from pii_installer.export.privacy_filter.layers import Attention, Linear, rotary_tables
from pii_installer.onnx.builder import MICROSOFT, Array, GraphBuilder, integers, scalar

BLOCK = 64
# A shorter text is one block, rounded up to this. Padding within such a step changes none of its arithmetic.
_SHORT_STEP = 16
_HIDDEN = -1e30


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
    is_sink: str
    """`[keys]`: 1 for the last key, else 0."""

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
        sink_column = emit("Cast", is_sink, to=TensorProto.FLOAT)
        return cls(tokens, padding, size, reach, key_count, key_places, mask, sink_column)


def add_attention(graph: GraphBuilder, blocks: Blocks, layer: Attention, normed: str) -> str:
    """Add the attention `layer` to `graph`, reading the tensor `normed` in these `blocks`."""
    emit = graph.emit
    padded = emit("Pad", normed, emit("Concat", integers(0, 0, 0, 0), blocks.padding, integers(0), axis=0))
    heads = [_key_head(graph, blocks, layer, head, padded) for head in range(layer.sizes.num_key_value_heads)]
    shape = emit("Concat", emit("Shape", padded, end=2), integers(-1), axis=0)
    mixed = emit("Reshape", emit("Concat", *heads, axis=2), shape)
    return _project(graph, emit("Slice", mixed, integers(0), blocks.tokens, integers(1)), layer.output)


def _key_head(graph: GraphBuilder, blocks: Blocks, layer: Attention, head: int, padded: str) -> str:
    """`[batch * blocks, queries, channels]` for the query heads that share the key head `head`."""
    emit, sizes = graph.emit, layer.sizes
    depth, sharing = sizes.head_dim, sizes.num_attention_heads // sizes.num_key_value_heads
    tables = rotary_tables(sizes, BLOCK + 2 * sizes.sliding_window + 1)

    def shaped(name: str, *dimensions: str | int) -> str:
        parts = [integers(size) if isinstance(size, int) else size for size in dimensions]
        return emit("Reshape", name, emit("Concat", *parts, axis=0))

    def projected(linear: Linear, width: int) -> str:
        return _project(graph, padded, linear.part(slice(head * width, (head + 1) * width)))

    def around_each_block(linear: Linear) -> str:
        with_zero_row = emit("Pad", projected(linear, depth), integers(0, 0, 0, 0, 1, 0))
        return shaped(emit("Gather", with_zero_row, blocks.key_places, axis=1), -1, blocks.key_count, depth)

    def turned(name: str, first_position: str | Array) -> str:
        return emit("RotaryEmbedding", name, first_position, *tables, interleaved=1, domain=MICROSOFT)

    queries = shaped(projected(layer.query, sharing * depth), -1, blocks.size, sharing * depth)
    queries = shaped(turned(queries, blocks.reach), 0, -1, depth)
    keys = turned(around_each_block(layer.key), integers(0))
    scores = emit("FusedMatMul", queries, keys, transB=1, alpha=1 / math.sqrt(depth), domain=MICROSOFT)
    sinks = emit("Mul", layer.sinks[head * sharing : (head + 1) * sharing, None], blocks.is_sink)
    scores = emit("Add", emit("Add", shaped(scores, 0, blocks.size, sharing, -1), blocks.mask), sinks)
    shares = shaped(emit("Softmax", scores), 0, -1, blocks.key_count)
    return shaped(emit("MatMul", shares, around_each_block(layer.value)), 0, blocks.size, -1)


def _project(graph: GraphBuilder, source: str, linear: Linear) -> str:
    return graph.emit("Add", graph.emit("MatMul", source, linear.weight.T), linear.bias)
