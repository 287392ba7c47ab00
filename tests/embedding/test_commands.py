"""The main jobs as a user runs them: from another folder, with nothing on PATH, and watched for sockets.

PII_TEST_COMMANDS names a folder of commands to test instead of this Python's, such as a bundle.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

import standins
from benchmarks.robustness.targets import check_astrlink_reply
from hosts import Host
from tests.installer.conftest import Handler, Hub

FOLDER = Path(os.environ.get("PII_TEST_COMMANDS") or sysconfig.get_path("scripts")).absolute()
SUFFIX = ".exe" if sys.platform == "win32" else ""
STRACE = shutil.which("strace")
TEXT = "😀 Write to Maria Keller at maria@example.org, call +44 20 7946 0958, or pay DE89370400440532013000."
MASKED = "😀 Write to <PRIVATE_PERSON_1> at <EMAIL_1>, call <PHONE_1>, or pay <ACCOUNT_1>."


def program(name):
    return FOLDER / (name + SUFFIX)


@pytest.fixture
def place(tmp_path):
    """Where and with what environment a command runs."""
    folder = tmp_path / "my 文件"
    folder.mkdir()
    kept = {name: os.environ[name] for name in ("SYSTEMROOT", "PII_WORKER_HOME") if name in os.environ}
    own = dict.fromkeys(("PATH", "HOME", "USERPROFILE", "TEMP"), str(folder))
    return {"cwd": folder, "env": kept | own}


@pytest.fixture
def run(place):
    def run_command(name, *arguments, stdin="", through=()):
        command = [*through, program(name), *arguments]
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, **place)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run_command


def redacting(text):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "redact", "params": {"texts": [text]}})


def test_the_worker_masks_with_the_built_in_model(run):
    assert json.loads(run("pii-worker", stdin=redacting(TEXT)))["result"]["results"][0]["text"] == MASKED


def test_pii_redact_masks_restores_and_reports(run):
    assert run("pii-redact", "--vault", "vault.json", stdin=TEXT) == MASKED
    assert run("pii-redact", "--vault", "vault.json", "--restore", stdin=MASKED) == TEXT
    assert "<style>" in run("pii-redact", "--format", "html", TEXT)


@pytest.mark.parametrize("family", ["pplx", "openai"])
def test_an_installed_model_runs(run, place, family):
    standins.build(place["cwd"] / "模型", family, form="descriptor")
    manifest = run("pii-install", "./模型").strip()
    reply = json.loads(run("pii-worker", "--manifest", manifest, stdin=redacting("and Zed")))
    assert reply["result"]["vault"] == {"<PRIVATE_PERSON_1>": "Zed"}


def test_a_model_can_be_downloaded(run, place, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hub = Hub()
        server.hub.publish("stand/in", standins.build(tmp_path / "model", form=None))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        place["env"]["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        try:
            report = json.loads(run("pii-install", "stand/in", "--json", "--no-tune"))
        finally:
            server.shutdown()
    assert report["identity"].startswith("stand/in@")
    assert "pii-tracer" in run("pii-install", "--catalog")


def test_it_stands_in_for_astrlinks_worker(place, tmp_path):
    """Under its name, in its folder, with its arguments, and held to all that its host enforces."""
    app = tmp_path / "AstrLink"
    app.mkdir()
    worker = shutil.copy2(program("pii-worker"), app / f"astrlink-privacy-worker-x86_64-test{SUFFIX}")
    if (FOLDER / "pii-worker-files").is_dir():
        shutil.copytree(FOLDER / "pii-worker-files", app / "pii-worker-files", symlinks=True)
    model = standins.build(tmp_path / "model", "guard", cap=4000)
    pieces = [TEXT, 'Field: "/input/0/Alice"\nValue: Zed', "王芳e\u0301", "word " * 1600]
    with Host("--model-dir", model, "--intra-threads", 2, command=[worker], **place) as host:
        assert host.receive() == {"version": 1, "ready": True}
        replies = []
        for number, texts in enumerate([pieces, ["1 " * 4096], [], ["Alice"]]):
            request = {
                "version": 1,
                "id": number,
                "texts": [{"id": i, "text": t} for i, t in enumerate(texts)],
            }
            host.send(request)
            replies.append(host.receive())
            check_astrlink_reply(request, replies[-1])
        assert host.finish() == ([], 0, "")
    found = {pieces[s["text_id"]].encode()[s["start"] : s["end"]].decode() for s in replies[0]["spans"]}
    assert {"maria@example.org", "Zed"} <= found
    assert ["error" in reply for reply in replies] == [False, True, False, False]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["pii-worker", "pii-redact"])
def test_ctrl_c_is_quiet_while_the_libraries_load(place, name):
    with Host(command=[program(name)], **place) as host:
        while "msgspec" not in Path(f"/proc/{host.process.pid}/maps").read_text():
            assert host.process.poll() is None
        host.process.send_signal(signal.SIGINT)
        assert (host.process.wait(), host.process.stderr.read()) == (130, b"")


@pytest.mark.skipif(not STRACE, reason="needs strace")
def test_no_socket_is_opened(run, tmp_path):
    log = tmp_path / "calls.txt"
    watched = [
        STRACE,
        "-f",
        "-qq",
        "--seccomp-bpf",
        "--trace=%network,io_uring_setup",
        "--signal=none",
        "-o",
        log,
    ]

    def calls():
        # A thread that is ended between calls leaves a line with no name.
        return [line for line in log.read_text().splitlines() if "???" not in line]

    subprocess.run([*watched, sys.executable, "-Sc", "import _socket; _socket.socket()"], check=True)
    assert "socket(" in calls()[0]

    assert "<EMAIL_1>" in run("pii-worker", stdin=redacting(TEXT), through=watched)
    assert calls() == []
    assert "<EMAIL>" in run("pii-redact", stdin=TEXT, through=watched)
    assert calls() == []
