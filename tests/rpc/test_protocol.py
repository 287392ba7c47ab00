"""JSON-RPC through a real child process."""

import json
import os
import sys

import pytest

import standins
from hosts import Host


@pytest.fixture(scope="module")
def host(standin):
    with Host("--manifest", standin("pplx"), "--max-text-mb", 1) as host:
        yield host


def request(method="info", params=None, **members):
    return {"jsonrpc": "2.0", "id": 7, "method": method, "params": params, **members}


@pytest.mark.parametrize("framing", ["length", "headers", "lines"])
def test_a_session_in_each_framing(standin, framing):
    with Host("--manifest", standin(), framing=framing) as host:
        info = host.call("info")
        assert (info["protocol"], info["model"]["adapter"]) == (1, "hf_token_classification")
        assert {"private_person", "email"} <= set(info["kinds"])
        host.start("detect", texts=["Alice"])
        [reply], code, stderr = host.finish()
    assert [span["label"] for span in reply["result"]["results"][0]["spans"]] == ["private_person"]
    assert (code, stderr) == (0, "")


@pytest.mark.parametrize(
    ("offsets", "encoding", "width"),
    [(None, "utf-8", 1), ("utf16", "utf-16-le", 2), ("codepoint", "utf-32-le", 4)],
)
def test_offsets(host, offsets, encoding, width):
    text = "😀 \ud800 王芳 é Alice"
    [result] = host.call("detect", texts=[text], offsets=offsets)["results"]
    data = text.encode(encoding, "surrogatepass")
    assert [data[s["start"] * width : s["end"] * width].decode(encoding) for s in result["spans"]] == [
        "王芳",
        "Alice",
    ]


def test_info_gives_the_kinds_under_a_policy(host):
    assert host.call("info", policy={"kinds": ["email"], "deny": {"x": ["y"]}})["kinds"] == ["email", "x"]


def test_sensitivity_is_the_highest_windows(host):
    clean, late = host.call("detect", texts=["word", "word " * 100 + "Alice"])["results"]
    assert clean["sensitivity"] < 0.1 < 0.9 < late["sensitivity"]


def test_redact_and_restore(host):
    text = "\udc00 Alice wrote to bo@example.com"
    redacted = host.call("redact", texts=[text, {"text": '["Alice"]', "format": "json"}])
    masked = [result["text"] for result in redacted["results"]]
    assert masked == ["\udc00 <PRIVATE_PERSON_1> wrote to <EMAIL_1>", '["<PRIVATE_PERSON_1>"]']
    vault = redacted["vault"]
    assert host.call("restore", text=masked[0], vault=vault) == {"text": text, "pending": "", "unknown": []}
    assert host.call("restore", text="to <EMA", vault=vault, partial=True)["pending"] == "<EMA"
    assert host.call("redact", texts=[], vault=vault) == {"results": [], "vault": vault}


@pytest.mark.parametrize("params", [None, [], [None], {}])
def test_ways_to_say_no_params(host, params):
    host.send(b"\xef\xbb\xbf" + json.dumps(request("stats", params)).encode())
    assert "requests" in host.receive()["result"]


@pytest.mark.parametrize(
    ("message", "code", "request_id", "named"),
    [
        (b'{"secret9', -32700, None, "JSON"),
        (b"", -32700, None, "JSON"),
        (b'"\xff"', -32700, None, "UTF-8"),
        (b"[NaN]", -32700, None, "JSON"),
        ([], -32600, None, "object"),
        (request(id=True), -32600, None, "id"),
        (request(jsonrpc="secret9"), -32600, 7, "jsonrpc"),
        (request(method=3), -32600, 7, "method"),
        (request("detec"), -32601, 7, "detec"),
        (request("info", {"verbose": "secret9"}), -32602, 7, "verbose"),
        (request("detect", {}), -32602, 7, "texts"),
        (request("detect", {"texts": "secret9"}), -32602, 7, "texts"),
        (request("detect", {"texts": [], "\ud800": 1}), -32602, 7, "surrogate"),
        (request("detect", {"texts": [], "offsets": "secret9"}), -32602, 7, "offsets"),
        (request("detect", {"texts": [], "policy": {"kinds": ["mail"]}}), -32602, 7, "mail"),
        (request("redact", {"texts": [], "style": "hash"}), -32602, 7, "key"),
        (request("restore", {"text": "", "vault": {"secret9": 1}}), -32602, 7, "vault"),
    ],
)
def test_a_bad_message_gets_its_error_and_the_worker_goes_on(host, message, code, request_id, named):
    host.send(message)
    reply = host.receive()
    assert (reply["error"]["code"], reply["id"]) == (code, request_id)
    assert named in reply["error"]["message"]
    assert "secret9" not in json.dumps(reply)
    assert host.call("info")["protocol"] == 1


DEEP = b"[" * 100_000 + b"]" * 100_000


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("text_bytes", request("detect", {"texts": ["a" * 2**20, "a"]})),
        ("texts", request("detect", {"texts": [""] * 65_537})),
        ("nesting", b'{"jsonrpc":"2.0","id":7,"method":"detect","params":%b}' % DEEP),
        ("nesting", b'{"params":%b,"id":7,"jsonrpc":"2.0","method":"detect"}' % DEEP),
        ("values", b'{"id":7,"params":[%b1]}' % (b"1," * 2_000_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(host, limit, message):
    host.send(message)
    reply = host.receive()
    assert (reply["id"], reply["error"]["code"]) == (7, -32001)
    assert reply["error"]["data"] == {"limit": limit, "max": host.call("info")["limits"][limit]}


def test_brackets_in_a_text_are_not_nesting(host):
    assert host.call("detect", texts=['\\"[{' * 200])["results"][0]["spans"] == []


def test_a_batch_gets_one_reply_without_its_notifications(host):
    notification = {"jsonrpc": "2.0", "method": "detect", "params": {"texts": ["Alice"]}}
    host.send([notification, {"jsonrpc": "2.0", "method": "unknown"}])
    host.send([request("detect", {"texts": []}, id="a"), notification, request("stats", id=2**70), 5])
    assert {reply["id"]: "result" in reply for reply in host.receive()} == {
        "a": True,
        2**70: True,
        None: False,
    }


def test_stats_count_the_cache(standin):
    # A worker of its own: the shared one may still be running another test's notification.
    with Host("--manifest", standin("pplx")) as host:
        for _ in range(2):
            host.call("detect", texts=["Zed and Zed"])
        stats = host.call("stats")
    assert stats.pop("cache_bytes") > 0
    assert stats.pop("tokens_screened_out") == 0
    assert stats == {"requests": 2, "tokens_read": 6, "tokens_inferred": 3, "cache_hits": 1}


def test_shutdown_waits_for_earlier_requests(standin):
    with Host("--manifest", standin()) as host:
        ids = [host.start("detect", texts=[" ".join(map(str, range(5000)))]), host.start("shutdown")]
        replies = list(iter(host.receive, None))
        assert host.process.wait() == 0
    assert [reply["id"] for reply in replies] == ids
    assert replies[1]["result"] is None


def test_a_frame_too_big_ends_the_worker(standin):
    with Host("--manifest", standin()) as host:
        host.write((2**26 + 1).to_bytes(4, "big"))
        reply = host.receive()
        assert (reply["id"], reply["error"]["code"], host.process.wait()) == (None, -32001, 1)


def test_a_failed_start_is_said_on_stderr_and_to_the_first_request(tmp_path):
    (standins.build(tmp_path) / "config.json").write_text("{}")
    with Host("--manifest", tmp_path) as host:
        error = host.ask("info")["error"]
        assert (error["code"], error["data"], host.process.wait()) == (
            -32003,
            {"reason": "checksum_mismatch"},
            1,
        )
        [line] = host.finish()[2].splitlines()
    assert "config.json" in line


NOISY = """
import os, sys
from pii_worker import engine
from pii_worker.commands import worker as cli
check = engine.Engine.check
def noisy(*arguments):
    print("noise", flush=True), os.write(1, b"noise")
    assert not {"onnx", "huggingface_hub", "tqdm", "torch"} & set(sys.modules)
    return check(*arguments)
engine.Engine.check = noisy
cli.main()
"""


def test_a_library_that_prints_corrupts_no_frame_and_none_is_heavy(standin):
    with Host("--manifest", standin(), command=(sys.executable, "-c", NOISY)) as host:
        assert len(host.call("redact", texts=["Alice"])["vault"]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_every_thread_has_a_lower_priority(host):
    host.call("detect", texts=["word and Wu"])
    threads = map(int, os.listdir(f"/proc/{host.process.pid}/task"))  # noqa: PTH208
    assert min(os.getpriority(os.PRIO_PROCESS, thread) for thread in threads) >= 10
