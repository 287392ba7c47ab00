"""Quantise an exported graph the way that AstrLink's PII-Tracer INT4 was quantised."""

from collections.abc import Mapping

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

BLOCK = 32
Floats = NDArray[np.float32]


def quantise(model: onnx.ModelProto, activations: Mapping[str, Floats], rank: int = 64) -> None:
    """Give the embedding and each projection 4-bit weights, and each projection a low-rank residual.

    `activations` holds sample inputs by the name of the projection's weight. Other products stay FP32.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    replaced = set()
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in activations:
            name = node.input[1]
            new, tensors = _projection(node, numpy_helper.to_array(weights[name]), activations[name], rank)
        elif node.op_type == "Gather" and node.input[0].endswith("embed_tokens.weight"):
            name = node.input[0]
            new, tensors = _embedding(node, numpy_helper.to_array(weights[name]))
        else:
            nodes.append(node)
            continue
        replaced.add(name)
        nodes += new
        graph.initializer.extend(tensors)
    del graph.node[:]
    graph.node.extend(nodes)
    for entries in (graph.initializer, graph.value_info):
        for index in reversed(range(len(entries))):
            if entries[index].name in replaced:
                del entries[index]
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _round(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Symmetric round-to-nearest: the value of largest magnitude in each block becomes -8."""
    blocks = rows.reshape(len(rows), -1, BLOCK)
    largest = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1)
    scales = np.where(largest == 0, 1, largest / -8).astype(np.float32)
    return np.rint(blocks / scales).clip(-8, 7).astype(np.int8), scales


def _pack(nibbles: NDArray[np.int8]) -> NDArray[np.uint8]:
    low = nibbles.view(np.uint8) & 15
    return (low[..., 0::2] | low[..., 1::2] << 4).astype(np.uint8)


def _projection(
    node: onnx.NodeProto, weight: Floats, samples: Floats, rank: int
) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    depth, width = weight.shape
    levels, scales = _round(np.ascontiguousarray(weight.T))
    error = weight - (levels * scales).reshape(width, depth).T
    up = _right_singular_vectors(samples @ error, rank)

    name, source, stored = f"{node.name}_Q4", node.input[0], node.input[1]
    fix = f"{name}_correction_"
    tensors: dict[str, NDArray[np.generic]] = {
        f"{stored}_Q4": _pack(levels + np.int8(8)),
        f"{stored}_scales": scales[..., 0],
        f"{fix}a_f16": (error @ up.T).astype(np.float16),
        f"{fix}b_f16": up.astype(np.float16),
    }
    nodes = [
        helper.make_node(
            "MatMulNBits",
            [source, f"{stored}_Q4", f"{stored}_scales"],
            [f"{fix}base"],
            name,
            domain="com.microsoft",
            K=depth,
            N=width,
            bits=4,
            block_size=BLOCK,
            accuracy_level=4,
        ),
        helper.make_node("Cast", [f"{fix}a_f16"], [f"{fix}a"], f"{fix}cast_a", to=onnx.TensorProto.FLOAT),
        helper.make_node("Cast", [f"{fix}b_f16"], [f"{fix}b"], f"{fix}cast_b", to=onnx.TensorProto.FLOAT),
        helper.make_node("MatMul", [source, f"{fix}a"], [f"{fix}narrow"], f"{fix}down"),
        helper.make_node("MatMul", [f"{fix}narrow", f"{fix}b"], [f"{fix}wide"], f"{fix}up"),
        helper.make_node("Add", [f"{fix}base", f"{fix}wide"], list(node.output), f"{fix}add"),
    ]
    return nodes, [numpy_helper.from_array(value, key) for key, value in tensors.items()]


def _right_singular_vectors(matrix: Floats, rank: int) -> Floats:
    """The top `rank` of them, from the Gram matrix of the samples: far cheaper than a full SVD."""
    _, left = np.linalg.eigh(matrix @ matrix.T)
    right = left[:, : -rank - 1 : -1].T @ matrix
    unit: Floats = right / np.linalg.norm(right, axis=1, keepdims=True)
    return unit


def _embedding(node: onnx.NodeProto, table: Floats) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    levels, scales = _round(table)
    stored = node.input[0]
    packed = onnx.TensorProto(
        name=f"{stored}_Q4",
        data_type=onnx.TensorProto.INT4,
        dims=table.shape,
        raw_data=_pack(levels).tobytes(),
    )
    gather = helper.make_node(
        "GatherBlockQuantized",
        [packed.name, node.input[1], f"{stored}_scales"],
        list(node.output),
        f"{node.name}_Q4",
        domain="com.microsoft",
        block_size=BLOCK,
        gather_axis=0,
        quantize_axis=1,
    )
    return [gather], [packed, numpy_helper.from_array(scales[..., 0], f"{stored}_scales")]
