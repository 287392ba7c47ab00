"""Kills, signals, a full disk and two installs at once, in real processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import standins
from pii_installer.store.locations import Store

COMMAND = [sys.executable, "-m", "pii_installer", "--no-tune"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")


@posix
@pytest.mark.parametrize(
    ("fault", "scenario"),
    [
        ("SIGKILL", "store"),
        ("SIGKILL", "dest"),
        ("SIGTERM", "store"),
        ("SIGINT", "dest"),
        ("ENOSPC", "store"),
    ],
)
def test_a_fault_at_any_step_leaves_all_valid_and_running_again_completes(tmp_path, fault, scenario):
    standins.build(tmp_path / "old", "openai", form="descriptor")
    standins.build(tmp_path / "new", form="descriptor")
    script = Path(__file__).with_name("fault_at_each_step.py")
    done = subprocess.run([sys.executable, script, fault, scenario, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 15


@posix
@pytest.mark.parametrize("remote", [False, True])
def test_a_write_that_the_system_cuts_short_is_explained(install, hub, model, store, remote):
    hub.publish("acme/ner", model)
    source = "acme/ner" if remote else model
    limited = ["sh", "-c", 'ulimit -f 16 && exec "$@"', "sh", *COMMAND, source]
    done = subprocess.run(
        limited, capture_output=True, text=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert done.returncode == 1 and "no space left to install" in done.stderr.splitlines()[-1]
    assert [path.name for path in store.iterdir()] == ["lock"]
    assert install(source).code == 0


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_ends_a_stalled_download_and_running_again_completes(install, hub, model, store, name, code):
    hub.publish("acme/ner", model)
    hub.stalls.add("model_int8.onnx_data")
    # A shell's background job, as in some test runners, would inherit an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*COMMAND, "acme/ner"], stderr=subprocess.PIPE, text=True) as child:
        signal.signal(signal.SIGINT, previous)
        stalled = hub.stalled.wait(120)
        child.send_signal(signal.Signals[name])
        said = child.communicate()[1]
    assert stalled and child.returncode == code and "Traceback" not in said
    assert not (store / "installations").exists()
    hub.stalls.clear()
    assert install("acme/ner").code == 0
    assert hub.downloads().count("model_int8.onnx") == 1 and not (store / "staging").exists()


def test_two_installs_at_once_take_turns(cli, model, store):
    with FileLock(Store(store).lock_file):
        children = [
            subprocess.Popen([*COMMAND, model, "-o", name], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            for name in ("a.json", "b.json")
        ]
        assert all(b"Waiting for another pii-install" in child.stderr.readline() for child in children)
    said = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0, 0]
    assert sorted(b"Already installed" in text for text in said) == [False, True]
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    assert cli("--verify", "a.json").code == 0
