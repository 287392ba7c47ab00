"""Run an install many times, with a fault at its first change to the disk, then at its second, and so on.

python fault_at_each_step.py FAULT SCENARIO FOLDER. It is a program of its own because it forks, which
is quick, and safe only in a process with no threads. It prints the number of steps.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from msgspec.structs import replace

from pii_installer import install, tuning  # noqa: F401  (imported once, before the forks)
from pii_installer.cli import main
from pii_installer.steps import stage
from pii_installer.store import inventory
from pii_installer.store.locations import Store
from pii_manifests.files import file_entry
from pii_manifests.manifest import Tuning

FAULT, SCENARIO, ROOT = sys.argv[1], sys.argv[2], Path(sys.argv[3])
WORK = ROOT / "work"
STORE = Store(WORK / "store")
NOT_REACHED = 99
EXPECTED = {"SIGKILL": {-9}, "SIGTERM": {143}, "SIGINT": {130}, "ENOSPC": {0, 1}}[FAULT]


def tune(manifest, out_dir, report):
    (out_dir / "graph").write_text("tuned")
    entry = file_entry(
        Path(manifest.model_dir), (out_dir / "graph").relative_to(manifest.model_dir).as_posix()
    )
    found = Tuning(level="test", model_path=entry.path, files=(entry,), runtime_version="0", cpu_features=())
    return replace(manifest, tuning=found)


def run(args, step=None):
    """The exit code and stderr of pii-install in a child."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), (ROOT / "stderr").read_text()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(ROOT / "stderr", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    os.chdir(WORK)
    steps = 0

    def hook(event, arguments):
        nonlocal steps
        grows = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if grows or (FAULT != "ENOSPC" and event in ("os.rename", "os.remove", "os.rmdir")):
            steps += 1
            if FAULT == "ENOSPC" and steps > step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if steps == step + 1:
                signal.raise_signal(signal.Signals[FAULT])

    if step is not None:
        sys.addaudithook(hook)
    try:
        code = main([str(arg) for arg in args])
    except SystemExit as stop:
        code = stop.code
    return os._exit(NOT_REACHED if step is not None and steps <= step and code == 0 else code)


def problems():
    names = [None, *(str(path) for path in (WORK / "run.json", WORK / "app/run.json") if path.exists())]
    return [verdict.problem for name in names for verdict in inventory.verify(STORE, name) if verdict.problem]


def contents():
    return sorted(path for path in WORK.rglob("*"))


def check_every_step():
    before, args = {
        "store": ([ROOT / "old", "-o", "old.json"], [ROOT / "new"]),
        "dest": ([ROOT / "old", "--dest", "app"], [ROOT / "new", "--dest", "app"]),
    }[SCENARIO]
    WORK.mkdir()
    assert run(before)[0] == 0
    shutil.copytree(WORK, ROOT / "before")
    assert run(args)[0] == 0
    complete = contents()
    for step in itertools.count(step=1 if FAULT in ("SIGKILL", "ENOSPC") else 4):
        shutil.rmtree(WORK)
        shutil.copytree(ROOT / "before", WORK)
        code, said = run(args, step)
        if code == NOT_REACHED:
            return step
        assert code in EXPECTED and "Traceback" not in said, (step, code, said)
        assert code != 1 or "no space left to install" in said, (step, said)
        assert problems() == [], (step, problems())
        code, said = run([*args, "--tune"] if FAULT == "ENOSPC" else args)
        assert code == 0 and problems() == [], (step, said)
        assert contents() == complete, (step, set(contents()) ^ set(complete))
    return None


if __name__ == "__main__":
    os.environ["PII_WORKER_HOME"] = str(STORE.root)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tuning.tune = tune
    stage.run_sample = lambda _: None  # It is slow, and writes nothing.
    print(check_every_step())
