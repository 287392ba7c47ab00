"""The worker beside a host that is slow, careless or dead, and every command under a signal."""

import contextlib
import json
import os
import platform
import random
import re
import signal
import socket
import subprocess
import sys
import time
from importlib.metadata import entry_points

import psutil
import pytest

from benchmarks.rules.examples import fill, unmark
from hosts import Host
from pii_worker.rpc.framing import frame
from pii_worker.rules.table import FILES, load_rules

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and descriptors")

MARKER = "Mk7f3a9Zq"


def body(request_id, method, **params):
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return json.dumps(message, ensure_ascii=False).encode()


@pytest.mark.parametrize("framing", ["length", "headers", "lines"])
def test_frames_may_arrive_a_byte_at_a_time(model, framing):
    with Host("--manifest", model, framing=framing) as host:
        host.call("info")
        for byte in b"".join(frame(body(number, "redact", texts=["😀 王芳"]), framing) for number in (1, 2)):
            host.write(bytes([byte]))
            time.sleep(0.001)
        replies, code, stderr = host.finish()
    assert [reply["result"]["results"][0]["text"] for reply in replies] == ["😀 <PRIVATE_PERSON_1>"] * 2
    assert (code, stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "darwin", reason="cannot list a process's libraries")
def test_no_native_library_is_loaded_once_stdin_is_being_read():
    """On Windows that would hang."""

    def libraries():
        mapped = psutil.Process(host.process.pid).memory_maps()
        return {each.path for each in mapped if re.search(r"\.(so|pyd|dll)\b", each.path)}

    examples = [example for file in FILES for rule in load_rules(file) for example in rule.match]
    texts = [unmark(fill(example, random.Random(0)))[0] for example in examples]
    with Host() as host:
        host.call("stats")
        at_start = libraries()
        policy = {"patterns": {"ticket": ["T-1"]}, "biases": {"background_stay": -1}}
        reply = host.call("redact", texts=[*texts, "e\u0301 \ud800"], style="hash", key="k", policy=policy)
        host.call("restore", text=reply["results"][0]["text"], vault=reply["vault"], escape="json")
        assert "error" in host.ask("detect", mistyped=1)
        assert libraries() == at_start != set()


@posix
def test_a_forked_child_can_use_a_detector_and_exit(model):
    script = """
import os, signal, sys
from pii_worker import Detector
detector = Detector(sys.argv[1], threads=3, cache_mb=0)
expected = detector.detect("Alice")
if not os.fork():
    signal.alarm(60)
    sys.exit(not detector.detect("Alice") == expected != [])
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", script, model], check=False).returncode == 0


def test_a_host_may_write_everything_before_it_reads_anything(model):
    """Both pipes fill many times over, and stderr is not read either."""
    text = f"<EMAIL_1> {'word ' * 2000}"
    with Host("--manifest", model) as host:
        for number in range(300):
            host.send(body(number, "restore", text=text, vault={"<EMAIL_1>": str(number)}))
            host.send(body(f"bad {number}", "detect", texts=[MARKER], offsets=MARKER))
            host.send(f"{{{MARKER}".encode())
        replies, code, stderr = host.finish()
    restored = {reply["id"]: reply["result"]["text"].split()[0] for reply in replies if "result" in reply}
    assert restored == {number: str(number) for number in range(300)}
    assert (len(replies), code, stderr) == (900, 0, "")
    assert MARKER not in json.dumps(replies)


@posix
@pytest.mark.parametrize("stderr", ["closed", "broken", "full"])
def test_a_failed_start_reaches_the_host_whatever_became_of_stderr(stderr, tmp_path):
    reader, writer = os.pipe()
    if stderr == "full":
        os.set_blocking(writer, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"x" * 4096)
        os.set_blocking(writer, True)
    else:
        os.close(reader)
    shell = ["sh", "-c", 'exec "$@" 2>&-' if stderr == "closed" else 'exec "$@"', "sh"]
    done = subprocess.run(
        [*shell, sys.executable, "-m", "pii_worker", "--manifest", tmp_path / "none.json"],
        input=body(1, "info"),
        stdout=subprocess.PIPE,
        stderr=writer,
        timeout=30,
    )
    assert (json.loads(done.stdout)["error"]["data"], done.returncode) == ({"reason": "model_missing"}, 1)


DOOMED_HOST = """
import os, sys
from pii_worker import Client
client = Client(sys.argv[1])
print(client.pid, end=" ", flush=True)
if hasattr(os, "fork"):  # A child that outlives the host must not keep the worker alive.
    if os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
print(flush=True)
client.detect("Alice and word " * 500_000)
"""


def wait_until_busy(worker):
    idle = worker.cpu_times().user
    while worker.cpu_times().user < idle + 0.2:
        time.sleep(0.02)


def test_killing_the_host_mid_request_leaves_no_worker(model):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DOOMED_HOST, model], **pipes) as host:
        worker = psutil.Process(int(host.stdout.readline()))
        wait_until_busy(worker)
        host.kill()
        host.wait()
        # Counted in the worker's own processor time, which a busy machine does not stretch.
        with contextlib.suppress(psutil.NoSuchProcess):
            allowed, deadline = worker.cpu_times().user + 0.5, time.monotonic() + 60
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert worker.cpu_times().user < allowed and time.monotonic() < deadline
                time.sleep(0.02)


@posix
def test_the_worker_notices_a_closed_socket_as_it_does_a_pipe(model):
    """Node gives its children sockets."""
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-m", "pii_worker", "--manifest", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs) as worker:
        theirs.close()
        worker.stdin.write(body(1, "info") + b"\n")
        worker.stdin.flush()
        assert ours.recv(65536)
        ours.close()
        assert worker.wait(60) == 0  # Its stdin is still open.


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_worker_quietly(model, number):
    with Host("--manifest", model) as host:
        host.call("info")
        host.start("detect", texts=["Alice and word " * 500_000])
        wait_until_busy(psutil.Process(host.process.pid))
        host.process.send_signal(number)
        assert (host.process.wait(), host.process.stderr.read()) == (128 + number, b"")


# Runs a command's entry point, and signals it when it first imports or opens something of the given name.
SIGNALLED = """
import importlib, os, signal, sys, time
entry, number, trigger = (sys.argv.pop(1) for _ in range(3))
signal.signal(signal.SIGINT, signal.default_int_handler)
def hook(event, details):
    global trigger
    if event in ("import", "open") and os.path.basename(str(details[0])) == trigger:
        trigger = None
        os.kill(os.getpid(), int(number))
        time.sleep(5)
sys.addaudithook(hook)
module, function = entry.split(":")
sys.exit(getattr(importlib.import_module(module), function)())
"""
COMMANDS = {
    "pii-worker": ("--manifest MODEL", "config.json"),
    "pii-install": ("MODEL --dest out", "config.json"),
    "pii-redact": ("--manifest MODEL -f data.jsonl -o out --vault vault.json", "data.jsonl"),
    "pii-eval": ("data.jsonl --manifest MODEL", "data.jsonl"),
    "pii-train": ("data.jsonl --output-dir out", "data.jsonl"),
}


@posix
@pytest.mark.parametrize(
    ("moment", "number"),
    [("starting", signal.SIGINT), ("working", signal.SIGINT), ("working", signal.SIGTERM)],
)
@pytest.mark.parametrize("name", [*list(COMMANDS)[:-1], pytest.param("pii-train", marks=pytest.mark.extras)])
def test_a_signal_ends_every_command_cleanly(model, tmp_path, name, moment, number):
    if name == "pii-train":
        pytest.importorskip("torch")
    (tmp_path / "data.jsonl").write_text('{"text": "Alice", "spans": []}\n')
    arguments, file_name = COMMANDS[name]
    entry = entry_points(group="console_scripts")[name].value
    trigger = "msgspec" if moment == "starting" else file_name
    done = subprocess.run(
        [sys.executable, "-c", SIGNALLED, entry, str(int(number)), trigger]
        + [str(model) if word == "MODEL" else word for word in arguments.split()],
        cwd=tmp_path,
        input="",
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode in (128 + number, -number), done.stderr
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".lock"] == ["data.jsonl"]


HEAPS = """
import ctypes
from concurrent.futures import ThreadPoolExecutor
from pii_worker.commands import process
process.prepare(1)
ThreadPoolExecutor().submit(bytearray, 10_000).result()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc")
@pytest.mark.parametrize(("settings", "heaps"), [({}, 1), ({"MALLOC_ARENA_MAX": "2"}, 2)])
def test_threads_share_one_heap_unless_the_host_says_otherwise(monkeypatch, settings, heaps):
    monkeypatch.delenv("MALLOC_ARENA_MAX", raising=False)
    command = [sys.executable, "-c", HEAPS]
    done = subprocess.run(command, env=os.environ | settings, input=b"", capture_output=True, check=True)
    assert done.stderr.count(b"Arena ") == heaps
