"""Find the quantised projections of a graph, and read each as one float matrix.

FP32 products are left alone: whoever installs an FP32 variant has chosen its precision.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, TensorProto

from pii_installer.onnx.builder import Floats, GraphBuilder, attribute


@dataclass(frozen=True)
class Projection:
    """`output = source · (weight + down · up) + bias`, with every tensor given by name."""

    source: str
    output: str
    weight: str
    scales: str
    zero_points: str = ""
    bias: str = ""
    blocks: NodeProto | None = None
    """The MatMulNBits node, for weights that are quantised in blocks."""
    residual: tuple[str, str] | None = None


def find_projections(graph: GraphBuilder) -> dict[str, list[Projection]]:
    """Projections by the tensor that they read: q, k and v go together, as do gate and up."""
    residuals = dict(_residuals(graph))
    groups: dict[str, list[Projection]] = {}
    for node in graph.nodes("MatMulNBits", "DynamicQuantizeMatMul", "MatMulIntegerToFloat", "Mul"):
        found = _in_blocks(node, residuals) if node.op_type == "MatMulNBits" else _dynamic(graph, node)
        if found is not None and _is_readable(graph, found):
            groups.setdefault(found.source, []).append(found)
    return groups


def read_matrix(graph: GraphBuilder, projection: Projection) -> Floats:
    """The weights as `[outputs, inputs]`, with the residual folded in."""
    if projection.blocks is not None:
        matrix = _read_blocks(graph, projection, projection.blocks)
    else:
        matrix = graph.read(projection.weight).T.astype(np.float32, order="C")
        if projection.zero_points:
            matrix -= graph.read(projection.zero_points).reshape(-1, 1)
        matrix *= graph.read(projection.scales).reshape(-1, 1)
    if projection.residual is not None:
        down, up = (graph.read(name).astype(np.float32) for name in projection.residual)
        matrix += up.T @ down.T
    return matrix


def _input(node: NodeProto, index: int) -> str:
    return node.input[index] if index < len(node.input) else ""


def _residuals(graph: GraphBuilder) -> Iterator[tuple[str, tuple[str, tuple[str, str]]]]:
    """For each MatMulNBits output that gets `(x·A)·B` added: the sum, and A and B."""
    for node in graph.nodes("Add"):
        for left, right in graph.operands(node.output[0], "Add"):
            base, up = graph.producer(left, "MatMulNBits"), graph.producer(right, "MatMul")
            down = None if up is None else graph.producer(up.input[0], "MatMul")
            if base is None or up is None or down is None or down.input[0] != base.input[0]:
                continue
            first, second = graph.constant(down.input[1]), graph.constant(up.input[1])
            if first is None or second is None or len(first.dims) != 2:
                continue
            if list(second.dims) == [first.dims[1], attribute(base, "N")]:
                yield base.output[0], (node.output[0], (down.input[1], up.input[1]))


def _in_blocks(node: NodeProto, residuals: dict[str, tuple[str, tuple[str, str]]]) -> Projection | None:
    reordered = _input(node, 4)
    if reordered or attribute(node, "bits", 4) not in (4, 8):
        return None
    output, residual = residuals.get(node.output[0], (node.output[0], None))
    source, weight, scales = node.input[:3]
    return Projection(source, output, weight, scales, _input(node, 3), _input(node, 5), node, residual)


def _dynamic(graph: GraphBuilder, node: NodeProto) -> Projection | None:
    """ONNX Runtime's dynamic quantisation, with one scale for a whole batch, in its three spellings."""
    output = node.output[0]
    if node.op_type == "DynamicQuantizeMatMul":
        source, weight, scales = node.input[:3]
        return Projection(source, output, weight, scales, _input(node, 3), _input(node, 4))
    if node.op_type == "MatMulIntegerToFloat":
        source = _quantised_from(graph, node.input[0], node.input[2], _input(node, 4))
        found = Projection(source, output, node.input[1], node.input[3], _input(node, 5), _input(node, 6))
        return found if source else None
    for summed, both_scales in graph.operands(output, "Mul"):
        if (product := graph.producer(summed, "MatMulInteger")) is None:
            continue
        for scale, scales in graph.operands(both_scales, "Mul"):
            if source := _quantised_from(graph, product.input[0], scale, _input(product, 2)):
                return Projection(source, output, product.input[1], scales, _input(product, 3))
    return None


def _quantised_from(graph: GraphBuilder, values: str, scale: str, zero_point: str) -> str:
    node = graph.producer(values, "DynamicQuantizeLinear")
    return node.input[0] if node is not None and list(node.output) == [values, scale, zero_point] else ""


def _is_readable(graph: GraphBuilder, projection: Projection) -> bool:
    weight, scales = graph.constant(projection.weight), graph.constant(projection.scales)
    if weight is None or scales is None or scales.data_type != TensorProto.FLOAT:
        return False
    if projection.zero_points:
        zeros = graph.constant(projection.zero_points)
        if zeros is None or zeros.data_type != weight.data_type:
            return False
    return projection.blocks is not None or len(weight.dims) == 2


def _read_blocks(graph: GraphBuilder, projection: Projection, node: NodeProto) -> Floats:
    outputs, bits = attribute(node, "N"), attribute(node, "bits", 4)

    def unpack(name: str) -> Floats:
        packed = graph.read(name).reshape(outputs, -1)
        if bits == 4:
            packed = np.stack([packed & 15, packed >> 4], axis=-1).reshape(outputs, -1)
        return packed.astype(np.float32)

    levels = unpack(projection.weight).reshape(outputs, -1, attribute(node, "block_size"))
    if projection.zero_points:
        levels -= unpack(projection.zero_points)[:, : levels.shape[1], None]
    else:
        levels -= 2 ** (bits - 1)
    levels *= graph.read(projection.scales).reshape(outputs, -1, 1)
    return levels.reshape(outputs, -1)[:, : attribute(node, "K")]
