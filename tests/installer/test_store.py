"""The store, -o, --dest, and the commands that manage them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import standins
from pii_installer.store.locations import Store
from pii_worker import Detector


def test_stdout_is_only_the_manifests_path_in_utf8(model, tmp_path):
    output = tmp_path / "模型 é" / "run.json"
    done = subprocess.run(
        [sys.executable, "-m", "pii_installer", model, "--no-tune", "-o", output],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    assert done.stdout.decode() == f"{output}{os.linesep}"
    assert len(Detector(output).detect("and Alice")) == 1


def test_the_report_in_json(install, model, store):
    report = json.loads(install(model, "--json").out)
    assert report["manifest"] == str(Path("run.json").absolute())
    assert report["model_dir"] == str(store / "installations" / report["installation_id"])
    assert report["new"] and "LOC" in report["warnings"][0]
    assert not json.loads(install(model, "--json").out)["new"]


def test_the_default_store_is_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PII_WORKER_HOME", "")
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name, appauthor: str(tmp_path / name))
    assert Store.default().root == tmp_path / "pii-worker"


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_the_store_is_private_and_a_shipped_folder_is_not(install, model, store):
    for file in model.iterdir():
        file.chmod(0o400)
    assert install(model).code == 0
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in store.glob("*/**/*")}
    assert modes == {(True, 0o700), (False, 0o600)}
    Path("ordinary").touch()
    shipped = install(model, "--dest", "app").folder
    assert {path.stat().st_mode for path in shipped.iterdir()} == {Path("ordinary").stat().st_mode}


@pytest.mark.parametrize("place", [(), ("--dest", "app")])
def test_repeating_an_install_changes_nothing(install, model, store, snapshot, place):
    first = install(model, *place)
    before = snapshot(store, ".")
    second = install(model, *place)
    assert (second.out, snapshot(store, ".")) == (first.out, before)
    assert "Already installed" in second.err


@pytest.mark.parametrize("content", ['{"scripts": {}}', "notes", "", "[]"])
def test_a_file_that_is_not_a_runtime_manifest_is_never_overwritten(install, model, store, content):
    Path("run.json").write_text(content)
    assert "not a runtime manifest" in install(model).failure
    assert "would be overwritten" in install(model, "--dest", ".").failure
    assert Path("run.json").read_text() == content and not store.exists()


def test_the_output_cannot_be_a_folder_or_part_of_an_install(install, model):
    assert "not a runtime manifest" in install(model, "-o", model).failure
    assert "inside an installation" in install(model, "-o", install(model).folder / "run.json").failure
    assert "belongs to the model" in install(model, "-o", install(model, "--dest", "app").out.strip()).failure


def test_other_files_under_an_installed_name_are_refused(install, tmp_path):
    first = install(standins.build(tmp_path / "a"))
    assert "--remove" in install(standins.build(tmp_path / "b", words={"Zed": "person"})).failure
    assert first.finds("and Alice") == [("Alice", "private_person")]


def test_dest_can_be_moved_and_does_without_the_store(install, model, store, tmp_path):
    result = install(model, "--dest", "deep/app")
    assert result.out == f"{Path('deep/app/run.json').absolute()}\n"
    assert not store.exists() and not Path("run.json").exists()
    assert all(str(tmp_path) not in path.read_text() for path in result.folder.glob("*.json"))
    moved = Path("deep/app").rename("moved")
    assert len(Detector(moved / "run.json").detect("and Alice")) == 1
    assert {path.name for path in moved.iterdir()} - {path.name for path in model.iterdir()} == {
        "run.json",
        "astrlink-model.json",
    }


def test_dest_replaces_an_earlier_install_and_nothing_else(install, model, tmp_path):
    install(standins.build(tmp_path / "first", "openai", form=None), "--dest", "app")
    Path("app/icon.png").write_text("mine")
    result = install(model, "--dest", "app")
    assert result.finds("and Alice") == [("Alice", "private_person")]
    assert not Path("app/onnx").exists() and not Path("app/viterbi_calibration.json").exists()
    assert Path("app/icon.png").read_text() == "mine"


def test_dest_never_overwrites_the_apps_own_file(install, model, snapshot):
    Path("config.json").write_text("mine")
    before = snapshot(".")
    assert "config.json would be overwritten" in install(model, "--dest", ".").failure
    assert snapshot(".") == before


def test_dest_follows_a_changed_licence(install, model):
    install(model, "--dest", "app")
    (model / "LICENSE").write_text("Other terms")
    assert (install(model, "--dest", "app").folder / "LICENSE").read_text() == "Other terms"


def test_dest_may_be_inside_the_source_but_not_the_source(install, model):
    first = install(model, "--dest", model / "out").manifest
    assert install(model, "--dest", model / "out").manifest == first
    assert "is the source itself" in install(model, "--dest", model).failure


def test_a_failed_install_leaves_no_dest(install, model):
    (model / "tokenizer.json").write_text("{}")
    assert str(model / "tokenizer.json") in install(model, "--dest", "app").failure
    assert not Path("app").exists()


def test_a_dest_that_cannot_hold_a_model_is_explained(install, model):
    assert "is a file" in install(model, "--dest", model / "LICENSE").failure
    assert "not valid Unicode" in install(model, "--dest", "caf\udce9").failure


def test_list_and_remove(cli, install, model, store, tmp_path):
    assert (cli("--list").out, json.loads(cli("--list", "--json").out)) == ("", [])
    kept, gone = install(model).manifest, install(standins.build(tmp_path / "other")).manifest
    assert all(name in cli("--list").out for name in (kept.installation_id, "standin/hf"))
    assert cli("--remove", "standin/hf").code == 0
    assert [row["identity"] for row in json.loads(cli("--list", "--json").out)] == [kept.identity]
    assert not list(store.rglob(f"{gone.installation_id}*"))


@pytest.mark.parametrize("name", ["nothing", "", "..", "model_*", "local"])
def test_removing_an_unknown_name_removes_nothing(cli, install, model, name):
    folder = install(model).folder
    assert "--list" in cli("--remove", name).failure
    assert folder.exists()


def test_an_ambiguous_name_is_not_removed(cli, install, model):
    onnx.save(onnx.load(model / "model_int8.onnx"), model / "model.onnx")
    ids = [install(model, "--variant", name).manifest.installation_id for name in ("cpu_int8", "cpu_fp32")]
    line = cli("--remove", install(model).manifest.repo_id).failure
    assert all(name in line for name in ids)


@pytest.mark.parametrize("name", ["model_int8.onnx_data", "LICENSE", "run.json", "astrlink-model.json"])
def test_verify_names_the_damage_and_installing_again_repairs_it(cli, install, model, name):
    folder = install(model).folder
    assert cli("--verify").out == f"{folder.name}  ok\n"
    (folder / name).write_bytes(b"\0" * (folder / name).stat().st_size)
    result = cli("--verify", folder.name)
    assert result.code == 1 and name in result.err
    assert folder.name in cli("--list").out
    assert install(model).folder == folder
    assert cli("--verify").code == 0


def test_verify_takes_a_shipped_folder(cli, install, model):
    install(model, "--dest", "app")
    assert cli("--verify", "app").code == 0
    Path("app/config.json").unlink()
    assert "config.json is missing" in cli("--verify", "app/run.json").err
    assert "--list" in cli("--verify", "nothing").failure


def test_the_catalog_is_shown_without_the_network(cli, hub):
    assert "privacy-filter" in cli("--catalog").out
    rows = json.loads(cli("--catalog", "--json").out)
    runtimes = {row["variant"]: row["min_runtime"] for row in rows if row["name"] == "privacy-filter"}
    assert runtimes == {"cpu_int8_banded": "1.23.2", "cpu_int8": "1.27.1", "cpu_q4": "1.27.1"}
    assert hub.requests == []


@pytest.mark.parametrize(
    "args", [(), ("x", "--list"), ("--list", "--catalog"), ("--list", "--dest", "x"), ("x", "-o", "-")]
)
def test_wrong_usage_exits_2(cli, args):
    assert cli(*args).code == 2


@pytest.mark.parametrize("name", ["./missing", "pii-tracr", "a/b/c", "", "models/x.onnx"])
def test_a_source_that_is_nothing_is_not_looked_for_online(refused, hub, name):
    assert "pii-tracer" in refused(name)
    assert hub.requests == []


def test_a_folder_has_no_revision(refused, model):
    assert "--revision" in refused(model, "--revision", "main")
