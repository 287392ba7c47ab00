"""Output is whole or the run fails, and a killed run leaves no values behind."""

import io
import json
import os
import sys

import pytest
from filelock import FileLock

from pii_worker.engine import Engine
from pii_worker.files import outputs, staging, vault_file
from pii_worker.files.outputs import Outputs
from pii_worker.files.permissions import PRIVATE, Permissions

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX")
TEXT = b"nothing of note here\n" * 10_000


@posix
def test_output_that_does_not_fit_fails_the_run(spawn, folder):
    import resource

    (folder / "a.txt").write_bytes(TEXT)
    with (folder / "out").open("wb") as out:
        child = spawn(
            "-f",
            "a.txt",
            env={"PYTHONUNBUFFERED": "1"},
            stdout=out,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        )
    assert child.wait() == 1
    assert b"File too large" in child.stderr.read()


def test_a_pipe_that_takes_a_little_at_a_time_gets_everything(monkeypatch):
    class Slow(io.BytesIO):
        calls = 0

        def write(self, block):
            self.calls += 1
            return super().write(block[:1000]) if self.calls % 3 else None

    monkeypatch.setattr(outputs.select, "select", lambda *_: None)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Slow()))
    with Outputs() as run, run.open(None, Permissions()) as write:
        write(TEXT)
    assert sys.stdout.buffer.getvalue() == TEXT


@posix
def test_a_killed_restore_leaves_no_values(spawn, redact, folder):
    (folder / "v.json").write_text(json.dumps({"<EMAIL_1>": "ann@gmx.de"}))
    (folder / "a.txt").write_text("<EMAIL_1>\n")
    child = spawn("--restore", "--vault", "v.json", "-o", "out/a.txt")
    child.stdin.write(b"<EMAIL_1>\n" + TEXT * 4)  # Returns only once the first windows are written.
    child.stdin.flush()
    child.kill()
    child.wait()
    if staging._unnamed(folder):
        assert list((folder / "out").iterdir()) == []
    assert redact("--restore", "--vault", "v.json", "-f", "a.txt", "-o", "out/a.txt").code == 0
    assert [path.name for path in (folder / "out").iterdir()] == ["a.txt"]


@pytest.mark.parametrize("name", ["a.txt", "n" * 200])
def test_a_rerun_removes_what_was_left_and_nothing_else(folder, name):
    target = folder / name
    left, others = staging.name_beside(target), staging.name_beside(folder / f"{name}2")
    for path in (left, others):
        path.write_text("ann@gmx.de")
    with Outputs() as slow, slow.open(target, Permissions()) as write:
        write(b"slow")
        with Outputs() as quick, quick.open(target, PRIVATE) as write_quickly:
            write_quickly(b"quick")
    assert set(folder.iterdir()) == {target, others}
    assert target.read_text() == "slow"


def test_a_run_says_that_it_waits_for_the_vault(folder, monkeypatch):
    monkeypatch.setattr(vault_file, "_SILENT_WAIT_SECONDS", 0)
    lock, notes = FileLock(vault_file.lock_path(folder / "v.json")), []
    lock.acquire()
    vault = vault_file.VaultFile(folder / "v.json", lambda note: (notes.append(note), lock.release()))
    session = Engine(policy={"model": False}).session("numbered", None)
    vault.claim(session)
    vault.save(session)
    assert notes == [f"waiting for another run that is using the vault {folder / 'v.json'}"]
