"""What becomes of the parts that cannot be read."""

import json

import pytest

from pii_worker import InputError
from pii_worker.engine import Engine
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.gateway.memory import Memory
from pii_worker.monitor import Monitor
from tests.gateway.rig import POLICY, chat

DATA = "QUJD"
CACHE = {"cache_control": {"type": "ephemeral"}}
SOURCE = {"type": "base64", "data": DATA}
FRAME, INLINE = {"image_url": DATA}, {"inlineData": {"mimeType": "image/png", "data": DATA}}


def note(what="image"):
    return f"[{what} removed: it could not be checked for personal data]"


def text(what="image", kind="text"):
    return {"type": kind, "text": note(what)}


def block(one):
    return chat([{"type": "text", "text": "See"}, one])


def item(one):
    return {"input": [one]}


def part(one):
    return {"contents": [{"parts": [one]}]}


def result(one):
    return block({"type": "tool_result", "tool_use_id": "t", "content": [one]})


def fetched(source):
    document = {"type": "document", "source": source}
    return block(
        {"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": document}}
    )


def skills(names):
    listed = [{"type": "inline", "source": SOURCE} if name == "x" else {"skill_id": name} for name in names]
    return {"input": "Hi", "tools": [{"type": "shell", "environment": {"skills": listed}}]}


CASES = [
    (block, {"type": "image", "source": SOURCE, **CACHE}, text() | CACHE),
    (block, {"type": "document", "title": "jonas@gmx.de", "source": SOURCE}, text("file")),
    (block, {"type": "image_url", "image_url": {"url": DATA}}, text()),
    (block, {"type": "input_audio", "input_audio": {"data": DATA}}, text("audio")),
    (lambda one: item({"content": [one]}), {"type": "input_image", "file_id": DATA}, text(kind="input_text")),
    (result, {"type": "image", "source": SOURCE}, text()),
    (fetched, SOURCE, {"type": "text", "media_type": "text/plain", "data": note("file")}),
    (part, INLINE, {"text": note()}),
    (part, {"functionResponse": {"parts": [INLINE]}}, {"functionResponse": {"parts": []}}),
    (item, {"type": "video", "uri": DATA}, text("video")),
    (
        item,
        {"type": "image_generation_call", "result": DATA},
        {"type": "message", "role": "assistant", "content": note()},
    ),
    (lambda frames: item({"type": "video_read_call_output", "output": {"frames": frames}}), [FRAME] * 2, []),
    (lambda images: {"prompt": "Join these", "images": images}, [FRAME], []),
    (skills, "xxaxxbx", "ab"),
    (
        lambda members: {"messages": [{"role": "user", **members}]},
        {"content": "See", "images": [DATA]},
        {"content": f"See\n{note()}", "images": []},
    ),
]


@pytest.fixture(scope="module")
def engine():
    return Engine(policy=POLICY)


def mask(engine, rule, body):
    """The same comes out when the messages are known."""
    masker = BodyMasker(engine, Memory(engine, b"key", {}), rule)
    first, second = (masker.mask(json.dumps(body).encode(), Monitor()) for _ in range(2))
    assert (first.body, first.counts) == (second.body, second.counts)
    return json.loads(first.body), first.counts


@pytest.mark.parametrize(("around", "medium", "in_its_place"), CASES)
def test_a_medium_is_dropped_passed_or_refused(engine, around, medium, in_its_place):
    dropped, counts = mask(engine, "drop", around(medium))
    assert dropped == around(in_its_place)
    assert {what.split("_")[0] for what in counts} == {"dropped"}
    assert DATA in json.dumps(mask(engine, "pass", around(medium))[0])
    with pytest.raises(InputError, match="cannot be checked"):
        mask(engine, "refuse", around(medium))


def test_a_picture_that_the_api_requires_is_refused(engine):
    screenshot = {"type": "computer_screenshot", "image_url": DATA}
    with pytest.raises(InputError, match=r"input\[0\].output: image.*--media pass"):
        mask(engine, "drop", item({"type": "computer_call_output", "output": screenshot}))


@pytest.mark.parametrize("rule", ["drop", "refuse"])
def test_what_is_meant_for_the_provider_stays(engine, rule):
    body = block({"type": "thinking", "thinking": "Hm", "signature": DATA})
    body["mcp_servers"] = [{"url": "https://mcp.example", "authorization_token": DATA}]
    assert mask(engine, rule, body) == (body, {})
