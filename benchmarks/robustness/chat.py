"""Fuzz targets for the format "chat", and their seeds."""

import json
import re
from importlib import import_module
from pathlib import Path

from pii_manifests import PiiError
from pii_worker.engine import Engine
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.gateway.memory import Memory
from pii_worker.masking import restore
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Text

_CASES = Path(__file__).parents[2] / "tests" / "chat" / "cases"
_SECRET = "Vq3secret"
_VAULT = {"<EMAIL_1>": f'{_SECRET}"\\\n', "<PHONE_AS_NUMBER_1>": "4155550132", "<URL_1>": "http://a.b/c"}


def chat_request(data: bytes, engine: Engine) -> None:
    """A request is refused, or else JSON stays JSON and only the spans change."""
    _through_the_gateway(data, engine)
    text = data.decode(errors="replace")
    try:
        [result] = engine.redact([Text(text, format="chat")], None, "numbered", None, None, Monitor()).results
    except PiiError:
        return
    assert _is_json(result.text) or not _is_json(text)
    edges = [0, *(edge for span in result.spans for edge in (span.start, span.end)), len(text)]
    assert edges == sorted(edges)
    at = 0
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        at = result.text.index(text[start:end], at) + end - start


def chat_reply(data: bytes, _: Engine) -> None:
    """However a reply is cut, it restores the same, `pending` holds no value, and JSON stays JSON."""
    text = data.decode(errors="replace")
    whole = _restored([text])
    size = 20 + len(data) % 97
    assert whole == _restored([text[at : at + size] for at in range(0, len(text), size)])
    # One event of Ollama's stream is JSON too, and is followed by another for what was held back.
    is_one_body = _is_json(text) and not re.search(r'"done"\s*:\s*false', text)
    assert whole is None or _is_json(whole) or not is_one_body


def request_seeds() -> list[bytes]:
    """The sample requests, with their long strings cut short."""

    def shortened(members: dict[str, object]) -> dict[str, object]:
        return {key: one[:200] if isinstance(one, str) else one for key, one in members.items()}

    bodies = (json.loads(path.read_bytes(), object_hook=shortened) for path in sorted(_CASES.glob("*.json")))
    return [json.dumps(body).encode() for body in bodies]


def reply_seeds() -> list[bytes]:
    """Each API's body and stream. The stream's events also come as an array, which is easier to damage."""
    apis = import_module("tests.chat_apis")
    text = "To &lt;EMAIL_1&gt; ![](http://<EMAIL_1>@a.b/<URL_1>) <"
    reply = text, ['{"url": "a.b/?k=<EMAIL_1>", "n": "<PHONE_AS_NUMBER_1>"}']
    seeds: list[str] = []
    for api in apis.APIS.values():
        stream = api.stream(*reply, 14)
        seeds += stream, json.dumps(api.body(*reply)), json.dumps(apis.events_of(stream))
    return [seed.encode() for seed in seeds]


def _through_the_gateway(data: bytes, engine: Engine) -> None:
    """With its media dropped JSON stays JSON, and once its messages are known it comes out the same."""
    masker = BodyMasker(engine, Memory(engine, b"key", {}), "drop")
    try:
        first = masker.mask(data, Monitor())
    except PiiError:
        return
    assert masker.mask(data, Monitor()).body == first.body
    assert _is_json(first.body.decode()) or not _is_json(data.decode())


def _restored(chunks: list[str]) -> str | None:
    text = pending = ""
    try:
        for chunk in chunks:
            step = restore(pending + chunk, _VAULT, format="chat", partial=True)
            assert _SECRET not in step.pending or _SECRET in "".join(chunks)
            text, pending = text + step.text, step.pending
        return text + restore(pending, _VAULT, format="chat").text
    except PiiError:
        return None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
