"""AstrLink's worker protocol: one request at a time, UTF-8 offsets, and no extra keys."""

import contextlib
import re
from pathlib import Path
from typing import Annotated

import msgspec

from pii_manifests import KINDS, ModelError, PiiError
from pii_manifests.documents import RUNTIME_MANIFEST_NAME, load_runtime
from pii_manifests.manifest import RuntimeManifest
from pii_manifests.values import MANIFEST_NAME
from pii_worker.engine import Engine
from pii_worker.errors import InputError, LimitError
from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.model.adapters.hf import ASTRLINK_CODES, DECODER_CONTRACT
from pii_worker.monitor import Monitor
from pii_worker.rpc import codec
from pii_worker.text.offsets import in_units, length
from pii_worker.text.spans import Text
from pii_worker.text.view import without_surrogates

VERSION = 1
READY = b'{"version":1,"ready":true}'

_FIELD_PREFIX = re.compile(r'Field: ("(?:[^"\\\n]|\\.){0,4096}")\nValue: ')
_MOST_TOKENS_PER_BYTE = 4


class _Text(msgspec.Struct, forbid_unknown_fields=True):
    id: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    text: str


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    version: Annotated[int, msgspec.Meta(ge=0, lt=2**8)]
    id: Annotated[int, msgspec.Meta(ge=0)]
    texts: list[_Text]


class _Span(msgspec.Struct):
    text_id: int
    label: str
    start: int
    end: int
    score: float


def read_manifest(model_dir: str) -> RuntimeManifest:
    """The installed manifest, with the tuning of a `run.json` beside it. The host filters by score itself."""
    manifest = msgspec.structs.replace(load_runtime(Path(model_dir, MANIFEST_NAME)), min_score={})
    with contextlib.suppress(ModelError):
        beside = load_runtime(Path(model_dir, RUNTIME_MANIFEST_NAME))
        if beside.files == manifest.files:
            return msgspec.structs.replace(manifest, tuning=beside.tuning, batching=beside.batching)
    return manifest


def check_start(engine: Engine) -> None:
    """Refuse now what would make the host disable the model later."""
    model = engine.model()
    if others := sorted({*model.kinds, *engine.policy.kinds}.difference(KINDS)):
        raise InputError(f"AstrLink knows only its ten kinds, not {', '.join(others)}; map or remove them")
    mapping = model.manifest.label_mapping
    if model.adapter.joins_split_characters and any(label != kind for label, kind in mapping.items()):
        message = f"`{DECODER_CONTRACT}` needs every label mapped to itself"
        raise ModelError("invalid_manifest", message, ASTRLINK_CODES[DECODER_CONTRACT])


def diagnosis(error: BaseException) -> str | None:
    """AstrLink's word for `error`, a failure at start-up, where it has one."""
    return error.astrlink_code if isinstance(error, ModelError) else None


def answer(engine: Engine, body: bytes) -> bytes:
    """The reply to one frame. A frame that breaks the protocol raises `PiiError` instead."""
    request = codec.convert(codec.decode(body), _Request, "request")
    if request.id >= 2**64:
        raise InputError("`id` must fit in 64 bits")
    if request.version != VERSION:
        return _failure(request, "unsupported_protocol")
    try:
        reply = codec.encode({"version": VERSION, "id": request.id, "spans": _spans(engine, request.texts)})
    except LimitError:
        reply = None
    except Exception:
        return _failure(request, "inference_failed")
    # Of the three codes, only this one leaves the model enabled.
    return reply if reply and len(reply) <= MAX_FRAME_BYTES else _failure(request, "token_limit_exceeded")


def _failure(request: _Request, code: str) -> bytes:
    return codec.encode({"version": VERSION, "id": request.id, "spans": [], "error": {"code": code}})


def _spans(engine: Engine, requested: list[_Text]) -> list[_Span]:
    size = engine.check([Text(one.text) for one in requested])
    model = engine.model()
    cap = model.manifest.max_request_tokens
    if size * _MOST_TOKENS_PER_BYTE > cap and model.tokenizer.exceeds(
        [without_surrogates(one.text) for one in requested], cap
    ):
        raise LimitError("tokens", cap, f"a request may hold {cap} tokens")
    # The host adds a field's path only for a model that asks for it. Otherwise it is the user's text.
    as_text = _with_context if model.adapter.reads_field_prefix else Text
    texts = [as_text(one.text) for one in requested]
    spans: list[_Span] = []
    for one, text, found in zip(requested, texts, engine.detect(texts, None, Monitor()), strict=True):
        shift = length(one.text[: len(one.text) - len(text.text)], "utf8")
        spans += [
            _Span(one.id, span.label, span.start + shift, span.end + shift, span.score)
            for span in in_units(text.text, found.spans, "utf8")
        ]
    return sorted(spans, key=lambda span: (span.text_id, span.start, span.end))


def _with_context(text: str) -> Text:
    if match := _FIELD_PREFIX.match(text):
        with contextlib.suppress(PiiError):
            return Text(text[match.end() :], codec.decode(match[1].encode("utf-8", "surrogatepass")))
    return Text(text)
