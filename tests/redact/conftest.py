import os
import re
import subprocess
import sys
import threading
from typing import NamedTuple

import pytest

from pii_worker import Detector, Policy
from pii_worker.commands.redact import main
from pii_worker.formats.pages import ocr

_SETS_STYLE = {"--style", "--vault", "--check", "--write-baseline"}
_SUMMARY = re.compile(r"pii-redact: [\d,]+ of [\d,]+ files? done.*\n(?:  .*\n)*\Z")


class Outcome(NamedTuple):
    code: int
    out: bytes
    err: str


@pytest.fixture(scope="session")
def rules_only():
    return Detector(policy=Policy(model=False))


@pytest.fixture(scope="session")
def policy_file(tmp_path_factory):
    """Rules, and a few names that stand in for what a model would find."""
    path = tmp_path_factory.mktemp("policy") / "policy.toml"
    path.write_text(
        'model = false\n[deny]\nprivate_person = ["Maria Keller", "王小明", "Zoë Müller", \'Jo "Ace" Lee\']\n'
        'private_address = ["12 Elm Road, Leeds", "7 Oak Lane\\r\\nBath"]\n',
        encoding="utf-8",
    )
    return path


def _arguments(arguments, policy_file):
    policy = [] if "--restore" in arguments or "--policy" in arguments else ["--policy", policy_file]
    return [str(argument) for argument in (*arguments, *policy)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def redact(folder, policy_file, capfdbinary, monkeypatch):
    """Run pii-redact in this process, in an empty folder, as if the extra `ocr` were missing.

    Files get the style `label`, which is easier to read, and the summary is taken off stderr. With
    `as_users_do`, neither happens.
    """
    monkeypatch.setattr(ocr, "is_installed", lambda: False)

    def run(*arguments, as_users_do=False):
        if "-f" in arguments and not as_users_do and _SETS_STYLE.isdisjoint(arguments):
            arguments = (*arguments, "--style", "label")
        try:
            code = main(_arguments(arguments, policy_file))
        except SystemExit as stop:
            code = stop.code
        out, err = capfdbinary.readouterr()
        return Outcome(code, out, err.decode() if as_users_do else _SUMMARY.sub("", err.decode()))

    return run


@pytest.fixture
def redact_file(redact, folder):
    """What pii-redact makes of a file with this name and content."""

    def run(name, content, *arguments):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code, out, err = redact("-f", name, *arguments)
        assert (code, err) == (0, "")
        return out if isinstance(content, bytes) else out.decode()

    return run


@pytest.fixture
def spawn(folder, policy_file):
    """Start pii-redact as a process of its own."""
    children = []

    def start(*arguments, env=(), **streams):
        command = [sys.executable, "-m", "pii_worker.commands.redact", *_arguments(arguments, policy_file)]
        streams = {**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE), **streams}
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **dict(env)}
        children.append(subprocess.Popen(command, env=environment, **streams))
        return children[-1]

    def stop():
        for child in children:
            child.kill()
            child.wait()

    # A child that never answers must fail its test, not hang it.
    watchdog = threading.Timer(60, stop)
    watchdog.start()
    yield start
    watchdog.cancel()
    stop()
