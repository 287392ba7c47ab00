"""Installing Privacy Filter from its weights."""

import json
import re
import subprocess
import sys

import msgspec
import numpy as np
import pytest

import standins
import tiny_privacy_filter as tiny
from pii_installer.export import privacy_filter
from pii_installer.sources.hub import cached_files
from pii_manifests import ModelError, catalog
from pii_manifests.files import file_entry
from pii_manifests.manifest import installation_id

TEXT = "word and Alice and hunter"
CALIBRATION = "viterbi_calibration.json"


@pytest.fixture
def published(hub, tmp_path, monkeypatch):
    """The catalog's default, with the tiny model's hashes. The Hub has no calibration file for it."""
    entry = catalog.default("privacy-filter")
    folder = tiny.build(tmp_path / "published")
    entry = msgspec.structs.replace(entry, files=tuple(file_entry(folder, file.path) for file in entry.files))
    monkeypatch.setattr(catalog, "entries", lambda: (entry,))
    hub.publish(entry.repo_id, folder, commit=entry.revision)
    return entry


def test_the_catalog_name_exports_once_and_then_needs_no_network(cli, hub, published):
    result = cli("privacy-filter", "--require-checksums")
    manifest = result.manifest
    assert manifest.installation_id == installation_id(
        published.repo_id, published.revision, "cpu_int8_banded"
    )
    assert (manifest.batching, manifest.min_runtime) == (True, "1.23.2")
    assert result.finds(TEXT) and cli("--verify").code == 0
    hub.requests.clear()
    assert "Already installed" in cli("privacy-filter").err and hub.requests == []


def test_a_copy_of_the_weights_installs_as_the_catalog_does(install, published, tmp_path):
    by_name, by_folder = install("privacy-filter").manifest, install(tmp_path / "published").manifest
    for field in ("adapter", "variant_id", "window", "stride", "files", "label_mapping"):
        assert getattr(by_folder, field) == getattr(by_name, field)


def test_the_default_calibration_is_the_published_one(install, tmp_path):
    pins = {file for entry in catalog.entries() for file in entry.files if file.path == CALIBRATION}
    assert len(pins) == 1 and pins <= set(install(tiny.build(tmp_path / "model")).manifest.files)


def test_weights_that_differ_from_the_pin_are_refused(refused, hub, published):
    hub.corrupt = {"model.safetensors"}
    assert "model.safetensors in openai/privacy-filter does not match" in refused("privacy-filter")


def test_the_weights_can_be_had_in_the_hubs_cache_and_are_verified_there(published, tmp_path):
    folder = cached_files(published)
    assert (folder / "model.safetensors").read_bytes() == (
        tmp_path / "published/model.safetensors"
    ).read_bytes()
    (folder / "config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"config\.json does not match"):
        cached_files(published)


def test_a_published_graph_needs_no_calibration_file(install, tmp_path):
    source = standins.build(tmp_path / "model", "openai", form=None)
    (source / CALIBRATION).unlink()
    result = install(source)
    assert (result.manifest.adapter, result.manifest.window) == ("openai_bioes_viterbi", 4096)
    assert result.finds("and Alice") == [("Alice", "private_person")]


def test_a_checkpoints_own_biases_are_kept(install, tmp_path):
    source = tiny.build(tmp_path / "model", "opf")
    biases = {f"transition_bias_{name}": 0 for name in standins.BIAS_NAMES}
    biases["transition_bias_background_stay"] = 1000
    (source / CALIBRATION).write_text(json.dumps({"operating_points": {"default": {"biases": biases}}}))
    assert install(source).finds(TEXT) == []


def test_opfs_layout_gets_the_published_tokenizer(install, hub, published, tmp_path):
    source = tiny.build(tmp_path / "tuned", "opf", shards=2)
    (source / "tokenizer.json").unlink()
    found = install(source).finds(TEXT)
    assert hub.downloads() == ["tokenizer.json"]
    assert found and found == install("privacy-filter").finds(TEXT)


def test_without_the_hub_a_missing_tokenizer_is_asked_for(refused, hub, tmp_path):
    (tiny.build(tmp_path / "tuned", "opf") / "tokenizer.json").unlink()
    assert "has no tokenizer.json; put one there" in refused(tmp_path / "tuned")


@pytest.mark.parametrize("layout", ["transformers", "opf"])
def test_a_fine_tunes_own_labels_are_reported(install, tmp_path, layout):
    result = install(tiny.build(tmp_path / "tuned", layout, classes=("secret", "Ticket-Id")))
    assert result.manifest.label_mapping == {"secret": "common_secret", "Ticket-Id": "ticket_id"}
    assert "ticket_id" in {kind for _, kind in result.finds(TEXT * 5)}


def test_a_fine_tune_with_bio_tags_is_an_ordinary_classifier(install, tmp_path):
    labels = dict(enumerate(["O", "B-PER", "I-PER", "B-EMAIL", "I-EMAIL"]))
    manifest = install(tiny.build(tmp_path / "tuned", classes=("one",), config={"id2label": labels})).manifest
    assert (manifest.adapter, manifest.tag_scheme, manifest.window) == (
        "hf_token_classification",
        "bio",
        4096,
    )


@pytest.mark.parametrize(
    ("keys", "last_label"),
    [
        ({"num_labels": 57}, "S-secret"),
        ({"num_labels": None, "category_version": "V7"}, "S-secret_url"),
        ({"num_labels": 5, "ner_class_names": ["O", "B-x", "I-x", "E-x", "S-x"]}, "S-x"),
        ({"num_labels": 5, "category_version": "mine", "span_class_names": ["x", "O"]}, "S-x"),
    ],
)
def test_each_way_in_which_opf_names_labels_is_read(tmp_path, keys, last_label):
    labels = privacy_filter.Checkpoint(tiny.build(tmp_path, "opf", config=keys)).config["id2label"]
    assert len(labels) == (keys["num_labels"] or 101)
    assert (labels["0"], labels[str(len(labels) - 1)]) == ("O", last_label)


def rename(old, new):
    return lambda tensors: tensors.update({new: tensors.pop(old)})


def change(name, function):
    return lambda tensors: tensors.update({name: function(tensors[name])})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"hidden_size": 64}}, "but config.json gives it"),
        ({"config": {"num_hidden_layers": 3}}, "lacks model.layers.2"),
        ({"config": {"num_hidden_layers": 1}}, "more layers"),
        ({"config": {"num_key_value_heads": 4}}, "multiple of `num_key_value_heads`"),
        ({"config": {"rope_parameters": {"rope_type": "linear"}}}, "expected one of yarn"),
        ({"config": {"vocab_size": 10}}, "more tokens than the model"),
        ({"edit": rename("score.weight", "other")}, "lacks score.weight"),
        ({"edit": change("model.norm.weight", lambda value: value * np.nan)}, "not finite"),
        ({"edit": change("score.weight", lambda value: value.astype(np.int8))}, "stored as I8"),
        ({"layout": "opf", "config": {"num_labels": 9}}, "span_class_names"),
        ({"layout": "opf", "config": {"bidirectional_left_context": 3}}, "bidirectional_right_context"),
        (
            {"layout": "opf", "edit": rename("block.0.mlp.out.weight", "block.0.mlp.out.weight.blocks")},
            "MXFP4",
        ),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_explained(refused, tmp_path, options, message):
    assert message in refused(tiny.build(tmp_path / "model", **options))


def test_weights_that_are_cut_short_or_stored_twice_are_explained(refused, tmp_path):
    weights = tiny.build(tmp_path / "model", "opf") / "model.safetensors"
    weights.with_name("old.safetensors").write_bytes(weights.read_bytes())
    assert "both hold" in refused(weights.parent)
    weights.write_bytes(weights.read_bytes()[:-10])
    assert "cut short" in refused(weights.parent)


def test_the_export_shows_progress_on_a_terminal(install, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"Exporting: +\d+%", install(tiny.build(tmp_path / "model")).err)


def test_the_install_needs_no_torch(tmp_path):
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None);"
        "from pii_installer.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, tiny.build(tmp_path / "model"), "--dest", tmp_path / "app"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
