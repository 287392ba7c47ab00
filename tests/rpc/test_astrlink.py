"""The worker in AstrLink's place, through a real child process."""

import json

import pytest

import standins
from hosts import Host
from pii_worker.engine import Engine
from pii_worker.rpc import astrlink

FAILURE = "astrlink-privacy-worker: startup_or_protocol_failure\n"


@pytest.fixture(scope="module")
def host(standin):
    with Host("--model-dir", standin("guard", cap=200), "--intra-threads", 1) as host:
        assert host.process.stdout.read(30) == b'\0\0\0\x1a{"version":1,"ready":true}'
        yield host


def ask(host, texts, **members):
    host.send({"version": 1, "id": 7, "texts": [{"id": i, "text": t} for i, t in texts.items()], **members})
    return host.receive()


def test_spans_are_in_bytes_sorted_and_have_no_extra_keys(host):
    texts = {4: "é bo@example.com", 2: "😀 王芳 and Alice", 3: ""}
    reply = ask(host, texts, id=2**64 - 1)
    assert (list(reply), reply["id"]) == (["version", "id", "spans"], 2**64 - 1)
    assert {tuple(span) for span in reply["spans"]} == {("text_id", "label", "start", "end", "score")}
    values = [
        texts[span["text_id"]].encode()[span["start"] : span["end"]].decode() for span in reply["spans"]
    ]
    assert values == ["王芳", "Alice", "bo@example.com"]


def test_a_field_prefix_is_context(host):
    text = 'Field: "/input/0/王芳/Alice/password"\nValue: k8Wz3vQp'
    [span] = ask(host, {0: text})["spans"]
    assert (text.encode()[span["start"] : span["end"]], span["label"]) == (b"k8Wz3vQp", "common_secret")


def test_for_a_model_without_the_contract_a_field_prefix_is_text(standin):
    text = 'Field: "ada@example.com"\nValue: Alice'
    request = {"version": 1, "id": 7, "texts": [{"id": 0, "text": text}]}
    spans = json.loads(astrlink.answer(Engine(standin("hf")), json.dumps(request).encode()))["spans"]
    assert [text[span["start"] : span["end"]] for span in spans] == ["ada@example.com", "Alice"]


def test_guard_is_given_context_in_the_form_it_was_trained_on(standin):
    assert Engine(standin("guard")).model().lead_in("/a/王") == 'Field: "/a/王"\nValue: '
    assert Engine(standin("hf")).model().lead_in("name") == "name: "


def test_errors_that_the_worker_survives(host):
    failure = {"version": 1, "id": 7, "spans": []}
    assert ask(host, {}, version=2) == failure | {"error": {"code": "unsupported_protocol"}}
    half = " ".join(["word"] * 100)
    assert ask(host, {0: half, 1: half}) == failure
    assert ask(host, {0: half, 1: half + " word"}) == failure | {"error": {"code": "token_limit_exceeded"}}
    assert ask(host, {}) == failure


@pytest.mark.parametrize(
    "data",
    [
        b"\0\0\0\0",
        b"\0\0\0\x09{",
        b"\x05\0\0\0",
        *[
            len(body).to_bytes(4, "big") + body
            for body in (b'{"version":1,"id":1}', b'{"version":1,"id":1,"texts":[],"secret9":1}')
        ],
    ],
)
def test_a_broken_frame_ends_the_worker_without_a_reply(standin, data):
    with Host("--model-dir", standin()) as host:
        host.write(data)
        assert host.finish() == ([{"version": 1, "ready": True}], 1, FAILURE)


def test_the_end_of_input_is_a_clean_exit(standin):
    with Host("--model-dir", standin()) as host:
        assert host.finish()[1:] == (0, "")


def test_a_kind_beyond_the_ten_is_refused_at_start(standin, tmp_path):
    (tmp_path / "policy.json").write_text(json.dumps({"deny": {"project": ["Falcon"]}}))
    with Host("--model-dir", standin(), "--policy", tmp_path / "policy.json") as host:
        replies, code, stderr = host.finish()
    assert (replies, code) == ([], 1)
    assert stderr.startswith(FAILURE)
    assert "project" in stderr


@pytest.mark.parametrize(
    ("family", "word"), [("guard", "invalid_span_contract"), ("pplx", "invalid_span_contract_adapter")]
)
def test_a_bad_contract_has_astrlinks_word(tmp_path, family, word):
    with Host(
        "--model-dir", standins.build(tmp_path, family, config={"astrlink_guard_span_contract": "v9"})
    ) as host:
        assert host.finish() == ([], 1, f"{FAILURE}astrlink-privacy-worker: {word}\n")
