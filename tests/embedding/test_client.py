import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from pii_worker import (
    Client,
    Detector,
    InputError,
    LimitError,
    ModelError,
    PiiError,
    Policy,
    PolicyError,
    Text,
    WorkerError,
    WorkerTimeoutError,
)
from pii_worker.client import connection

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

POLICY = Policy(deny={"project": ["Bluebird"]}, allow=["Zed"])
TEXTS = [
    "😀 Alice and Zed run Bluebird: alice@example.org",
    "",
    "\ud83d 王芳 \udc00 T-1234",
    Text('{"owner": "Alice", "n": 1}', format="json"),
    {"text": "Alice", "context": "name"},
]
LONG = "Alice and word " * 500_000


@pytest.fixture(scope="module")
def detector(model):
    return Detector(model, policy=POLICY, threads=1)


@pytest.fixture(scope="module")
def client(model):
    with Client(model, policy=POLICY, threads=1) as client:
        yield client


def found(client, text):
    return [text[span.start : span.end] for span in client.detect(text)]


@pytest.mark.parametrize("policy", [None, {"patterns": {"ticket": [r"T-\d+"]}, "allow": []}])
def test_it_finds_what_detector_finds(client, detector, policy):
    assert found(client, TEXTS[0]) == ["Alice", "Bluebird", "alice@example.org"]
    assert client.detect_many(TEXTS, policy=policy) == detector.detect_many(TEXTS, policy=policy)
    assert client.kinds == detector.kinds


@pytest.mark.parametrize(
    ("style", "key"), [("numbered", None), ("mask", None), ("hash", "k"), ("hash", b"k")]
)
def test_it_redacts_as_detector_does(client, detector, style, key):
    vault = {"<EMAIL_1>": "old@example.org"}
    assert client.redact_many(TEXTS, vault, style, key) == detector.redact_many(TEXTS, vault, style, key)


@pytest.mark.parametrize("tail", ["", "\ud800"])
def test_a_subclass_of_str_serves_wherever_a_string_does(client, detector, tail):
    def redacted(one, string):
        texts = [string("Alice runs Heron" + tail), Text(string("Alice"), string("name"))]
        policy = {"deny": {string("project"): [string("Heron")]}}
        return one.redact_many(texts, {string("<URL_1>"): string("runs")}, "hash", string("k"), policy=policy)

    assert redacted(client, np.str_) == redacted(detector, np.str_) == redacted(detector, str)


def test_two_surrogates_side_by_side_do_not_move_the_offsets(client):
    assert found(client, "\ud83d\ude00 Alice") == ["Alice"]


@pytest.mark.parametrize(
    "call",
    [
        lambda either: either.detect(b"bytes"),
        lambda either: either.detect("a", policy={"kinds": ["emial"]}),
        lambda either: either.detect("a", policy={"patterns": {"x": ["("]}}),
        lambda either: either.detect(Text("{", format="json")),
        lambda either: either.detect("a" * (8 * 2**20 + 1)),
        lambda either: either.detect_many([""] * 65_537),
        lambda either: either.redact("a", style="hash"),
        lambda either: either.redact("a", vault={"Alice": "x"}),
    ],
)
def test_it_fails_as_detector_does(client, detector, call):
    with pytest.raises(PiiError) as expected:
        call(detector)
    with pytest.raises(PiiError) as actual:
        call(client)
    assert (type(actual.value), actual.value.args) == (type(expected.value), expected.value.args)


def test_a_request_too_big_for_a_frame_costs_no_restart(client):
    before = client.pid
    with pytest.raises(LimitError, match="64 MiB"):
        client.detect("a" * 2**26)
    assert client.pid == before


def test_each_thread_gets_its_own_answer(client):
    addresses = [f"user{number}@example.org" for number in range(200)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda one: found(client, f"{'word ' * len(one)}{one}"), addresses))
    assert answers == [[address] for address in addresses]


def test_a_crash_fails_the_waiting_calls_and_the_next_call_recovers(client):
    vault = client.redact("Alice").vault
    worker = psutil.Process(client.pid)
    worker.suspend()
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(client.detect, "Alice") for _ in range(3)]
        while len(client._supervisor.connection()._waiting) < len(calls):
            time.sleep(0.01)
        worker.kill()
        assert all(isinstance(call.exception(), WorkerError) for call in calls)
    assert client.redact("Bluebird, Alice", vault).text == "<PROJECT_1>, <PRIVATE_PERSON_1>"
    assert client.pid != worker.pid


def test_a_timeout_cancels_the_request_and_keeps_the_worker(client, monkeypatch):
    before = client.pid
    with monkeypatch.context() as patch, pytest.raises(WorkerTimeoutError, match="raise `timeout`"):
        patch.setattr(client, "_timeout", 0.01)
        client.detect(LONG)
    assert found(client, "Alice") == ["Alice"]
    # The worker's answer to the cancellation came before that one, long before the work could have ended.
    assert not client._supervisor.connection()._cancelled_at
    assert client.pid == before


def test_a_hung_worker_times_out_and_is_replaced(client, monkeypatch):
    worker = psutil.Process(client.pid)
    worker.suspend()
    with monkeypatch.context() as patch:
        patch.setattr(client, "_timeout", 0.05)
        patch.setattr(connection, "HUNG_SECONDS", 0)
        with pytest.raises(WorkerTimeoutError):
            client.detect(LONG)  # More than a pipe holds.
        time.sleep(0.05)
        assert client.pid != worker.pid
    assert not worker.is_running()
    assert found(client, "Alice") == ["Alice"]


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_its_own_worker(client):
    before = client.pid
    if (child := os.fork()) == 0:
        try:
            signal.alarm(120)
            os._exit(0 if found(client, "Alice") == ["Alice"] and client.pid != before else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert (found(client, "Alice"), client.pid) == (["Alice"], before)


def test_start_up_failures_keep_their_classes(model, tmp_path):
    with pytest.raises(ModelError) as error:
        Client(tmp_path / "run.json")
    assert error.value.reason == "model_missing"
    with pytest.raises(PolicyError, match="emial"):
        Client(model, policy={"kinds": ["emial"]})


@pytest.mark.parametrize(
    "options",
    [{"threads": 0}, {"timeout": 0}, {"timeout": "1"}, {"cache_mb": -1}, {"command": []}, {"manifest": 3}],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        Client(**options)


@pytest.mark.parametrize("make", [Detector, Client])
@pytest.mark.parametrize("argument", ["manifest", "policy"])
def test_an_impossible_path_is_a_pii_error(make, argument):
    with pytest.raises(PiiError, match="not a valid path"):
        make(**{argument: "a\0b"})


def fake_worker(*results):
    """A command that answers its requests with `results`, in turn."""
    script = f"""
import json, sys
for result in {results!r}:
    request = json.loads(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "big")))
    body = json.dumps({{"id": request["id"], "result": result}}).encode()
    sys.stdout.buffer.write(len(body).to_bytes(4, "big") + body)
    sys.stdout.flush()
sys.stdin.read()
"""
    return [sys.executable, "-Sc", script]


INFO = {
    "protocol": 1,
    "version": "9",
    "model": {"identity": "", "adapter": "", "graph": ""},
    "kinds": [],
    "limits": {},
    "a_later_key": 1,
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-pii-worker", "cannot start"),
        ([sys.executable, "-Sc", "raise SystemExit(7)"], "status 7"),
        ([sys.executable, "-Sc", "print('Welcome')"], "does not follow the protocol"),
        (fake_worker({**INFO, "protocol": 2}), "protocol 2"),
    ],
)
def test_a_command_that_is_no_worker_is_refused(command, message):
    with pytest.raises(WorkerError, match=message):
        Client(command=command)


@pytest.mark.parametrize("result", [None, {}, {"results": []}, {"results": [{}]}])
def test_a_defective_reply_never_reads_as_nothing_found(result):
    with Client(command=fake_worker(INFO, result)) as client, pytest.raises(WorkerError):
        client.detect("Alice")


def test_closing_or_dropping_a_client_ends_its_worker():
    closed, dropped = (Client(command=fake_worker(INFO)) for _ in range(2))
    workers = [psutil.Process(closed.pid), psutil.Process(dropped.pid)]
    closed.close()
    del dropped
    gc.collect()
    assert not any(worker.is_running() for worker in workers)
    with pytest.raises(WorkerError, match="closed"):
        closed.detect("Alice")


def test_a_frozen_host_is_not_started_again_as_its_own_worker(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(InputError, match="pass `command`"):
        Client()


def test_the_host_loads_no_model_runtime_and_the_worker_no_file_of_the_current_folder(model, tmp_path):
    script = f"""
import pathlib, sys
from pii_worker import Client
pathlib.Path("tokenizers.py").write_text("raise SystemExit(9)")
print(Client({str(model)!r}).redact("Alice").text, *{{"onnxruntime", "tokenizers"}} & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("<PRIVATE_PERSON_1>\n", "")
