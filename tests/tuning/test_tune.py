import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from msgspec import UNSET
from msgspec.structs import replace
from tokenizers import Tokenizer, models, pre_tokenizers

import standins
from pii_installer import tuning
from pii_installer.install import Request, install
from pii_installer.onnx import quantiser
from pii_installer.probes import SAMPLE
from pii_installer.tuning import int8, labelled, levels, measure, norms
from pii_manifests import KINDS, documents
from pii_manifests.cpu import cpu_features
from pii_manifests.files import verify_files
from pii_manifests.manifest import Execution
from pii_worker.cache import Cache
from pii_worker.model.loading import load_model
from pii_worker.model.session import RUNTIME_VERSION
from pii_worker.monitor import Monitor
from tuning.exported import BERT, LLAMA, QWEN, load, nodes


def installed(model, folder):
    """Its random head would doubt everything, so it is made to find nothing: logits alone are judged."""
    source = folder / "source"
    source.mkdir()
    (last,) = (node for node in model.graph.node if "logits" in node.output)
    last.output[0] = "unsure"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([30, 0, 0, 0, 0]), "lean"))
    model.graph.node.append(onnx.helper.make_node("Add", ["unsure", "lean"], ["logits"]))
    onnx.save(model, source / "model_int4.onnx")
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.save(str(source / "tokenizer.json"))
    config = {
        "architectures": ["TinyForTokenClassification"],
        "id2label": dict(enumerate(["O", "B-NAME", "I-NAME", "B-EMAIL", "I-EMAIL"])),
        "type_vocab_size": len(model.graph.input) - 1,
    }
    (source / "config.json").write_text(json.dumps(config))
    return install(Request(source=str(source), dest=folder / "app", tune=False), print).manifest


def tune(manifest):
    return tuning.tune(manifest, Path(manifest.model_dir, "tuned"), print)


def left_behind(manifest):
    return sorted(path.name for path in Path(manifest.model_dir).glob("tuned/*"))


def outcomes(manifest):
    return [" ".join(note.split()[:2]) for note in manifest.tuning.notes[:-1]]


@pytest.fixture
def seconds(monkeypatch):
    """Lets tiny graphs be tuned, and stands in for the clock: the time of each graph, by its name."""
    times = {"model_int4": 10, "int8": 4, "fused": 8}
    real = measure.Bench.measure
    monkeypatch.setattr(tuning, "_SMALLEST_BYTES", 0)
    monkeypatch.setattr(measure, "_RUNS", 1)
    monkeypatch.setattr(measure, "labelled_texts", lambda: labelled.labelled_texts()[::-8][::-1])
    monkeypatch.setattr(
        measure.Bench,
        "measure",
        lambda bench, path: dataclasses.replace(real(bench, path), seconds=times[path.stem]),
    )
    return times


@pytest.mark.parametrize("name", [QWEN, LLAMA, BERT])
def test_a_faster_graph_that_agrees_is_recorded_and_the_worker_runs_it(tmp_path, seconds, name):
    manifest = tune(installed(load(name), tmp_path))
    kept = manifest.tuning
    assert (kept.level, kept.model_path, kept.speedup, kept.batching) == (
        "int8",
        "tuned/int8.onnx",
        2.5,
        True,
    )
    assert (kept.runtime_version, kept.cpu_features) == (RUNTIME_VERSION, cpu_features())
    assert [Path(entry.path).name for entry in kept.files] == left_behind(manifest)
    verify_files(Path(manifest.model_dir), kept.files)
    assert load_model(manifest, Cache(0), 1, None).tuning_level == "int8"


def test_damaging_int8_is_rejected_for_fusion_alone(tmp_path, seconds, monkeypatch):
    read = int8.read_matrix
    monkeypatch.setattr(int8, "read_matrix", lambda graph, projection: -read(graph, projection))
    manifest = tune(installed(load(QWEN), tmp_path))
    assert outcomes(manifest) == ["int8: rejected", "fused: passes"]
    assert left_behind(manifest) == ["fused.onnx", "fused.onnx.data"]


def test_after_a_damaging_fusion_the_original_stays(tmp_path, seconds, monkeypatch):
    monkeypatch.setattr(norms, "_epsilon", lambda *_: 5.0)
    manifest = tune(installed(load(QWEN), tmp_path))
    assert outcomes(manifest) == ["int8: rejected", "fused: rejected"]
    assert (manifest.tuning.level, left_behind(manifest)) == ("original", [])


@pytest.mark.parametrize(("int8_seconds", "level"), [(7, "int8"), (9, "fused"), (12, "fused")])
def test_after_a_small_gain_the_faster_of_int8_and_fusion_wins(tmp_path, seconds, int8_seconds, level):
    seconds["int8"] = int8_seconds
    manifest = tune(installed(load(QWEN), tmp_path))
    assert manifest.tuning.level == level
    assert left_behind(manifest) == [f"{level}.onnx", f"{level}.onnx.data"]


def test_with_no_gain_the_original_stays(tmp_path, seconds):
    seconds["model_int4"] = seconds["int8"] * (levels.MIN_SPEEDUP - 0.01)
    manifest = tune(installed(load(QWEN), tmp_path))
    assert (manifest.tuning.level, manifest.tuning.model_path) == ("original", None)
    assert left_behind(manifest) == []


def test_a_rewrite_that_does_not_run_is_rejected(tmp_path, seconds, monkeypatch):
    monkeypatch.setattr(quantiser, "_ZERO", np.array(128, np.int64))
    manifest = tune(installed(load(QWEN), tmp_path))
    assert "does not run" in manifest.tuning.notes[0]
    assert manifest.tuning.level == "fused"


def ignoring_the_mask(model):
    for softmax in nodes(model, "Softmax"):
        (masking,) = (node for node in model.graph.node if softmax.input[0] in node.output)
        softmax.input[0] = masking.input[0]
    return model


def fixed_at_one_row(model):
    for item in model.graph.input:
        item.type.tensor_type.shape.dim[0].dim_value = 1
    return model


@pytest.mark.parametrize(
    ("make", "batching"),
    [
        (lambda: load(QWEN), True),
        (lambda: load(BERT), False),
        (lambda: ignoring_the_mask(load(QWEN)), False),
        (lambda: fixed_at_one_row(load(QWEN)), False),
    ],
    ids=["rows apart", "one scale for a batch", "mask ignored", "batch fixed"],
)
def test_batching_is_allowed_only_where_it_changes_nothing(tmp_path, make, batching):
    manifest = tune(installed(make(), tmp_path))
    assert "too small" in manifest.tuning.notes[0]
    assert manifest.batching is batching


@pytest.mark.parametrize("family", ["hf", "openai", "guard"])
def test_a_graph_with_no_known_pattern_is_only_probed(tmp_path, seconds, family):
    manifest = tune(documents.load_runtime(standins.build(tmp_path, family)))
    assert manifest.tuning.notes == (
        "the original graph is kept, since it has nothing left to fuse or to quantise",
    )
    assert left_behind(manifest) == []


def test_a_graph_for_an_accelerator_is_not_touched(tmp_path):
    manifest = documents.load_runtime(standins.build(tmp_path, "hf"))
    assert manifest.execution is UNSET
    static = Execution(provider="directml", static_sequence_length=manifest.window, pad_token_id=0)
    result = tune(replace(manifest, execution=static))
    assert (result.tuning.level, result.batching) == ("original", False)


def test_the_gate_sees_labels_that_the_manifest_ignores(tmp_path):
    manifest = documents.load_runtime(standins.build(tmp_path, "hf"))
    ignoring = replace(manifest, label_mapping=dict.fromkeys(manifest.label_mapping))
    text = "ask Alice"
    texts = [labelled.parse(text), labelled.parse("word " * 30)]
    reading, _ = measure.Bench(ignoring, texts).measure(tmp_path / manifest.model_path).readings
    assert [text[span.start : span.end] for span in reading.spans] == ["Alice"]


def test_the_gate_has_hundreds_of_values_and_none_that_rewrites_are_fitted_to():
    *short, long = labelled.labelled_texts()
    values = [text[value.start : value.end] for text, its in short for value in its]
    assert len(values) > 250
    assert {value.label for _, its in short for value in its} == set(KINDS)
    assert [value for value in values if value in SAMPLE] == []
    assert not any("«" in text or "»" in text for text, _ in (*short, long))


def test_a_graph_that_the_first_release_tuned_still_runs(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "release-0.1-tuned", tmp_path / "model")
    stored = documents.load_runtime(tmp_path / "model" / "run.json")
    here = replace(stored.tuning, runtime_version=RUNTIME_VERSION, cpu_features=cpu_features())
    tuned, original = (
        load_model(replace(stored, tuning=record), Cache(0), 1, None) for record in (here, None)
    )
    assert (tuned.tuning_level, original.tuning_level) == ("int8-half", "original")
    before, after = (next(model.logits("Ask Ada Byron today", Monitor())[1]) for model in (original, tuned))
    assert 0 < quantiser.relative_error(before, after) < 0.1
