"""Rewrite projections as INT8 products with a scale for each token.

A token's result then depends on no other token's size, so padding and batching leave it as it is.
"""

from collections.abc import Sequence

import numpy as np

from pii_installer.tuning.graph import MICROSOFT, Graph, integers, scalar
from pii_installer.tuning.projections import Projection, read_matrix
from pii_installer.tuning.rounding import TINY, Remedy, hadamard, round_weights

_ZERO = np.array(128, np.uint8)
MERGE = False


def rewrite_group(graph: Graph, group: Sequence[Projection], remedy: Remedy, saturating: bool) -> None:
    """Replace projections that read one tensor, which is then quantised once for them all."""
    values, peaks = _quantise(graph, _apply(graph, group[0].source, remedy))
    rounded = [round_weights(remedy.on_weights(read_matrix(graph, item)), saturating) for item in group]
    sizes = [len(s) for _, s in rounded]
    if MERGE:
        rounded = [(np.concatenate([a for a, _ in rounded]), np.concatenate([b for _, b in rounded]))]
    outputs = [
        graph.emit("MatMulIntegerToFloat", values, levels.T, peaks, scales / 127, _ZERO, domain=MICROSOFT)
        for levels, scales in rounded
    ]
    if len(outputs) < len(group):
        outputs = graph.emit_many("Split", [outputs[0], integers(*sizes)], len(group), axis=-1)
    for projection, output in zip(group, outputs, strict=True):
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
