"""The params and results of the JSON-RPC methods."""

from typing import Any

import msgspec

from pii_worker.policy.settings import Policy
from pii_worker.redact import Escape, Style
from pii_worker.text.offsets import Unit
from pii_worker.text.spans import Span, Text

PROTOCOL = 1


class Params(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A method without params takes this. Many hosts write an absent value as null, so that is accepted."""


class InfoParams(Params, frozen=True, kw_only=True):
    policy: Policy | None = None


class DetectParams(Params, frozen=True, kw_only=True):
    texts: list[str | Text]
    offsets: Unit | None = None
    policy: Policy | None = None
    progress: str | int | None = None


class RedactParams(DetectParams, frozen=True, kw_only=True):
    style: Style | None = None
    vault: dict[str, str] | None = None
    key: str | None = None


class RestoreParams(Params, frozen=True, kw_only=True):
    text: str
    vault: dict[str, str]
    partial: bool | None = None
    escape: Escape | None = None


class CancelParams(Params, frozen=True, kw_only=True):
    id: str | int | float


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """Hosts ignore keys that they do not know."""


class ModelInfo(Result, frozen=True):
    identity: str
    adapter: str
    graph: str
    """The rewrite that is running, or `original`."""


class InfoResult(Result, frozen=True):
    protocol: int
    version: str
    model: ModelInfo
    kinds: tuple[str, ...]
    limits: dict[str, int]


class Detected(Result, frozen=True):
    spans: list[Span]
    sensitivity: float | None = None


class DetectResult(Result, frozen=True):
    results: list[Detected]


class Redacted(Result, frozen=True):
    text: str
    spans: list[Span]
    sensitivity: float | None = None


class RedactResult(Result, frozen=True):
    results: list[Redacted]
    vault: dict[str, str]


class StatsResult(Result, frozen=True):
    requests: int
    tokens_read: int
    tokens_inferred: int
    cache_hits: int
    cache_bytes: int


class Progress(Result, frozen=True):
    done: int
    total: int


class ProgressParams(Result, frozen=True):
    token: str | int
    value: Progress


class Error(Result, frozen=True):
    code: int
    message: str
    data: dict[str, Any] | None = None


PARAMS: dict[str, type[Params]] = {
    "info": InfoParams,
    "detect": DetectParams,
    "redact": RedactParams,
    "restore": RestoreParams,
    "stats": Params,
    "shutdown": Params,
    "$/cancelRequest": CancelParams,
}
