"""Ids and bytes that must equal AstrLink's."""

import hashlib
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import standins
from pii_installer.sources import hub
from pii_installer.steps import choose, stage, verify
from pii_installer.steps.local_origin import local_origin
from pii_manifests import catalog
from pii_manifests.manifest import installation_id
from pii_manifests.values import role_paths

PINS = {
    ("pii-tracer", "cpu_int4"): ("model_0df47a18f9ae444baa8cd1b2af8ebba0", 471931100, 1024),
    ("pii-tracer", "cpu_fp32"): ("model_12c02f9214093db4a4066d77e32c07dc", 2403057465, 4096),
    ("privacy-filter", "cpu_q4"): ("model_de5ac42e03b4af887b31a7645d3ce111", 945151948, 4096),
    ("privacy-filter", "cpu_int8"): ("model_8c0099a3d8f748ce6ef539882b658056", 1646075888, 4096),
    ("astrlink-guard", "cpu_int8"): ("model_ffa8816afbbc3c8fd172256b35000666", 38971636, 512),
    ("astrlink-guard", "cpu_fp32"): ("model_caf5fb0b98cf5215450fc560c8976c5b", 149179699, 512),
}
TRACER = catalog.entries()[0]


def test_the_catalog_gives_astrlinks_ids_sizes_and_windows():
    assert {
        (e.name, e.variant.id): (
            installation_id(e.repo_id, e.revision, e.variant.id),
            sum(file.size for file in e.files),
            e.variant.window,
        )
        for e in catalog.entries()
        if not e.export_as
    } == PINS


def test_the_catalog_pins_every_file_and_has_one_default_for_each_name():
    for entry in catalog.entries():
        checkpoint = ["config.json", "tokenizer.json", "model.safetensors"]
        needed = checkpoint if entry.export_as else role_paths(entry.variant)
        assert set(needed) <= {file.path for file in entry.files}
    defaults = [entry.name for entry in catalog.entries() if entry.variant.recommended]
    assert defaults == ["pii-tracer", "privacy-filter", "astrlink-guard"]


@pytest.fixture
def pinned_hashes(monkeypatch):
    """A stand-in's files pass for PII-Tracer's, whose sizes and hashes are known."""
    pins = {file.path: file for file in TRACER.files}
    monkeypatch.setattr(
        verify, "_hash_files", lambda _, paths: {p: pins.get(p, pins["LICENSE"]) for p in paths}
    )
    monkeypatch.setattr(stage, "verify_files", lambda *_: None)
    monkeypatch.setattr(stage, "run_sample", lambda _: None)


@pytest.mark.parametrize("described", [False, True])
def test_pii_tracer_in_a_folder_gets_astrlinks_revision(install, tmp_path, pinned_hashes, described):
    form = "descriptor" if described else None
    source = standins.build(tmp_path / "model", "pplx", form=form, window=1024, stride=128)
    manifest = install(source).manifest
    assert manifest.identity == "local/model-eda5e508ab96@eda5e508ab963e71d68737eac536f2d4a401bcd2#cpu_int4"
    assert manifest.installation_id == "model_aa700243d2c37e012a1c154e436fcaff"


def test_pii_tracer_from_the_catalog_is_written_as_astrlink_writes_it(
    install, tmp_path, pinned_hashes, monkeypatch
):
    source = standins.build(tmp_path / "model", "pplx", form=None)
    (source / "tokenizer_config.json").write_text("{}")
    monkeypatch.setattr(hub.Repository, "fetch", lambda _, path: source / path)
    files = ",".join(f'{{"path":"{f.path}","size":{f.size},"sha256":"{f.sha256}"}}' for f in TRACER.files)
    repo, revision = "QuantumNous/astrlink-pii-tracer-int4", "0f9a56fc32062ea5827f4d908e7afaa22b88c902"
    assert (install("pii-tracer").folder / "astrlink-model.json").read_text() == (
        '{"version":1,"installation_id":"model_0df47a18f9ae444baa8cd1b2af8ebba0",'
        f'"identity":"{repo}@{revision}#cpu_int4","repo_id":"{repo}","revision":"{revision}",'
        '"variant_id":"cpu_int4","adapter":"pplx_bioes_viterbi","model_path":"model_int4.onnx",'
        '"external_data_paths":["model_int4.onnx.data"],"tokenizer_path":"tokenizer.json",'
        '"config_path":"config.json","calibration_path":null,"secret_rules_path":null,'
        '"secret_calibration_path":null,"tag_scheme":"bioes","window":1024,"stride":128,'
        '"max_request_tokens":131072,'
        '"input_names":{"input_ids":"input_ids","attention_mask":"attention_mask","token_type_ids":null},'
        '"output_name":"logits","label_mapping":{"account_number":"account","other_pii":null,'
        '"private_address":"private_address","private_date":"private_date","private_email":"email",'
        '"private_person":"private_person","private_phone":"phone","private_url":"url",'
        f'"secret":"common_secret"}},"files":[{files}]}}'
    )
    assert [file.path for file in TRACER.files] == [
        *("model_int4.onnx", "model_int4.onnx.data", "config.json"),
        *("tokenizer.json", "tokenizer_config.json", "LICENSE"),
    ]


def test_a_local_revision_covers_every_variant_and_escapes_as_astrlink_does(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"architectures": ["BertForTokenClassification"]}))
    paths = ["a_fp16.onnx", "é&.onnx", "config.json", "tokenizer.json"]
    found = choose.make_plan(SimpleNamespace(name="", paths=paths, fetch=lambda _: Path(config)), None)
    assets = {
        variant: [verify.FileEntry(variant.model_path, 100_000_000, "0" * 64)]
        for variant in (*found.siblings, found.variant)
    }

    def expected(id_, name, quantization, ram, path):
        return (
            f'{{"id":"{id_}","name":"{name}","quantization":"{quantization}","estimated_ram_bytes":{ram},'
            f'"model_path":"{path}","external_data_paths":null,"tokenizer_path":"tokenizer.json",'
            '"config_path":"config.json","calibration_path":null,"secret_rules_path":null,'
            '"secret_calibration_path":null,"tag_scheme":"bio","window":512,"stride":128,'
            '"max_request_tokens":131072,"input_names":{"input_ids":"input_ids",'
            '"attention_mask":"attention_mask","token_type_ids":null},"output_name":"logits",'
            f'"assets":[{{"path":"{path}","size":100000000,"sha256":"{"0" * 64}"}}]}}'
        )

    cpu = expected("cpu_fp32", "CPU FP32", "fp32", 300_000_000, "é\\u0026.onnx")
    gpu = expected("gpu_f16", "GPU F16", "f16", 256 << 20, "a_fp16.onnx")
    document = f'{{"version":1,"adapter":"hf_token_classification","variants":[{cpu},{gpu}]}}'
    assert local_origin(found.family, assets).revision == hashlib.sha256(document.encode()).hexdigest()[:40]


def test_guard_at_its_earlier_pin_is_still_the_catalogs_model():
    entry = catalog.find("QuantumNous/astrlink-guard", "33dfcc586f8a50529e98ce5fe2ba46836dbeab8f", "cpu_int8")
    assert (entry.name, entry.files) == ("astrlink-guard", catalog.default("astrlink-guard").files)
    assert (
        installation_id(entry.repo_id, entry.revision, "cpu_int8") == "model_62e1cd24e97e9c8c3c3c1a16ad77778d"
    )
