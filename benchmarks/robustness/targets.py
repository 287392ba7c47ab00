"""What must hold for any bytes given to each of our parsers. The fuzzer and the property tests share these.

A target raises if its parser crashes, miscounts its replies, or quotes the marker in an error.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.robustness import chat, mail, view_target
from benchmarks.robustness import documents as office_and_pdf
from benchmarks.robustness.text_formats import text_formats
from pii_manifests import KINDS, PiiError, documents
from pii_worker.engine import Engine
from pii_worker.monitor import Monitor
from pii_worker.policy.settings import parse_policy, to_json
from pii_worker.rpc import astrlink, faults
from pii_worker.rpc.dispatch import Dispatcher
from pii_worker.rpc.framing import BOM, FrameReader, frame
from pii_worker.rpc.outbox import Outbox
from pii_worker.text.spans import Text

Target = Callable[[bytes, Engine], None]

MARKER = "Mk7f3a9Zq"
PLANT = "~"
"""Stands for the marker in an input: being one byte, it is carried everywhere by mutation."""

_SAMPLE = Text(f"Alice Zed <alice@example.org> \ud83d 王芳 {MARKER}", context="owner")


def _planted(data: bytes) -> bytes:
    return data.replace(PLANT.encode(), MARKER.encode())


@contextlib.contextmanager
def _refusal_allowed() -> Iterator[None]:
    try:
        yield
    except PiiError as error:
        _check_message(str(error))


def _check_message(message: str) -> None:
    assert MARKER.lower() not in message.lower(), f"an error quotes its input: {message}"
    assert "internal error" not in message, message
    assert message and "\n" not in message, f"an error is not one line: {message!r}"


def frames(data: bytes, _: Engine) -> None:
    """However a stream is cut into reads, it gives the same bodies and the same end."""
    stream = _planted(data[1:])
    bodies, reader, ending = _read(stream, len(stream) or 1)
    cut_bodies, _reader, cut_ending = _read(stream, 1 + sum(data[:1]) % 7)
    assert (bodies, ending) == (cut_bodies, cut_ending)
    if reader.framing in ("length", "headers"):
        again = b"".join(frame(body, reader.framing) for body in bodies)
        assert list(FrameReader(reader.framing).feed(again)) == bodies


def _read(stream: bytes, step: int) -> tuple[list[bytes], FrameReader, type[PiiError] | None]:
    reader, bodies = FrameReader(), list[bytes]()
    try:
        for start in range(0, len(stream), step):
            bodies.extend(reader.feed(stream[start : start + step]))
        bodies.extend(reader.finish())
    except PiiError as error:
        _check_message(str(error))
        return bodies, reader, type(error)
    return bodies, reader, None


def jsonrpc(data: bytes, engine: Engine) -> None:
    """Each request is run, and gets exactly one well-formed reply."""
    body, outbox = _planted(data), Outbox()
    dispatcher = Dispatcher(engine, outbox)
    dispatcher.receive(body)
    dispatcher.finish()
    answers = [one for one in (json.loads(sent.decode()) for sent in outbox) if "method" not in one]
    assert len(answers) <= 1
    replies = answers[0] if answers and isinstance(answers[0], list) else answers
    for reply in replies:
        assert reply.keys() in ({"jsonrpc", "id", "result"}, {"jsonrpc", "id", "error"})
        if error := reply.get("error"):
            assert error["code"] != faults.INFERENCE_FAILED, error
            _check_message(error["message"] + json.dumps(error.get("data")))
    refused_whole = len(replies) == 1 and replies[0].get("error", {}).get("code") == faults.OVER_LIMIT
    assert refused_whole or len(replies) == _replies_due(body)


def _replies_due(body: bytes) -> int:
    try:
        document = json.loads(body.removeprefix(BOM).decode("utf-8", "surrogatepass"), parse_constant=int)
    except (ValueError, RecursionError):
        return 1
    members = document if isinstance(document, list) and document else [document]
    return sum(not _is_notification(member) for member in members)


def _is_notification(member: Any) -> bool:
    return (
        isinstance(member, dict)
        and "id" not in member
        and member.get("jsonrpc") == "2.0"
        and isinstance(member.get("method"), str)
    )


def astrlink_dialect(data: bytes, engine: Engine) -> None:
    """A reply holds nothing for which AstrLink would disable the model."""
    body = _planted(data)
    with _refusal_allowed():
        reply = json.loads(astrlink.answer(engine, body).decode())
        request = json.loads(body.removeprefix(BOM).decode("utf-8", "surrogatepass"))
        if request["version"] == 1:
            check_astrlink_reply(request, reply)


def check_astrlink_reply(request: dict[str, Any], reply: dict[str, Any]) -> None:
    """What AstrLink's host enforces."""
    assert reply.keys() - {"error"} == {"version", "id", "spans"}
    assert (reply["version"], reply["id"]) == (1, request["id"])
    assert isinstance(reply["spans"], list)
    if "error" in reply:
        assert (reply["error"], reply["spans"]) == ({"code": "token_limit_exceeded"}, [])
    for span in reply["spans"]:
        assert span.keys() == {"text_id", "label", "start", "end", "score"}
        assert span["label"] in KINDS and 0 <= span["score"] <= 1
        texts = [one["text"] for one in request["texts"] if one["id"] == span["text_id"]]
        assert any(_fits(span["start"], span["end"], text) for text in texts)


def _fits(start: int, end: int, text: str) -> bool:
    data = text.encode("utf-8", "surrogatepass") + b"\0"
    if type(start) is not int or type(end) is not int or not 0 <= start < end < len(data):
        return False
    prefix_end = data.find(b'"\nValue: ') + len(b'"\nValue: ') if _has_field_prefix(text) else 0
    on_boundaries = all(data[offset] & 0xC0 != 0x80 for offset in (start, end))
    return on_boundaries and not start < prefix_end < end


def _has_field_prefix(text: str) -> bool:
    head, found, _ = text.partition("\nValue: ")
    if found and head.startswith('Field: "') and head.endswith('"') and "\n" not in head:
        with contextlib.suppress(ValueError):
            return isinstance(json.loads(head.removeprefix("Field: ")), str)
    return False


def model_document(data: bytes, _: Engine) -> None:
    """A descriptor or manifest is refused, or else survives writing and names no path outside its folder."""
    with _refusal_allowed():
        parsed = documents.parse(documents.parse_json(_planted(data), "the file"), "the file")
        written = json.loads(documents.encode(parsed))
        assert documents.parse(written, "the copy") == parsed
        for path in _paths(written):
            parts = path.replace("\\", "/").split("/")
            assert parts[0] and ".." not in parts and ":" not in path, path


def _paths(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict) and key not in ("label_mapping", "checksum_sources"):
        for name, member in value.items():
            yield from _paths(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from _paths(member, key)
    elif isinstance(value, str) and key.endswith(("path", "paths")):
        yield value


def policy(data: bytes, engine: Engine) -> None:
    """A policy is refused, or else survives writing and can be run."""
    with _refusal_allowed():
        parsed = parse_policy(_planted(data), "the policy")
        assert to_json(parse_policy(to_json(parsed), "the copy")) == to_json(parsed)
        spans = engine.detect([_SAMPLE], parsed, Monitor())[0].spans
        edges = [edge for span in spans for edge in (span.start, span.end)]
        assert edges == sorted(edges) and all(span.start < span.end <= len(_SAMPLE.text) for span in spans)


def mail_message(data: bytes, _: Engine) -> None:
    """Mail is refused, or else can be written again; no warning quotes it."""
    with _refusal_allowed():
        for note in mail.check(_planted(data)):
            _check_message(note)


def _document(format: str) -> Target:
    def target(data: bytes, _: Engine) -> None:
        with _refusal_allowed():
            office_and_pdf.check(format, _planted(data))

    return target


TARGETS: dict[str, Target] = {
    "frames": frames,
    "jsonrpc": jsonrpc,
    "astrlink": astrlink_dialect,
    "descriptor": model_document,
    "manifest": model_document,
    "policy": policy,
    "formats": text_formats,
    "view": view_target.view,
    "chat_request": chat.chat_request,
    "chat_reply": chat.chat_reply,
    "mail": mail_message,
    **{format: _document(format) for format in office_and_pdf.TARGETS},
}
