"""Against the Hub on loopback that conftest.py sets up."""

import importlib.util
import json
import re
import shutil
import socket
import sys

import msgspec
import pytest
from huggingface_hub import constants

import standins
from pii_installer.export import classifier
from pii_manifests import catalog
from pii_manifests.files import file_entry
from pii_manifests.values import role_paths

ALICE = [("Alice", "private_person")]
DATA = "model_int8.onnx_data"


@pytest.fixture
def repo(hub, model):
    hub.publish("acme/ner", model)
    return "acme/ner"


@pytest.mark.parametrize("form", [None, "descriptor", "installed"])
def test_a_repository_is_installed_under_its_commit(install, hub, tmp_path, store, form):
    source = standins.build(tmp_path / "model", "openai", form=form)
    (source / "onnx/model_fp16.onnx").write_text("large")
    (source / "modeling.py").write_text("raise SystemExit")
    hub.publish("acme/filter", source, commit="a" * 40)
    result = install("acme/filter", "--require-checksums")
    assert result.manifest.identity == f"acme/filter@{'a' * 40}#cpu_int8"
    assert all("Hub" in names for names in result.manifest.checksum_sources.values())
    assert result.finds("and Alice") == ALICE
    wanted = [file.path for file in result.manifest.files] + ["astrlink-model.json"] * bool(form)
    assert sorted(hub.downloads()) == sorted(wanted)
    assert not (store / "staging").exists()


def test_downloads_show_progress_on_a_terminal(install, repo, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(rf"{DATA}: +\d+%", install(repo).err)


def test_a_revision_is_resolved(install, hub, repo, model):
    hub.publish(repo, model, revisions=["v2"], commit="b" * 40)
    assert install(repo, "--revision", "v2").manifest.revision == "b" * 40
    assert "no such revision" in install(repo, "--revision", "v3").failure


@pytest.mark.parametrize("lists_hashes", [True, False])
@pytest.mark.parametrize("name", [DATA, "LICENSE"])
def test_a_corrupt_download_is_refused_and_not_kept(install, refused, hub, repo, name, lists_hashes):
    hub.corrupt, hub.lists_hashes = {name}, lists_hashes
    assert f"{name} in acme/ner does not match" in refused(repo)
    hub.corrupt = set()
    assert install(repo, "--require-checksums").code == 0


def test_a_dropped_download_is_resumed(install, hub, repo, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1024)
    hub.drops[DATA] = 2
    assert install(repo).finds("and Alice") == ALICE
    assert hub.downloads().count(DATA) == 3


@pytest.mark.parametrize("place", [(), ("--dest", "app")])
def test_after_a_download_that_keeps_dropping_running_again_completes(install, refused, hub, repo, place):
    hub.drops[DATA] = 1000
    line = refused(repo, *place)
    assert DATA in line and "run again" in line
    hub.drops.clear()
    result = install(repo, *place)
    assert result.finds("and Alice") == ALICE
    assert hub.downloads().count("model_int8.onnx") == 1
    assert not (result.folder / ".pii-staging").exists()


def test_a_repeat_downloads_no_weights(install, hub, repo, store, snapshot):
    install(repo)
    before = snapshot(store, ".")
    assert install(repo).code == 0
    assert hub.downloads().count(DATA) == 1 and snapshot(store, ".") == before


def test_a_wrong_mapping_fails_before_the_weights_are_downloaded(refused, hub, repo):
    assert "no label ORG" in refused(repo, "--map", "ORG=account")
    assert hub.downloads() == ["config.json"]


def test_the_hubs_refusals_are_explained(refused, hub, repo, monkeypatch):
    assert "check the name" in refused("acme/other")
    hub.status = 401
    assert "HF_TOKEN" in refused(repo)
    hub.status = 418
    assert "HTTP 418" in refused(repo)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE" in refused(repo)


def test_a_hub_that_cannot_be_reached_is_explained(refused, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert "HF_ENDPOINT" in refused("acme/ner")


@pytest.fixture
def pin(hub, tmp_path, monkeypatch):
    """Give a catalog entry a stand-in's hashes, and put that stand-in on the Hub."""

    def publish(name, family, inner="", **changes):
        entry = next(entry for entry in catalog.entries() if entry.name == name and not entry.export_as)
        root = tmp_path / "repo"
        standins.build(root / inner, family, form=None)
        files = tuple(file_entry(root, path) for path in role_paths(entry.variant))
        entry = msgspec.structs.replace(entry, files=files, **changes)
        monkeypatch.setattr(catalog, "entries", lambda: (entry,))
        hub.publish(entry.repo_id, root, commit=entry.revision)
        return entry

    return publish


@pytest.mark.parametrize(
    "layout", [("pii-tracer", "pplx"), ("privacy-filter", "openai"), ("astrlink-guard", "guard", "int8")]
)
def test_a_catalog_model_installs_and_then_needs_no_network(cli, install, hub, pin, layout):
    entry = pin(*layout, min_runtime="1.20")
    result = install(entry.name, "--require-checksums")
    assert (result.manifest.revision, result.manifest.min_runtime) == (entry.revision, "1.20")
    assert set(result.manifest.checksum_sources.values()) == {("catalog",)}
    assert result.finds("and Alice") == ALICE
    hub.requests.clear()
    assert install(entry.name).code == 0 and hub.requests == []
    assert json.loads(cli("--catalog", "--json").out)[0]["installed"]
    assert cli("--remove", entry.name).code == 0


@pytest.mark.parametrize("by_repository", [False, True])
def test_the_pins_win_over_the_hub(refused, hub, pin, tmp_path, by_repository):
    entry = pin("pii-tracer", "pplx")
    other = standins.build(tmp_path / "other", "pplx", form=None, words={"Zed": "person"})
    hub.publish(entry.repo_id, other, commit=entry.revision)
    line = refused(entry.repo_id if by_repository else entry.name)
    assert "model_int4.onnx.data" in line and "catalog" in line


def test_another_revision_of_a_catalog_model_is_an_ordinary_download(install, hub, pin, tmp_path):
    entry = pin("pii-tracer", "pplx")
    other = standins.build(tmp_path / "other", "pplx", form=None, words={"Zed": "person"})
    hub.publish(entry.repo_id, other, revisions=["v2"], commit="d" * 40)
    assert install(entry.name, "--revision", "v2").manifest.revision == "d" * 40


def test_an_unsafe_runtime_is_refused_before_any_download(refused, hub, pin):
    pin("privacy-filter", "openai", min_runtime="1.100.1")
    assert "ONNX Runtime 1.100.1" in refused("privacy-filter")
    assert hub.requests == []


def test_a_catalog_name_can_be_its_own_dest(install, pin):
    pin("pii-tracer", "pplx")
    first = install("pii-tracer", "--dest", "pii-tracer").manifest
    assert install("pii-tracer", "--dest", "pii-tracer").manifest == first


@pytest.fixture
def checkpoint(model, tmp_path):
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    for name in ("config.json", "LICENSE"):
        shutil.copy(model / name, folder)
    for name in ("model.safetensors", "vocab.txt", "modeling.py", "pytorch_model.bin"):
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def exports(model, monkeypatch):
    """The files that each export was given. The real exporter needs torch."""
    calls = []

    def export_int8(source, out):
        calls.append(sorted(path.name for path in source.iterdir()))
        shutil.copytree(model, out, dirs_exist_ok=True)

    monkeypatch.setattr(classifier, "require_extra", lambda: None)
    monkeypatch.setattr(classifier, "export_int8", export_int8)
    return calls


@pytest.mark.parametrize("remote", [False, True])
def test_safetensors_are_exported_once_from_data_files_alone(install, hub, checkpoint, exports, remote):
    hub.publish("acme/ner", checkpoint)
    source = "acme/ner" if remote else checkpoint
    result = install(source)
    assert result.finds("and Alice") == ALICE and (result.folder / "LICENSE").exists()
    assert result.manifest.checksum_sources["model_int8.onnx"] == (("Hub, before export",) if remote else ())
    assert install(source, "--map", "LOC=account").code == 0
    assert install(source, "--require-checksums").code == (0 if remote else 1)
    assert exports == [["config.json", "model.safetensors", "vocab.txt"]]


def test_a_published_graph_comes_before_an_export(install, checkpoint, model, exports):
    shutil.copytree(model, checkpoint / "onnx")
    (checkpoint / "onnx/model_int8.onnx").rename(checkpoint / "onnx/model.onnx")
    assert install(checkpoint).manifest.variant_id == "cpu_fp32" and exports == []
    assert "cpu_fp32, cpu_int8" in install(checkpoint, "--variant", "small").failure
    assert install(checkpoint, "--variant", "cpu_int8").code == 0 and len(exports) == 1


def test_without_the_extra_the_install_command_comes_before_the_download(
    refused, hub, checkpoint, monkeypatch
):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr("importlib.util.find_spec", lambda n, *a: None if n == "torch" else find_spec(n, *a))
    hub.publish("acme/ner", checkpoint)
    assert "pii-worker[train]" in refused("acme/ner")
    assert "model.safetensors" not in hub.downloads()
    assert "pii-worker[train]" in refused(checkpoint)


def test_a_shard_outside_the_folder_is_refused(refused, checkpoint, exports):
    (checkpoint / "model.safetensors").rename(checkpoint.parent / "a.safetensors")
    (checkpoint / "model.safetensors.index.json").write_text('{"weight_map": {"w": "../a.safetensors"}}')
    assert "model.safetensors.index.json" in refused(checkpoint)


@pytest.mark.extras
def test_a_real_model_is_exported_and_finds_a_name(install):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    result = install("dslim/bert-base-NER", "--variant", "cpu_int8", "--require-checksums")
    text = "The invoice from Lisbon was approved by Henrietta Okonkwo on Monday."
    assert result.finds(text) == [("Henrietta Okonkwo", "private_person")]
