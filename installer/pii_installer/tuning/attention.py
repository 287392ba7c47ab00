"""Fuse `softmax(q·kᵀ × scale + mask)·v` into MultiHeadAttention.

The graph's own mask goes in as a bias, so padding, causal and sliding masks all keep their meaning.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, helper

from pii_installer.onnx.attention import attend, attend_padded
from pii_installer.onnx.builder import MICROSOFT, Array, GraphBuilder, attribute, integers, scalar
from pii_installer.tuning.rotary import SWAP_HEADS
from pii_installer.tuning.trace import Trace

_MOVES = ("Reshape", "Transpose", "Expand", "Unsqueeze", "Squeeze")
# A row that is masked throughout with minus infinity would become NaN, and spread.
_MASKED = -1e30


@dataclass(frozen=True)
class _Operand:
    """Queries, keys or values, before the exporter moved them about."""

    name: str
    heads: int
    size: int
    by_token: bool
    """`[batch, tokens, heads, size]`, perhaps flattened, rather than `[batch, heads, tokens, size]`."""
    factor: float


def fuse_attention(graph: GraphBuilder, trace: Trace, rotated: Mapping[str, str]) -> int:
    """Replace each block and count them. `rotated` gives some tensors an equal that is laid out by token."""
    return sum(_fuse(graph, trace, rotated, node) for node in graph.nodes("Transpose"))


def skip_idle_masks(graph: GraphBuilder, trace: Trace) -> int:
    """Make attention that is fused already go without its padding mask where it can, and count those."""
    nodes = [
        node
        for node in graph.nodes("MultiHeadAttention")
        if len(node.output) == 1
        and [trace.shapes.get(name) for name in node.input[4:] if name] == [(1, trace.tokens)]
    ]
    for node in nodes:
        masked = helper.make_node(node.op_type, node.input[:5], [], domain=node.domain)
        masked.attribute.extend(node.attribute)
        graph.redirect(node.output[0], attend_padded(graph, masked))
    return len(nodes)


def _fuse(graph: GraphBuilder, trace: Trace, rotated: Mapping[str, str], last: NodeProto) -> bool:
    mixing = graph.producer(_without_idle_reshape(graph, trace, last.input[0]), "MatMul")
    if mixing is None or attribute(last, "perm") != SWAP_HEADS:
        return False
    softmax = graph.producer(_without_nan_guard(graph, trace, mixing.input[0]), "Softmax")
    if softmax is None or attribute(softmax, "axis", -1) not in (-1, 3):
        return False
    shape = trace.shapes[softmax.output[0]]
    if len(shape) != 4 or shape != (1, shape[1], trace.tokens, trace.tokens):
        return False
    if (scores := _scores(graph, trace, softmax.input[0])) is None:
        return False
    product, scale, mask = scores
    heads = shape[1]
    query = _operand(graph, trace, rotated, product.input[0], heads)
    key = _operand(graph, trace, rotated, product.input[1], heads, transposed=True)
    value = _operand(graph, trace, rotated, mixing.input[1], heads)
    if query is None or key is None or value is None:
        return False
    if query.heads != heads or value.factor != 1 or value.size != query.size:
        return False

    if all(side.by_token and side.heads == heads for side in (key, value)):
        keys, values = _flat(graph, key), _flat(graph, value)
    else:
        keys, values = _by_head(graph, key, heads), _by_head(graph, value, heads)
    inputs = [_flat(graph, query), keys, values]
    fused = _attend(graph, inputs, mask, heads, scale * query.factor * key.factor)
    graph.redirect(last.output[0], graph.emit("Reshape", fused, integers(0, 0, heads, value.size)))
    return True


def _without_idle_reshape(graph: GraphBuilder, trace: Trace, name: str) -> str:
    node = graph.producer(name, "Reshape")
    idle = node is not None and name in trace.shapes and trace.shapes.get(node.input[0]) == trace.shapes[name]
    return node.input[0] if node is not None and idle else name


def _without_nan_guard(graph: GraphBuilder, trace: Trace, name: str) -> str:
    """PyTorch zeroes rows that may attend to nothing. Only padding has such rows."""
    where = graph.producer(name, "Where")
    if where is None or trace.number(graph, where.input[1]) != 0:
        return name
    test = graph.producer(where.input[0], "IsNaN")
    return where.input[2] if test is not None and test.input[0] == where.input[2] else name


def _scores(graph: GraphBuilder, trace: Trace, name: str) -> tuple[NodeProto, float, str | None] | None:
    """The product of queries and keys behind `name`, its scale, and the mask that is added to it."""
    splits: list[tuple[str, str | None]] = [(name, None), *graph.operands(name, "Add")]
    for scaled, mask in splits:
        unscaled, scale = _unscale(graph, trace, scaled)
        product = graph.producer(unscaled, "MatMul")
        if product is not None and trace.shapes[product.output[0]] == trace.shapes[name]:
            return product, scale, mask
    return None


def _unscale(graph: GraphBuilder, trace: Trace, name: str) -> tuple[str, float]:
    for value, other in graph.operands(name, "Mul"):
        if factor := trace.number(graph, other):
            return value, factor
    division = graph.producer(name, "Div")
    if division is not None and (divisor := trace.number(graph, division.input[1])):
        return division.input[0], 1 / divisor
    return name, 1.0


def _operand(
    graph: GraphBuilder,
    trace: Trace,
    rotated: Mapping[str, str],
    name: str,
    heads: int,
    *,
    transposed: bool = False,
) -> _Operand | None:
    """Walk back over scaling and moves, then replay the moves on indices to see what they amount to."""
    moves: list[NodeProto] = []
    factor = 1.0
    while name not in rotated:
        unscaled, step = _unscale(graph, trace, name)
        if unscaled != name:
            name, factor = unscaled, factor * step
        elif (move := graph.producer(name, *_MOVES)) is not None and move.output[0] in trace.shapes:
            moves.append(move)
            name = move.input[0]
        else:
            break
    shape = trace.shapes.get(name, ())
    indices = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    moved = _replay(trace, indices, moves[::-1])
    if moved.ndim != 4:
        return None
    moved = moved.swapaxes(2, 3) if transposed else moved
    size = moved.shape[3]
    own, rest = divmod(indices.size, trace.tokens * size)
    if rest or not own or heads % own:
        return None

    def gives(by_head: Array) -> bool:
        return np.array_equal(moved, by_head.repeat(heads // own, axis=1))

    if shape[:2] == (1, trace.tokens) and gives(indices.reshape(1, -1, own, size).swapaxes(1, 2)):
        return _Operand(name, own, size, True, factor)
    if shape == (1, own, trace.tokens, size) and gives(indices):
        return _Operand(rotated.get(name, name), own, size, name in rotated, factor)
    return None


def _replay(trace: Trace, indices: Array, moves: list[NodeProto]) -> Array:
    for move in moves:
        if move.op_type == "Transpose":
            indices = indices.transpose(attribute(move, "perm"))
        elif move.op_type == "Expand":
            indices = np.broadcast_to(indices, trace.shapes[move.output[0]])
        else:
            indices = indices.reshape(trace.shapes[move.output[0]])
    return indices


def _flat(graph: GraphBuilder, operand: _Operand) -> str:
    name = operand.name if operand.by_token else graph.emit("Transpose", operand.name, perm=SWAP_HEADS)
    return graph.emit("Reshape", name, integers(0, 0, operand.heads * operand.size))


def _by_head(graph: GraphBuilder, operand: _Operand, heads: int) -> str:
    name = operand.name
    if operand.by_token:
        split = graph.emit("Reshape", name, integers(0, 0, operand.heads, operand.size))
        name = graph.emit("Transpose", split, perm=SWAP_HEADS)
    if operand.heads == heads:
        return name
    return graph.emit("Gather", name, integers(*range(operand.heads)).repeat(heads // operand.heads), axis=1)


def _attend(graph: GraphBuilder, inputs: list[str], mask: str | None, heads: int, scale: float) -> str:
    def attention(*more: str) -> NodeProto:
        return helper.make_node(
            "MultiHeadAttention", [*inputs, *more], [], domain=MICROSOFT, num_heads=heads, scale=scale
        )

    if mask is None:
        return graph.emit("MultiHeadAttention", *inputs, domain=MICROSOFT, num_heads=heads, scale=scale)
    shape = graph.emit("Shape", graph.inputs[0])
    square = graph.emit("Concat", integers(1, 1), graph.emit("Gather", shape, integers(1, 1)), axis=0)
    bias = graph.emit("Expand", graph.emit("Max", mask, scalar(_MASKED)), square)
    is_open = graph.emit("Equal", graph.emit("ReduceMax", graph.emit("Abs", mask), keepdims=0), scalar(0))
    return attend(graph, is_open, attention(), attention("", "", bias))
