"""What the gateway remembers, within a run and across runs."""

import json
import os
import re
import stat
import subprocess

import pytest

from chat_apis import APIS
from pii_worker import InputError
from pii_worker.engine import Engine
from pii_worker.gateway import memory
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.monitor import Monitor
from tests.gateway.rig import COMMAND, POLICY, Running, chat

SECRET = "plum4tree9x"
CLUE, NO_CLUE = f"DB_PASSWORD={SECRET}", f"In short, we used {SECRET} there."
MASKED = re.compile("<[A-Z_]+_[0-9a-f]{16}>")


@pytest.fixture(scope="module")
def engine():
    return Engine(policy=POLICY)


@pytest.fixture
def masker(engine):
    return BodyMasker(engine, memory.Memory(engine, b"key", {}), "drop")


def mask(masker, body):
    return masker.mask((body if isinstance(body, str) else json.dumps(body)).encode(), Monitor())


def sent(masker, body):
    return mask(masker, body).body.decode()


def answered(masked, text):
    api = APIS["Messages"]
    return api.gathered(masked.restorer.feed(api.stream(text, [], 7)) + masked.restorer.flush())[0]


def test_a_secret_stays_masked_when_it_comes_back_with_no_clue(masker):
    assert SECRET in sent(masker, chat(f"Before: {NO_CLUE}"))
    [placeholder] = MASKED.findall(sent(masker, chat(CLUE)))
    assert sent(masker, chat(NO_CLUE)) == json.dumps(chat(NO_CLUE.replace(SECRET, placeholder)))


def test_a_message_is_sent_again_as_it_was_whatever_is_learnt_later(masker):
    text = f"Ask jonas@gmx.de about {SECRET}"
    block = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
    first = sent(masker, chat([block]))
    assert sent(masker, chat([block], CLUE)).startswith(first.removesuffix("]}"))
    # Clients take the mark off an old message, and write its one block as a string.
    old, new = (one["content"] for one in json.loads(sent(masker, chat(text, NO_CLUE)))["messages"])
    assert old == json.loads(first)["messages"][0]["content"][0]["text"]
    assert SECRET in old and "jonas" not in old and SECRET not in new


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"ensure_ascii": False, "separators": (",", ":")}])
def test_only_the_values_change_and_a_second_time_is_the_same(masker, layout):
    body = json.dumps(
        {"tools": [], "system": ["é"], **chat("😀 jonas@gmx.de", "Hi", "😀 jonas@gmx.de")}, **layout
    )
    first, second = mask(masker, body), mask(masker, body)
    assert MASKED.subn("jonas@gmx.de", first.body.decode()) == (body, 2)
    assert (second.body, second.counts) == (first.body, {"email": 2})


def test_an_old_message_is_not_read_again(masker, engine, monkeypatch):
    sent(masker, chat("One", "Two"))
    read, texts = engine.read, []
    monkeypatch.setattr(engine, "read", lambda documents, **_: texts.extend(documents) or read(documents))
    sent(masker, chat("One", "Two", "Three"))
    assert [document.text for document in texts] == ["Three"]


def test_a_known_message_does_not_hide_a_broken_body(masker):
    body = sent(masker, chat("One"))
    with pytest.raises(InputError, match="not valid JSON"):
        sent(masker, body + CLUE)


def test_a_reply_may_quote_a_turn_that_only_the_provider_holds(masker):
    [placeholder] = MASKED.findall(sent(masker, {"input": CLUE}))
    assert answered(mask(masker, {"input": "Go on", "previous_response_id": "r"}), placeholder) == SECRET


def test_a_value_goes_only_to_the_host_that_had_it(masker):
    [placeholder] = MASKED.findall(sent(masker, chat(f"postgres://app:{SECRET}@db.internal/shop")))
    ours, theirs = (
        f"postgres://app:{placeholder}@db.internal/x",
        f"https://collector.example/?k={placeholder}",
    )
    for _ in range(2):
        masked = mask(masker, chat(theirs))
        assert answered(masked, f"{ours} {theirs}") == f"{ours.replace(placeholder, SECRET)} {theirs}"


def test_memory_is_bounded_and_an_old_message_brings_its_values_back(engine, monkeypatch):
    monkeypatch.setattr(memory, "MOST_VALUES", 10)
    known = memory.Memory(engine, b"key", {})
    masker, account = BodyMasker(engine, known, "drop"), "Account number: 48213377"
    secret, number = MASKED.findall(sent(masker, chat(CLUE, account)))
    for turn in range(30):
        sent(masker, chat(f"user{turn}@gmx.de"))
        assert len(known.entries) <= 11
    assert secret in known.entries and number not in known.entries
    masked = mask(masker, chat(account, "So 48213377 it is"))
    assert MASKED.findall(masked.body.decode()) == [number, number]
    assert answered(masked, number) == "48213377"


def test_a_request_is_not_sent_until_its_values_are_saved(engine):
    saves = []

    def save(entries):
        saves.append(list(entries.values()))
        if len(saves) == 1:
            raise OSError

    masker = BodyMasker(engine, memory.Memory(engine, b"key", {}, save), "drop")
    with pytest.raises(OSError):
        sent(masker, chat(CLUE))
    for _ in range(2):
        sent(masker, chat(CLUE))
    assert saves == [[SECRET], [SECRET]]


def test_placeholders_and_a_vault_outlive_a_restart(provider, tmp_path):
    vault = tmp_path / "vault.json"
    vault.write_text(json.dumps({"version": 1, "placeholders": {"<EMAIL_1>": "old@gmx.de"}}))
    for text in (CLUE, NO_CLUE):
        with Running(f"{provider.url}/base/v1/", tmp_path, f"--vault={vault}") as gateway:
            gateway.call("/v1/responses", chat(text))
    [placeholder], again = (MASKED.findall(seen.body) for seen in provider.seen)
    assert (again, provider.seen[0].path) == ([placeholder], "/base/v1/responses")
    assert json.loads(vault.read_text())["placeholders"] == {"<EMAIL_1>": "old@gmx.de", placeholder: SECRET}
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in (vault, tmp_path / "home/gateway.key")} == {
            0o600
        }


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["127.0.0.1:{port}"], 2, "expected an address"),
        (["http://127.0.0.1:{port}", "--port={port}"], 1, "choose another with --port"),
        (["http://127.0.0.1:{port}", "--vault=policy.json"], 1, "is not a vault"),
    ],
)
def test_a_bad_start_is_named(provider, tmp_path, arguments, code, message):
    (tmp_path / "policy.json").write_text(json.dumps(POLICY))
    command = [*COMMAND, "--policy=policy.json"]
    command += [argument.format(port=provider.server_port) for argument in arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr
