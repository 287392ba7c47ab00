"""Rewrite projections as INT8 products with a scale for each token.

A token's result then depends on no other token's size, so padding and batching leave it as it is.
"""

from collections.abc import Sequence

import numpy as np

from pii_installer.tuning.graph import MICROSOFT, Graph, integers, scalar
from pii_installer.tuning.projections import Projection, read_matrix
from pii_installer.tuning.rounding import TINY, Remedy, hadamard, round_weights

_ZERO = np.array(128, np.uint8)


def rewrite_group(graph: Graph, group: Sequence[Projection], remedy: Remedy, saturating: bool) -> None:
    """Replace projections that read one tensor, which is then quantised once for them all.

    Joining their weights as well gains nothing: splitting the result costs what the single product saves.
    """
    values, peaks = _quantise(graph, _apply(graph, group[0].source, remedy))
    for projection in group:
        levels, scales = round_weights(remedy.on_weights(read_matrix(graph, projection)), saturating)
        output = graph.emit(
            "MatMulIntegerToFloat", values, levels.T, peaks, scales / 127, _ZERO, domain=MICROSOFT
        )
        # The operator's own bias input would be multiplied by the token's scale.
        if projection.bias:
            output = graph.emit("Add", output, projection.bias)
        graph.redirect(projection.output, output)


def _apply(graph: Graph, name: str, remedy: Remedy) -> str:
    if remedy.smoothing is not None:
        name = graph.emit("Mul", name, remedy.smoothing)
    if remedy.block:
        blocks = graph.emit("Reshape", name, integers(-1, remedy.block))
        rotated = graph.emit("MatMul", blocks, hadamard(remedy.block))
        name = graph.emit("Reshape", rotated, graph.emit("Shape", name))
    return name


def _quantise(graph: Graph, name: str) -> tuple[str, str]:
    def reduce(op_type: str) -> str:
        if graph.opset >= 18:
            return graph.emit(op_type, name, integers(-1))
        return graph.emit(op_type, name, axes=[-1])

    peaks = graph.emit("Max", reduce("ReduceMax"), graph.emit("Neg", reduce("ReduceMin")), scalar(TINY))
    return graph.emit("QuantizeLinear", graph.emit("Div", name, peaks), scalar(1 / 127), _ZERO), peaks
