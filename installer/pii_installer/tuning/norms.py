"""Give each norm its fastest form on a CPU: one operator, with any residual added by another.

ONNX Runtime fuses layer norms and activations by itself, but misses RMS norms.
"""

from collections.abc import Iterator

from onnx import TensorProto

from pii_installer.onnx.builder import GraphBuilder, attribute
from pii_installer.tuning.trace import Trace

SKIP_NORMS = ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
_DEFAULT_EPSILON = 1e-12


def split_skip_norms(graph: GraphBuilder) -> int:
    """Replace each norm that adds its own residual, which takes four times as long so, and count them."""
    nodes = graph.nodes(*SKIP_NORMS)
    for node in nodes:
        # After these come the scale, a layer norm's offset, and a bias for the sum.
        value, residual, *rest = node.input
        bias_at = 2 if node.op_type == SKIP_NORMS[0] else 1
        total = graph.emit("Add", value, residual)
        for bias in filter(None, rest[bias_at:]):
            total = graph.emit("Add", total, bias)
        epsilon = attribute(node, "epsilon", _DEFAULT_EPSILON)
        normed = graph.emit(
            node.op_type.removeprefix("Skip"), total, *rest[:bias_at], axis=-1, epsilon=epsilon
        )
        graph.redirect(node.output[0], normed)
        for name in filter(None, node.output[3:]):
            graph.redirect(name, total)
    return len(nodes)


def fuse_norms(graph: GraphBuilder, trace: Trace) -> int:
    """Replace each `weight * (x / sqrt(mean(x²) + epsilon))`, and count them."""
    count = 0
    for node in graph.nodes("Mul"):
        for weight, normed in graph.operands(node.output[0], "Mul"):
            tensor = graph.constant(weight)
            if tensor is None or tensor.data_type != TensorProto.FLOAT:
                continue
            for value, root in _quotients(graph, trace, normed):
                epsilon = _epsilon(graph, trace, value, root)
                if epsilon is not None and tuple(tensor.dims) == trace.shapes[value][-1:]:
                    fused = graph.emit(
                        "SimplifiedLayerNormalization", value, weight, axis=-1, epsilon=epsilon
                    )
                    graph.redirect(node.output[0], fused)
                    count += 1
    return count


def _quotients(graph: GraphBuilder, trace: Trace, name: str) -> Iterator[tuple[str, str]]:
    if (division := graph.producer(name, "Div")) is not None:
        yield division.input[0], division.input[1]
    for value, factor in graph.operands(name, "Mul"):
        inverse = graph.producer(factor, "Reciprocal", "Div")
        if inverse is not None and (len(inverse.input) == 1 or trace.number(graph, inverse.input[0]) == 1):
            yield value, inverse.input[-1]


def _epsilon(graph: GraphBuilder, trace: Trace, value: str, root: str) -> float | None:
    """The epsilon, if `root` is the root mean square of `value` along its last axis."""
    if (sqrt := graph.producer(root, "Sqrt")) is None or value not in trace.shapes:
        return None
    for averaged, epsilon in graph.operands(sqrt.input[0], "Add"):
        mean = graph.producer(averaged, "ReduceMean")
        if mean is None or trace.shapes[mean.output[0]] != (*trace.shapes[value][:-1], 1):
            continue
        axis = trace.number(graph, mean.input[1]) if len(mean.input) > 1 else attribute(mean, "axes", [0])[0]
        square = graph.producer(mean.input[0], "Pow")
        if (
            axis in (-1, len(trace.shapes[value]) - 1)
            and square is not None
            and graph.source(square.input[0]) == graph.source(value)
            and trace.number(graph, square.input[1]) == 2
        ):
            return trace.number(graph, epsilon)
    return None
