"""When the installer tunes. The rewrites themselves are tested in tests/tuning."""

import errno
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from pii_installer import tuning
from pii_installer.store import tuned
from pii_manifests.files import file_entry
from pii_manifests.manifest import Tuning

PLACES = pytest.mark.parametrize("place", [(), ("--dest", "app")])


@pytest.fixture
def tuner(monkeypatch):
    state = SimpleNamespace(calls=0, outcome="kept")

    def tune(manifest, out_dir, report):
        state.calls += 1
        folder = Path(manifest.model_dir)
        path = Path(shutil.copy(folder / manifest.model_path, out_dir)).relative_to(folder).as_posix()
        if isinstance(state.outcome, BaseException):
            raise state.outcome
        found = Tuning(level="original", runtime_version="0", cpu_features=())
        if state.outcome == "kept":
            found = replace(found, level="fused", model_path=path, files=(file_entry(folder, path),))
        return replace(manifest, tuning=found, batching=True)

    monkeypatch.setattr(tuning, "tune", tune)
    return state


@PLACES
@pytest.mark.parametrize(
    ("outcome", "level"),
    [("kept", "fused"), ("rejected", "original"), (KeyError(), None), (OSError(errno.ENOSPC, "Full"), None)],
)
def test_tuning_runs_once_and_never_fails_an_install(
    cli, model, tuner, store, snapshot, place, outcome, level
):
    tuner.outcome = outcome
    result = cli(model, *place)
    assert getattr(result.manifest.tuning, "level", None) == level
    assert ("tuning failed" in result.err) == (level is None)
    assert len(list(result.folder.glob("pii-tuned/*/*.onnx"))) == (outcome == "kept")
    assert result.finds("and Alice") == [("Alice", "private_person")]
    before = snapshot(store, ".")
    assert cli(model, *place).code == 0
    assert (tuner.calls, snapshot(store, ".")) == (1, before)


def test_only_a_failed_tuning_is_retried_on_request(cli, model, tuner):
    tuner.outcome = MemoryError()
    cli(model)
    assert "--tune tries again" in cli(model).err
    tuner.outcome = "kept"
    assert cli(model, "--tune").manifest.tuning.level == "fused"
    assert cli(model, "--tune").code == 0 and tuner.calls == 2


def test_no_tune_leaves_other_apps_their_tuned_graph(cli, model, tuner):
    assert cli(model, "--no-tune").manifest.tuning is None and tuner.calls == 0
    fast = cli(model, "-o", "fast.json")
    assert cli(model, "--no-tune").manifest.tuning is None
    assert (fast.folder / fast.manifest.tuning.model_path).exists()
    assert cli(model, "--map", "LOC=account").manifest.tuning == fast.manifest.tuning and tuner.calls == 1
    assert "fused" in cli("--list").out


def test_no_tune_takes_the_tuned_graph_out_of_a_shipped_folder(cli, model, tuner):
    cli(model, "--dest", "app")
    assert cli(model, "--dest", "app", "--no-tune").manifest.tuning is None
    assert not Path("app/pii-tuned").exists()


@PLACES
def test_another_runtime_is_tuned_for_separately(cli, model, tuner, monkeypatch, place):
    old = cli(model, *place).manifest.tuning.model_path
    monkeypatch.setattr(tuned, "RUNTIME_VERSION", "99.0")
    result = cli(model, *place)
    assert result.manifest.tuning.model_path != old
    assert (result.folder / old).exists() == (not place)


def test_a_damaged_tuned_graph_is_found_and_made_again(cli, model, tuner):
    result = cli(model)
    (result.folder / result.manifest.tuning.model_path).write_text("damaged")
    assert cli("--verify").code == 1
    assert cli(model).code == 0 and tuner.calls == 2
    assert cli("--verify").code == 0


def test_a_repair_keeps_the_tuned_graph(cli, model, tuner):
    (cli(model).folder / "config.json").unlink()
    assert cli(model).manifest.tuning.level == "fused" and tuner.calls == 1


def test_ctrl_c_during_tuning_leaves_a_usable_model(cli, model, tuner):
    tuner.outcome = KeyboardInterrupt()
    assert cli(model).code == 130
    assert cli("--verify", "run.json").code == 0
    tuner.outcome = "kept"
    assert cli(model).manifest.tuning.level == "fused"


def test_the_real_tuner_is_wired_in(cli, model):
    result = cli(model)
    assert result.manifest.tuning is not None, result.err
    assert result.finds("and Alice") == [("Alice", "private_person")]


def test_a_tuning_that_keeps_killing_the_process_is_given_up(cli, model, tuner, monkeypatch):
    tuner.outcome = SystemExit(137)
    with monkeypatch.context() as killed:
        killed.setattr(Path, "unlink", lambda *_, **__: None)  # A killed process tidies nothing.
        assert [cli(model).code for _ in range(3)] == [137, 137, 0]
