"""Fuse rotary position embeddings: `x * cos + concat(-x[half:], x[:half]) * sin`."""

from collections.abc import Iterator

from pii_installer.onnx.builder import MICROSOFT, GraphBuilder, attribute, integers
from pii_installer.tuning.trace import Trace

SWAP_HEADS = [0, 2, 1, 3]


def fuse_rotary(graph: GraphBuilder, trace: Trace) -> list[tuple[str, str]]:
    """Replace each one. Returns the replaced tensors, each with its equal in `[batch, tokens, width]`."""
    fused = []
    for node in graph.nodes("Add"):
        for value, cos, sin in list(_matches(graph, trace, node.output[0]))[:1]:
            _, heads, _, size = trace.shapes[value]
            swap = graph.producer(value, "Transpose")
            if swap is not None and attribute(swap, "perm") == SWAP_HEADS:
                by_token = swap.input[0]
            else:
                by_token = graph.emit("Transpose", value, perm=SWAP_HEADS)
            turned = graph.emit(
                "RotaryEmbedding",
                graph.emit("Reshape", by_token, integers(0, 0, heads * size)),
                _positions(graph, cos),
                _table(graph, cos, size),
                _table(graph, sin, size),
                domain=MICROSOFT,
            )
            by_head = graph.emit("Reshape", turned, integers(0, 0, heads, size))
            graph.redirect(node.output[0], graph.emit("Transpose", by_head, perm=SWAP_HEADS))
            fused.append((node.output[0], turned))
    return fused


def _matches(graph: GraphBuilder, trace: Trace, name: str) -> Iterator[tuple[str, str, str]]:
    for straight, crossed in graph.operands(name, "Add"):
        for value, cos in graph.operands(straight, "Mul"):
            for swapped, sin in graph.operands(crossed, "Mul"):
                shape = trace.shapes.get(value, ())
                if (
                    len(shape) == 4
                    and trace.shapes.get(cos) == trace.shapes.get(sin) == (1, 1, trace.tokens, shape[3])
                    and _swaps_halves(graph, trace, swapped, value)
                    and _has_equal_halves(graph, trace, cos)
                    and _has_equal_halves(graph, trace, sin)
                ):
                    yield value, cos, sin


def _swaps_halves(graph: GraphBuilder, trace: Trace, swapped: str, value: str) -> bool:
    join = graph.producer(swapped, "Concat")
    if join is None or len(join.input) != 2 or attribute(join, "axis") not in (-1, 3):
        return False
    size = trace.shapes[value][3]
    negated = graph.producer(join.input[0], "Neg")
    return (
        negated is not None
        and _slice_of(graph, trace, negated.input[0], value) == range(size // 2, size)
        and _slice_of(graph, trace, join.input[1], value) == range(size // 2)
    )


def _slice_of(graph: GraphBuilder, trace: Trace, name: str, value: str) -> range | None:
    """The part of `value`'s last axis that `name` is."""
    node = graph.producer(name, "Slice")
    if node is None or len(node.input) < 4 or graph.source(node.input[0]) != graph.source(value):
        return None
    start, end, axis, *step = (trace.number(graph, bound) for bound in node.input[1:])
    if start is None or end is None or axis not in (-1, 3) or step not in ([], [1]):
        return None
    return range(trace.shapes[value][3])[int(start) : int(end)]


def _has_equal_halves(graph: GraphBuilder, trace: Trace, name: str) -> bool:
    while (node := graph.producer(name, "Unsqueeze", "Cos", "Sin", "Mul")) is not None:
        if node.op_type == "Mul" and trace.number(graph, node.input[1]) is None:
            return False
        name = node.input[0]
    join = graph.producer(name, "Concat")
    return (
        join is not None
        and list(join.input) == [join.input[0]] * 2
        and attribute(join, "axis") in (-1, len(trace.shapes[join.output[0]]) - 1)
    )


def _table(graph: GraphBuilder, angles: str, size: int) -> str:
    """The graph's own cosines or sines as a table, so that any frequency scaling carries over."""
    rows = graph.emit("Reshape", angles, integers(-1, size))
    return graph.emit("Slice", rows, integers(0), integers(size // 2), integers(1))


def _positions(graph: GraphBuilder, cos: str) -> str:
    """Each token's row in the tables, which hold one sequence for the whole batch or one for each row."""
    extent = graph.emit("Gather", graph.emit("Shape", cos), integers(0, 2))
    count = graph.emit("ReduceProd", extent, keepdims=0)
    rows = graph.emit("Range", integers(0).reshape(()), count, integers(1).reshape(()))
    return graph.emit("Expand", graph.emit("Reshape", rows, extent), graph.emit("Shape", graph.inputs[0]))
