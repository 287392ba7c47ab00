"""Each spelling of a quantised product is read as the matrix that ONNX Runtime multiplies by."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from pii_installer.onnx.builder import MICROSOFT, GraphBuilder
from pii_installer.tuning.projections import find_projections, read_matrix

INPUTS, OUTPUTS = 80, 6
random = np.random.default_rng(0)


def floats(*shape):
    return random.normal(size=shape).astype(np.float32)


def in_blocks(bits=4, zero_points=False, residual=False):
    tensors = {"w": random.integers(0, 256, (OUTPUTS, 3, 4 * bits), np.uint8), "s": floats(OUTPUTS * 3)}
    if zero_points:
        tensors["z"] = random.integers(0, 256, (OUTPUTS, 2 if bits == 4 else 3), np.uint8)
    sizes = {"K": INPUTS, "N": OUTPUTS, "bits": bits, "block_size": 32, "accuracy_level": 4 * (bits == 8)}
    output = "base" if residual else "y"
    nodes = [helper.make_node("MatMulNBits", ["x", *tensors], [output], domain=MICROSOFT, **sizes)]
    if residual:
        tensors |= {"a": floats(INPUTS, 4).astype(np.float16), "b": floats(4, OUTPUTS)}
        nodes += [
            helper.make_node("Cast", ["a"], ["a32"], to=TensorProto.FLOAT),
            helper.make_node("MatMul", ["x", "a32"], ["narrow"]),
            helper.make_node("MatMul", ["narrow", "b"], ["wide"]),
            helper.make_node("Add", ["wide", "base"], ["y"]),
        ]
    return nodes, tensors


def dynamic(spelling, per_channel):
    shape = (OUTPUTS,) if per_channel else ()
    tensors = {
        "w": random.integers(0, 256, (INPUTS, OUTPUTS), np.uint8),
        "s": np.abs(floats(*shape)),
        "z": random.integers(100, 150, shape, np.uint8),
    }
    quantise = helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "qs", "qz"])
    nodes = {
        "one": [helper.make_node("DynamicQuantizeMatMul", ["x", "w", "s", "z"], ["y"], domain=MICROSOFT)],
        "two": [
            quantise,
            helper.make_node(
                "MatMulIntegerToFloat", ["q", "w", "qs", "s", "qz", "z"], ["y"], domain=MICROSOFT
            ),
        ],
        "five": [
            quantise,
            helper.make_node("MatMulInteger", ["q", "w", "qz", "z"], ["sum"]),
            helper.make_node("Cast", ["sum"], ["real"], to=TensorProto.FLOAT),
            helper.make_node("Mul", ["qs", "s"], ["both"]),
            helper.make_node("Mul", ["real", "both"], ["y"]),
        ],
    }
    return nodes[spelling], tensors


def model_of(nodes, tensors):
    graph = helper.make_graph(
        nodes,
        "product",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", INPUTS])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["rows", OUTPUTS])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in tensors.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)


@pytest.mark.parametrize(
    "parts",
    [
        in_blocks(),
        in_blocks(zero_points=True),
        in_blocks(residual=True),
        in_blocks(bits=8),
        in_blocks(bits=8, zero_points=True),
        *(dynamic(spelling, each) for spelling in ("one", "two", "five") for each in (False, True)),
    ],
)
def test_the_matrix_is_the_operators(parts):
    model = model_of(*parts)
    graph = GraphBuilder(model, Path())
    (projection,) = find_projections(graph)["x"]
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (expected,) = session.run(None, {"x": np.eye(INPUTS, dtype=np.float32)})
    assert projection.output == "y"
    np.testing.assert_allclose(read_matrix(graph, projection).T, expected, rtol=1e-4, atol=1e-3)


def test_a_float_product_keeps_its_precision():
    model = model_of([helper.make_node("MatMul", ["x", "w"], ["y"])], {"w": floats(INPUTS, OUTPUTS)})
    assert find_projections(GraphBuilder(model, Path())) == {}


def test_a_low_rank_product_of_another_tensor_is_no_residual():
    nodes, tensors = in_blocks(residual=True)
    nodes[2].input[0] = "other"
    model = model_of([helper.make_node("Relu", ["x"], ["other"]), *nodes], tensors)
    (projection,) = find_projections(GraphBuilder(model, Path()))["x"]
    assert (projection.output, projection.residual) == ("base", None)
