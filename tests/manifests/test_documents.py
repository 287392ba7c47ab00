import json

import pytest

import standins
from pii_manifests import ModelError, documents
from pii_manifests.descriptor import Descriptor
from pii_manifests.labels import suggest_kind
from pii_manifests.manifest import InstalledManifest, installation_id


@pytest.fixture
def installed(standin):
    return json.loads((standin("pplx") / "astrlink-model.json").read_text())


@pytest.fixture
def descriptor(standin):
    return json.loads((standin("pplx", form="descriptor") / "astrlink-model.json").read_text())


def test_both_forms_are_told_apart(installed, descriptor):
    assert type(documents.parse(installed, "f")) is InstalledManifest
    assert type(documents.parse(descriptor, "f")) is Descriptor


def test_installation_id_equals_astrlinks_constant():
    revision = "7ffa9a043d54d1be65afb281eddf0ffbe629385b"
    assert (
        installation_id("openai/privacy-filter", revision, "cpu_q4")
        == "model_de5ac42e03b4af887b31a7645d3ce111"
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"surprise": 1}, "surprise"),
        ({"version": 2}, "version"),
        ({"revision": "0" * 40 + "\n"}, "revision"),
        ({"repo_id": "a/../b"}, "repo_id"),
        ({"identity": "someone/else"}, "identity"),
        ({"adapter": "mine"}, "pplx_bioes_viterbi"),
        ({"stride": 32}, "stride"),
        ({"window": 8192}, "4096"),
        ({"tag_scheme": "bio"}, "tag_scheme"),
        ({"calibration_path": "LICENSE"}, "calibration_path"),
        ({"config_path": "tokenizer.json"}, "differ"),
        ({"output_name": "input_ids"}, "output_name"),
        ({"model_path": "unlisted.onnx"}, "files"),
        ({"label_mapping": {"secret": "Not A Kind"}}, "label_mapping"),
        ({"execution": {"provider": "cpu", "static_sequence_length": 32, "pad_token_id": 0}}, "execution"),
        *[
            ({"model_path": p}, "outside")
            for p in ("../m.onnx", "/m.onnx", "C:m.onnx", "a\\m.onnx", "a//m.onnx")
        ],
    ],
)
def test_a_bad_manifest_is_refused_by_name(installed, change, named):
    with pytest.raises(ModelError, match=named) as caught:
        documents.parse(installed | change, "f")
    assert caught.value.reason == "invalid_manifest"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model_path": "model.bin"}, r"\.onnx"),
        ({"external_data_paths": ["other.data"]}, "external_data_paths"),
        ({"quantization": "int3"}, "quantization"),
        ({"name": " padded"}, "name"),
        ({"sha256": "0"}, "unknown key"),
    ],
)
def test_a_bad_variant_is_refused_by_name(descriptor, change, named):
    descriptor["variants"][0] |= change
    with pytest.raises(ModelError, match=named):
        documents.parse(descriptor, "f")


@pytest.mark.parametrize("change", [{"adapter": "hunter2-x9"}, {"window": "hunter2-x9"}, {"hunter2-x9": 1}])
def test_errors_do_not_quote_values(installed, change):
    with pytest.raises(ModelError) as caught:
        documents.parse(installed | change, "f")
    assert "hunter2" not in str(caught.value)


def test_a_relative_model_dir_starts_at_the_manifest(installed, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(installed | {"model_dir": "weights"}), "utf-8-sig")
    assert documents.load_runtime(tmp_path / "run.json").model_dir == str(tmp_path / "weights")


def test_a_later_format_asks_for_an_upgrade(installed):
    with pytest.raises(ModelError, match="upgrade"):
        documents.parse(installed | {"model_dir": ".", "runtime_format": 2, "new": 1}, "f")


def test_a_descriptor_cannot_be_run(tmp_path):
    with pytest.raises(ModelError, match="run pii-install"):
        documents.load_runtime(standins.build(tmp_path, form="descriptor"))


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff", b"{" * 5000, b'{"a":' + b"[" * 99_999, b" " * 300_000], ids=len
)
def test_a_file_that_is_no_manifest_is_refused(tmp_path, content):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(ModelError, match=r"run\.json"):
        documents.load_runtime(tmp_path / "run.json")


@pytest.mark.parametrize(
    ("label", "kind"),
    [("PER", "private_person"), ("credit-card", "payment_card"), ("ip_address", "ip_address"), ("LOC", None)],
)
def test_label_table(label, kind):
    assert suggest_kind(label) == kind
