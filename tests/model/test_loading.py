import json
import shutil

import msgspec
import numpy as np
import pytest

import standins
from pii_manifests.cpu import cpu_features
from pii_manifests.documents import load_runtime
from pii_manifests.files import file_entry
from pii_manifests.manifest import Execution, Tuning
from pii_manifests.values import InputNames
from pii_worker import Detector, InferenceError, ModelError, Text
from pii_worker.engine import Engine
from pii_worker.model.adapters import load_adapter
from pii_worker.model.session import RUNTIME_VERSION
from pii_worker.monitor import Monitor

replace = msgspec.structs.replace


def names(manifest, text="Alice met Zed"):
    return [text[span.start : span.end] for span in Detector(manifest).detect(text)]


@pytest.mark.parametrize(
    ("family", "config", "message"),
    [
        ("pplx", {"num_token_labels": 33}, "num_token_labels"),
        ("pplx", {"viterbi_b_bias": "high"}, "viterbi_b_bias"),
        ("pplx", {"backbone": {"use_bidirectional_attention": True, "is_causal": True}}, "bidirectional"),
        ("pplx", {"astrlink_guard_span_contract": "existing-ip-and-dynamic-url-v1"}, "does not apply"),
        ("openai", {"id2label": {"0": "O"}}, "each BIOES tag"),
        ("hf", {"id2label": {"0": "O", "1": "B-PER"}}, "each BIO tag"),
        ("hf", {"id2label": {"0": "O", "2": "B-PER"}}, "id2label"),
        ("hf", {"astrlink_guard_decoder_contract": "bio-offset-consistency-v1"}, "ten kinds"),
        ("guard", {"astrlink_guard_decoder_contract": "v2"}, "astrlink_guard_decoder_contract"),
    ],
)
def test_a_config_of_another_model_is_refused(tmp_path, family, config, message):
    with pytest.raises(ModelError, match=message):
        Detector(standins.build(tmp_path, family, config=config))


def test_calibration_must_hold_the_six_biases_once():
    config = {"id2label": dict(zip(map(str, range(33)), standins.labels_of("openai"), strict=True))}
    six = {f"transition_bias_{name}": 0 for name in standins.BIAS_NAMES}
    both = {"operating_points": {"default": {"biases": six}}, "operating_point": {"transition_biases": six}}
    for calibration in ({}, both, {"operating_point": {"transition_biases": six | {"more": 1}}}):
        with pytest.raises(ModelError, match="six biases"):
            load_adapter("openai_bioes_viterbi", "bioes", config, calibration)


@pytest.mark.parametrize(
    ("change", "reason", "message"),
    [
        ({"adapter": "astrlink_sensitive_guard"}, "unsupported_model", "astrlink_sensitive_guard"),
        ({"min_runtime": "99.1"}, "runtime_too_old", "upgrade"),
        ({"label_mapping": {"PER": "private_person"}}, "invalid_manifest", "label_mapping"),
        ({"input_names": InputNames()}, "invalid_model", "token_type_ids"),
        ({"output_name": "scores_out"}, "invalid_model", "scores_out"),
        ({"stride": 30}, "invalid_manifest", "special tokens"),
        ({"model_dir": "nowhere"}, "model_missing", "nowhere"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(standin, change, reason, message):
    with pytest.raises(ModelError, match=message) as caught:
        Detector(replace(load_runtime(standin()), **change))
    assert caught.value.reason == reason


@pytest.mark.parametrize("name", ["model_int8.onnx", "model_int8.onnx_data", "tokenizer.json", "LICENSE"])
def test_every_file_is_hashed(tmp_path, name):
    data = bytearray((standins.build(tmp_path) / name).read_bytes())
    data[-2] ^= 1
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ModelError, match=name) as caught:
        Detector(tmp_path)
    assert caught.value.reason == "checksum_mismatch"


@pytest.mark.parametrize("provider", ["cuda", "abacus"])
def test_a_missing_provider_is_named(standin, provider):
    with pytest.raises(ModelError, match=provider) as caught:
        Detector(standin(), provider=provider)
    assert caught.value.reason == "provider_unavailable"


def test_the_tuned_graph_runs_only_where_it_was_proven(standin, tmp_path):
    """This "tuned" graph knows another name, which shows which graph ran."""
    folder = shutil.copytree(standin(), tmp_path / "model")
    standins.build(folder / "tuned", words={"Zed": "person"})
    files = tuple(file_entry(folder, f"tuned/model_int8.onnx{suffix}") for suffix in ("", "_data"))
    tuning = Tuning(
        level="fused",
        model_path=files[0].path,
        files=files,
        runtime_version=RUNTIME_VERSION,
        cpu_features=cpu_features(),
    )
    manifest = replace(load_runtime(folder), tuning=tuning)
    assert names(manifest) == ["Zed"]
    for change in ({"runtime_version": "1.0.0"}, {"cpu_features": ("other",)}):
        assert names(replace(manifest, tuning=replace(tuning, **change))) == ["Alice", "Zed"]
    (folder / files[1].path).write_bytes(bytes(files[1].size))
    assert names(manifest) == ["Alice", "Zed"]


class Spy:
    def __init__(self, engine, change=lambda outputs: outputs):
        graph = engine.model()._graph
        self.session, self.change, self.shapes = graph._session, change, []
        graph._session = self

    def run(self, outputs, feed):
        self.shapes.append(feed["input_ids"].shape)
        return self.change(self.session.run(outputs, feed))


def test_a_static_graph_is_given_its_one_length(standin):
    execution = Execution(provider="cpu", static_sequence_length=32, pad_token_id=0)
    engine = Engine(replace(load_runtime(standin()), execution=execution))
    spy = Spy(engine)
    assert len(engine.detect([Text("Alice")], None, Monitor())[0].spans) == 1
    assert spy.shapes == [(1, 32)]


def test_windows_are_batched_only_if_the_install_allowed_it(standin):
    texts = [Text("word " * count + "Alice") for count in range(8)]
    results, shapes = [], []
    for batching in (False, True):
        engine = Engine(replace(load_runtime(standin()), batching=batching))
        spy = Spy(engine)
        results.append([found.spans for found in engine.detect(texts[::-1], None, Monitor())])
        shapes.append(spy.shapes)
    assert results[0] == results[1]
    assert shapes == [[(1, length) for length in range(10, 2, -1)], [(2, 12), (4, 8), (2, 4)]]


@pytest.mark.parametrize(
    "change", [lambda out: [out[0] * np.nan], lambda out: [out[0][:, 1:]], lambda _: 1 / 0]
)
def test_a_failed_inference_is_an_error_not_a_clean_text(standin, change):
    engine = Engine(standin())
    Spy(engine, change)
    with pytest.raises(InferenceError):
        engine.detect([Text("Alice")], None, Monitor())


@pytest.mark.parametrize(
    ("family", "config", "execution", "code"),
    [
        ("guard", {"astrlink_guard_decoder_contract": "v2"}, None, "invalid_decoder_contract"),
        ("guard", {"astrlink_guard_span_contract": "v2"}, None, "invalid_span_contract"),
        ("pplx", {"astrlink_guard_span_contract": "v2"}, None, "invalid_span_contract_adapter"),
        ("hf", {}, "abacus", "unsupported_execution_provider"),
        ("hf", {}, "directml", "directml_unavailable"),
        ("hf", {"id2label": {}}, None, None),
    ],
)
def test_a_failure_carries_astrlinks_word_for_it(tmp_path, family, config, execution, code):
    file = standins.build(tmp_path, family, config=config) / "astrlink-model.json"
    if execution:
        settings = {"provider": execution, "static_sequence_length": 32, "pad_token_id": 0}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"execution": settings}))
    with pytest.raises(ModelError) as caught:
        Detector(tmp_path)
    assert caught.value.astrlink_code == code
