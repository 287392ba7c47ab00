"""Encoders' norms and masks: in the graph that an export writes, in stored ones, and in the worker."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from pii_installer.export import bert
from pii_installer.onnx.builder import MICROSOFT, GraphBuilder
from pii_installer.onnx.quantiser import relative_error
from pii_installer.tuning import norms, rewrite
from pii_installer.tuning.rewrite import Changes
from pii_manifests import documents
from pii_worker.cache import Cache
from pii_worker.model import session
from pii_worker.model.graph import UNMASKED_FROM, Graph
from pii_worker.model.inference import Inference
from pii_worker.model.loading import read_adapter
from pii_worker.model.tokens import Tokenizer
from pii_worker.monitor import Monitor
from tuning import tiny_bert
from tuning.exported import feeds, logits, nodes, rewritten

STORED = sorted((Path(__file__).parents[1] / "fixtures" / "bert-exports").glob("*.onnx"))
LENGTHS = [[5], [UNMASKED_FROM], [60, 60], [60, 9, 41]]


@pytest.fixture
def exported(tmp_path):
    onnx.save(bert.build(tiny_bert.CONFIG, tiny_bert.weights(), tiny_bert.INPUTS), tmp_path / "new.onnx")
    return tmp_path / "new.onnx"


def assert_only_rounded(first, second):
    for lengths in LENGTHS:
        inputs = feeds(onnx.load(first), lengths)
        assert relative_error(logits(first, inputs), logits(second, inputs)) < 0.02


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_a_stored_export_runs_as_a_new_one_does_and_gives_its_weights_back(stored, exported):
    assert_only_rounded(stored, exported)
    for recovered in map(bert.read_weights, (stored, exported)):
        assert recovered.keys() == tiny_bert.weights().keys()
        for name, value in tiny_bert.weights().items():
            np.testing.assert_allclose(recovered[name], value, atol=np.abs(value).max() / 100)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_tuning_gives_a_stored_export_the_faster_operators(stored, tmp_path):
    original, tuned, changes = rewritten(onnx.load(stored), tmp_path, int8=True)
    assert changes == Changes(0, 2, 0, 4)
    assert not nodes(onnx.load(tuned), "SkipLayerNormalization")
    assert_only_rounded(original, tuned)


def test_a_new_export_needs_no_tuning_and_the_runtime_leaves_its_norms_alone(exported, tmp_path, monkeypatch):
    assert rewrite.load(exported) is None
    settings = session.onnxruntime.SessionOptions()
    settings.optimized_model_filepath = str(tmp_path / "run.onnx")
    monkeypatch.setattr(session.onnxruntime, "SessionOptions", lambda: settings)
    session.open_session(exported, 1)
    assert len(nodes(onnx.load(tmp_path / "run.onnx"), "LayerNormalization")) == 5


@pytest.mark.parametrize(("op_type", "vectors"), [(norms.SKIP_NORMS[0], 3), (norms.SKIP_NORMS[1], 2)])
@pytest.mark.parametrize("left_out", [0, 1])
def test_a_split_norm_gives_the_same_result_and_the_same_sum(tmp_path, op_type, vectors, left_out):
    random = np.random.RandomState(0)
    graph = GraphBuilder.token_classifier("test", tiny_bert.INPUTS, 8)
    rows = [graph.emit("Gather", random.randn(256, 8).astype(np.float32), "input_ids") for _ in range(2)]
    rest = [graph.add_constant(random.randn(8).astype(np.float32)) for _ in range(vectors - left_out)]
    graph.redirect("logits", graph.emit("Add", *rows))
    model = graph.to_model()
    model.graph.initializer.extend(onnx.numpy_helper.from_array(graph.read(name), name) for name in rest)
    del model.graph.node[-1]
    model.graph.node.extend(
        [
            helper.make_node(
                op_type, [*rows, *rest], ["normed", "", "", "sum"], domain=MICROSOFT, epsilon=0.1
            ),
            helper.make_node("Mul", ["normed", "sum"], ["logits"]),
        ]
    )
    original, tuned, changes = rewritten(model, tmp_path, int8=False)
    inputs = feeds(model, [9])
    assert changes.norms == 1
    np.testing.assert_allclose(logits(tuned, inputs), logits(original, inputs), atol=1e-4)


def test_the_kernel_that_reads_a_window_does_not_depend_on_its_neighbours(exported, standin):
    manifest = documents.load_runtime(standin("hf", window=64))
    tokenizer = Tokenizer(Path(manifest.model_dir, manifest.tokenizer_path))
    adapter = read_adapter(manifest)
    weights = tiny_bert.weights()
    for name in ("classifier.weight", "classifier.bias"):
        weights[name] = np.resize(weights[name], (len(adapter.tags.letters), *weights[name].shape[1:]))
    inputs = [*tiny_bert.INPUTS, *filter(None, [manifest.input_names.token_type_ids])]
    onnx.save(bert.build(tiny_bert.CONFIG, weights, inputs), exported)
    graph = Graph(session.open_session(exported, 1), manifest, adapter, tokenizer, batching=True)
    ids = np.random.RandomState(0).randint(4, 100, 64).astype(np.int32)
    windows = [ids[:length] for length in range(UNMASKED_FROM + 12, UNMASKED_FROM - 12, -1)]
    for window, stacked in zip(windows, Inference(graph, Cache(0)).outputs(windows, Monitor()), strict=True):
        np.testing.assert_array_equal(stacked.logits, graph.run([window])[0].logits)


def test_a_little_training_survives_a_second_export(exported, tmp_path):
    name = "bert.encoder.layer.0.output.dense.weight"
    start = bert.read_weights(exported)
    change = 0.2 * np.abs(start[name]).max() / 127

    def kept(**options):
        trained = start | {name: start[name] + change * np.sign(start[name][::-1, ::-1])}
        onnx.save(bert.build(tiny_bert.CONFIG, trained, tiny_bert.INPUTS, **options), tmp_path / "again.onnx")
        moved = bert.read_weights(tmp_path / "again.onnx")[name] - start[name]
        return (moved * np.sign(start[name][::-1, ::-1])).mean() / change

    assert kept() < 0.5 < 0.75 < kept(dither=True) < 1.25
