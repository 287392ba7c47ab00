"""A name of one word, which the model found once, stays masked in the later turns."""

import json
import re

import pytest

from chat_apis import APIS
from pii_worker import Detector, Span, Text
from pii_worker.engine import Engine
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.gateway.memory import Memory
from pii_worker.model.reader import Model, Reading
from pii_worker.monitor import Monitor

FIRST = {"role": "user", "content": "Ask Zorbin about it"}
PATHS = ["notes/#.md", "#_todo", "class #Report:", "C:\\work\\#", "git checkout -b fix-#", "get#()"]


@pytest.fixture(autouse=True)
def model_that_needs_a_clue(monkeypatch):
    def read(_model, texts, *_, **__):
        found = (re.finditer("(?<=Ask )Zorbin", text) for text in texts)
        return [
            Reading([Span(*one.span(), "private_person", 0.99, "model") for one in its], 1, None)
            for its in found
        ]

    monkeypatch.setattr(Model, "read", read)


@pytest.fixture(scope="module")
def engine():
    return Engine()


def gateway(engine, stored=()):
    masker = BodyMasker(engine, Memory(engine, b"key", dict(stored)), "drop")
    return lambda *messages: masker.mask(json.dumps({"messages": messages}).encode(), Monitor())


def user(text):
    return {"role": "user", "content": text}


def call(command):
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "t", "name": "sh", "input": {"command": command}}],
    }


def placeholder_in(masked):
    return re.search("<PRIVATE_PERSON_[0-9a-f]+>", masked.body.decode())[0]


@pytest.mark.parametrize("restarts", [False, True])
def test_later_turns_cannot_outvote_a_name(engine, restarts):
    send = gateway(engine)
    name = placeholder_in(send(FIRST))
    send = gateway(engine, {name: "Zorbin"}) if restarts else send
    for turn in range(5):
        text = f"{turn}: Zorbin wrote, Zorbin called, Zorbin left, Zorbin came. " + "Ask Zorbin." * (
            turn == 3
        )
        assert b"Zorbin" not in send(user(text)).body


def test_a_guess_that_its_own_request_outvotes_does_not_spread(engine):
    send = gateway(engine)
    assert send(user("Ask Zorbin. Zorbin builds, Zorbin tests, Zorbin ships.")).body.count(b"Zorbin") == 3
    assert b"Zorbin" in send(user("Then Zorbin deploys.")).body


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("path", [*PATHS, "the #s"])
def test_a_name_that_a_reply_put_into_a_path_comes_back_masked(engine, path, size):
    send, api = gateway(engine), APIS["Messages"]
    first = send(FIRST)
    written = path.replace("#", placeholder_in(first))
    stream = (
        first.restorer.feed(api.stream("", [json.dumps({"command": written})], size)) + first.restorer.flush()
    )
    command = json.loads(api.gathered(stream)[1][0])["command"]
    assert command == path.replace("#", "Zorbin")
    masked = send(FIRST, call(command), user("Wrote /srv/Zorbin.md, not ZORBIN.md")).body
    _, again, result = json.loads(masked)["messages"]
    assert again == call(written)
    assert result == user(f"Wrote /srv/{placeholder_in(first)}.md, not ZORBIN.md")


def test_a_name_that_a_reply_only_mentions_stays_out_of_paths(engine):
    send = gateway(engine)
    first = send(FIRST)
    arguments = json.dumps({"command": f'echo "Hi\n{placeholder_in(first)}".'})
    first.restorer.feed(APIS["Messages"].stream(f"I asked {placeholder_in(first)}.", [arguments], 1))
    assert send(FIRST, call("ls lib/Zorbin"), user("lib/Zorbin/a.py")).body.count(b"lib/Zorbin") == 2


@pytest.mark.parametrize("front", ["library", "restarted gateway"])
def test_a_history_shows_which_paths_the_model_cannot_have_copied(engine, front):
    detector = Detector()

    def sent(*messages):
        if front == "library":
            return detector.redact(Text(json.dumps({"messages": messages}), format="chat")).text
        return gateway(engine)(*messages).body.decode()

    for path in PATHS:
        assert "Zorbin" not in sent(FIRST, call(path.replace("#", "Zorbin")), user("Wrote /srv/Zorbin.md"))
    assert sent(FIRST, user("lib/Zorbin/a.py"), call("cat lib/Zorbin/a.py")).count("lib/Zorbin") == 2
