import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from pii_installer.onnx.quantiser import relative_error
from pii_installer.tuning import rewrite
from pii_installer.tuning.rewrite import Changes
from tuning.exported import BERT, LLAMA, QWEN, feeds, load, logits, nodes, rewritten, set_attribute

SHAPES = [[1], [40], [40, 7, 23], [300], [300, 290]]


def assert_same_logits(model, original, tuned):
    for lengths in SHAPES:
        inputs = feeds(model, lengths)
        np.testing.assert_allclose(logits(tuned, inputs), logits(original, inputs), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"), [(QWEN, Changes(0, 2, 4, 9)), (LLAMA, Changes(0, 2, 4, 5))], ids=[QWEN, LLAMA]
)
def test_fusions_are_exact_at_any_length_and_padding(tmp_path, name, expected):
    model = load(name, rounding=False)
    original, tuned, changes = rewritten(model, tmp_path, int8=False)
    assert changes == expected
    left = {node.op_type for node in onnx.load(tuned).graph.node}
    assert not left & {"Softmax", "IsNaN", "Pow", "Neg"}
    assert_same_logits(model, original, tuned)


def test_an_encoder_has_its_attention_fused(tmp_path):
    model = load(BERT)
    original, tuned, changes = rewritten(model, tmp_path, int8=False)
    assert changes == Changes(0, 2, 0, 0)
    for lengths in SHAPES[1:]:
        inputs = feeds(model, lengths)
        assert relative_error(logits(original, inputs), logits(tuned, inputs)) < 0.02


@pytest.mark.parametrize(("name", "projections"), [(QWEN, 14), (LLAMA, 14), (BERT, 13)])
def test_int8_is_close_and_no_row_depends_on_another(tmp_path, name, projections):
    model = load(name)
    original, tuned, changes = rewritten(model, tmp_path, int8=True)
    assert changes.projections == projections
    saved = onnx.load(tuned)
    assert not nodes(saved, "MatMulNBits") + nodes(saved, "DynamicQuantizeLinear")
    assert not [tensor.name for tensor in saved.graph.initializer if "correction" in tensor.name]

    inputs = feeds(model, [40, 7, 23])
    stacked = logits(tuned, inputs)
    assert relative_error(logits(original, inputs), stacked) < 0.08
    last = {key: rows[2:] for key, rows in inputs.items()}
    np.testing.assert_array_equal(logits(tuned, last), stacked[-23:])


def test_the_tuned_graph_needs_none_of_the_originals_files(tmp_path):
    model = load(QWEN)
    original, tuned, _ = rewritten(model, tmp_path, int8=True)
    inputs = feeds(model, [9])
    expected = logits(tuned, inputs)
    original.unlink()
    (tmp_path / "weights").unlink()
    np.testing.assert_array_equal(logits(tuned, inputs), expected)


def test_names_do_not_matter(tmp_path):
    model = load(QWEN)
    graph = model.graph
    kept = {item.name for item in (*graph.input, *graph.output)}
    names = {}

    def renamed(name):
        return name if name in kept else names.setdefault(name, f"tuned_{len(names)}_constant")

    for item in (*graph.initializer, *graph.value_info):
        item.name = renamed(item.name)
    for node in graph.node:
        node.name = ""
        node.input[:], node.output[:] = map(renamed, list(node.input)), map(renamed, list(node.output))
    original, tuned, changes = rewritten(model, tmp_path, int8=True)
    assert changes == Changes(14, 2, 4, 9)
    inputs = feeds(model, [40])
    assert relative_error(logits(original, inputs), logits(tuned, inputs)) < 0.08


def with_constant(model, node, index, value):
    model.graph.initializer.append(numpy_helper.from_array(value, "changed"))
    node.input[index] = "changed"


def fourth_power(model):
    with_constant(model, nodes(model, "Pow")[0], 1, np.array(4, np.float32))


def rotation_without_a_sign(model):
    nodes(model, "Neg")[0].op_type = "Abs"


def softmax_over_queries(model):
    set_attribute(nodes(model, "Softmax")[0], "axis", 2)


def key_heads_tiled(model):
    """Heads 0 1 0 1 where the usual order is 0 0 1 1."""
    producers = {node.output[0]: node for node in model.graph.node}
    rotated = [
        node
        for node in nodes(model, "Unsqueeze")
        if node.input[0] in producers and producers[node.input[0]].op_type == "Add"
    ]
    with_constant(model, rotated[0], 1, np.array([1]))
    del model.graph.value_info[:]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (fourth_power, Changes(0, 2, 4, 8)),
        (rotation_without_a_sign, Changes(0, 2, 3, 9)),
        (softmax_over_queries, Changes(0, 1, 4, 9)),
        (key_heads_tiled, Changes(0, 1, 4, 9)),
    ],
)
def test_a_pattern_that_only_looks_alike_is_left_alone(tmp_path, change, expected):
    model = load(QWEN, rounding=False)
    change(model)
    original, tuned, changes = rewritten(model, tmp_path, int8=False)
    assert changes == expected
    assert_same_logits(model, original, tuned)


def test_a_rewritten_or_very_old_graph_is_not_taken_up(tmp_path):
    _, tuned, _ = rewritten(load(QWEN), tmp_path, int8=True)
    assert rewrite.load(tuned) is None
    old = load(BERT)
    old.opset_import[0].version = 12
    onnx.save(old, tmp_path / "old.onnx")
    assert rewrite.load(tmp_path / "old.onnx") is None
