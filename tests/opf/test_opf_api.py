import json
import shutil
import subprocess

import onnxruntime
import pytest

import standins
from pii_manifests import catalog, documents
from pii_manifests.manifest import installation_id
from pii_manifests.store import installation_folder, store_root
from pii_worker import ModelError
from pii_worker.model.decoding import Entity
from pii_worker.opf import OPF, DecodeOptions, checkpoints, redact, redactor
from pii_worker.opf.results import make_result

TEXT = "😀 ask Alice Wu, or ada@example.com: hunter"
MASKED = "😀 ask <PRIVATE_PERSON>, or ada@example.com: <SECRET>"


def test_the_result_is_the_models_alone_in_opfs_schema(manifest):
    def span(label, value):
        start = TEXT.index(value)
        place = {"start": start, "end": start + len(value)}
        return {"label": label, **place, "text": value, "placeholder": f"<{label.upper()}>"}

    expected = {
        "schema_version": 1,
        "summary": {
            "output_mode": "typed",
            "span_count": 2,
            "by_label": {"private_person": 1, "secret": 1},
            "decoded_mismatch": False,
        },
        "text": TEXT,
        "detected_spans": [span("private_person", "Alice Wu"), span("secret", "hunter")],
        "redacted_text": MASKED,
    }
    result = OPF(model=manifest).redact(TEXT)
    assert result.to_dict() == expected
    assert result.to_json() == json.dumps(expected, indent=2, ensure_ascii=False)


def test_spans_are_not_repaired(manifest):
    assert OPF(model=manifest, output_text_only=True).redact("to Quorra") == "to <PRIVATE_PERSON>rra"


def test_setters_chain(manifest):
    opf = OPF().set_model_path(manifest).set_device(device="cpu").set_output_mode("redacted")
    assert opf.redact(TEXT).summary["by_label"] == {"redacted": 2}
    assert opf.trim_whitespace(False).output_text_only().redact("ask Zed now") == "ask<REDACTED> now"


def test_decoding_can_be_set_for_one_call(manifest, never_start):
    opf = OPF(model=manifest, output_text_only=True)
    assert opf.redact(TEXT, decode=DecodeOptions(viterbi_calibration_path=never_start)) == TEXT
    assert opf.redact(TEXT) == MASKED
    assert opf.set_viterbi_decoder(never_start).redact(TEXT) == TEXT
    assert opf.redact(TEXT, decode=DecodeOptions(viterbi_calibration_path=None)) == MASKED
    assert opf.redact(TEXT, decode=DecodeOptions(decode_mode="argmax")) == MASKED


@pytest.mark.parametrize("window", [None, 1, 7])
def test_long_empty_and_broken_texts(manifest, window):
    opf = OPF(model=manifest, context_window_length=window, output_text_only=True)
    assert opf.redact(f"{TEXT}\ud800\r\n" * 5) == f"{MASKED}\ud800\r\n" * 5
    assert opf.redact("") == ""


def test_a_span_that_shares_a_character_with_the_last_is_still_masked():
    entities = [Entity(0, 2, "ticket-id", 1), Entity(1, 4, "secret", 1), Entity(4, 5, "secret", 1)]
    assert make_result("王芳12 x", entities, "typed", trim=True).redacted_text == "<TICKET_ID><SECRET> x"


@pytest.mark.parametrize(
    "wrong", [{"output_mode": "plain"}, {"decode_mode": "beam"}, {"context_window_length": 0}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        OPF(**wrong)


@pytest.mark.parametrize("device", ["cuda", "cuda:1", "mps"])
def test_an_unavailable_device_fails_before_anything_is_installed(device, tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(ModelError, match=f"{device}.*cpu"):
        OPF(device=device).redact("Alice")
    assert not (tmp_path / "store").exists()


def test_the_function_uses_the_checkpoint_in_the_environment(manifest, monkeypatch):
    monkeypatch.setenv("OPF_CHECKPOINT", str(manifest))
    monkeypatch.setattr(redactor, "_shared", OPF)
    assert redact(TEXT) == MASKED


def test_a_folder_is_installed_once_and_again_when_that_no_longer_holds(tmp_path, monkeypatch):
    installs, run = [], subprocess.run

    def untuned(command, **options):
        installs.append(command)
        return run([*command, "--no-tune"], **options)

    def masked():
        return OPF(model=folder).redact("Alice and Zed").redacted_text, len(installs)

    monkeypatch.setattr(subprocess, "run", untuned)
    folder = standins.build(tmp_path / "model", "openai", form=None, words={"Alice": "person"})
    assert masked() == masked() == ("<PRIVATE_PERSON> and Zed", 1)
    shutil.rmtree(folder)
    standins.build(folder, "openai", form=None, words={"Zed": "person"})
    assert masked() == ("Alice and <PRIVATE_PERSON>", 2)
    shutil.rmtree(tmp_path / "store/installations")
    assert masked() == ("Alice and <PRIVATE_PERSON>", 3)


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no checkpoint at"), ("empty", "cannot install.*holds no")]
)
def test_a_bad_checkpoint_is_explained(tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ModelError, match=cause):
        OPF(model=tmp_path / name).redact("Alice")


@pytest.fixture
def installs(monkeypatch, manifest):
    """What pii-install is asked for. It gives the stand-in, whatever that is."""
    sources = []

    def install(source, output):
        sources.append(source)
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(documents.encode(documents.load_runtime(manifest)))

    monkeypatch.setattr(checkpoints, "_install", install)
    return sources


def test_only_a_model_that_is_named_is_downloaded(installs, tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="not installed; run `pii-install privacy-filter`"):
        OPF().redact(TEXT)
    (tmp_path / ".opf/privacy_filter").mkdir(parents=True)
    (tmp_path / ".opf/privacy_filter/model.safetensors").touch()
    with pytest.raises(ModelError, match=r"no tokenizer\.json.*set OPF_CHECKPOINT"):
        OPF().redact(TEXT)
    assert installs == []
    monkeypatch.chdir(tmp_path)
    (tmp_path / "privacy-filter").mkdir()
    assert OPF(model="privacy-filter").redact(TEXT).redacted_text == MASKED
    assert installs == ["privacy-filter"]


def test_the_published_model_is_the_default_once_it_is_installed(installs, manifest, tmp_path):
    entry = catalog.default("privacy-filter")
    folder = installation_folder(
        store_root(), installation_id(entry.repo_id, entry.revision, entry.variant.id)
    )
    folder.mkdir(parents=True)
    (folder / "run.json").write_bytes(documents.encode(documents.load_runtime(manifest)))
    assert (OPF().redact(TEXT).redacted_text, installs) == (MASKED, [])
    (tmp_path / ".opf/privacy_filter").mkdir(parents=True)
    (tmp_path / ".opf/privacy_filter/model.safetensors").touch()
    assert (OPF().redact(TEXT).redacted_text, installs) == (MASKED, [])
    (tmp_path / ".opf/privacy_filter/USAGE.txt").touch()
    with pytest.raises(ModelError, match="set OPF_CHECKPOINT"):
        OPF().redact(TEXT)
