"""The params and results of the JSON-RPC methods."""

from typing import Any

import msgspec

from pii_worker.masking import Escape, ReplyFormat, Style
from pii_worker.policy.settings import Policy
from pii_worker.text.offsets import Unit
from pii_worker.text.spans import Span, Text

PROTOCOL = 1


class Params(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A method without params takes this. Many hosts write an absent value as null, so that is accepted."""


class InfoParams(Params, frozen=True, kw_only=True):
    """With a `policy`, the result gives the kinds that it can report."""

    policy: Policy | None = None


class DetectParams(Params, frozen=True, kw_only=True):
    """The `texts` to read, the unit of `offsets`, changes to the `policy`, and a token for `progress`."""

    texts: list[str | Text]
    offsets: Unit | None = None
    policy: Policy | None = None
    progress: str | int | None = None


class RedactParams(DetectParams, frozen=True, kw_only=True):
    """As for `detect`, with the placeholders' `style`, the last turn's `vault`, and a hash's `key`."""

    style: Style | None = None
    vault: dict[str, str] | None = None
    key: str | None = None


class RestoreParams(Params, frozen=True, kw_only=True):
    """A `text` to restore from `vault`. With `partial`, more of it is to come."""

    text: str
    vault: dict[str, str]
    partial: bool | None = None
    escape: Escape | None = None
    format: ReplyFormat | None = None
    tool_arguments: bool | None = None


class CancelParams(Params, frozen=True, kw_only=True):
    """The `id` of the request to cancel."""

    id: str | int | float


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """Hosts ignore keys that they do not know."""


class ModelInfo(Result, frozen=True):
    """The model that is loaded."""

    identity: str
    adapter: str
    graph: str
    """The rewrite that is running, or `original`."""


class InfoResult(Result, frozen=True):
    """What this worker is, and what it can report and accept."""

    protocol: int
    version: str
    model: ModelInfo
    kinds: tuple[str, ...]
    limits: dict[str, int]


class Detected(Result, frozen=True):
    """The values in one text, and the parts of it that were left `unread`."""

    spans: list[Span]
    sensitivity: float | None = None
    unread: tuple[str, ...] = ()


class DetectResult(Result, frozen=True):
    """A result for each text, in order."""

    results: list[Detected]


class Redacted(Result, frozen=True):
    """One masked `text`, the `spans` of the input that were replaced, and the parts left `unread`."""

    text: str
    spans: list[Span]
    sensitivity: float | None = None
    unread: tuple[str, ...] = ()


class RedactResult(Result, frozen=True):
    """A result for each text, in order, and the whole `vault`."""

    results: list[Redacted]
    vault: dict[str, str]


class StatsResult(Result, frozen=True):
    """Counts since the worker started, and the size of its cache."""

    requests: int
    tokens_read: int
    tokens_inferred: int
    tokens_screened_out: int
    cache_hits: int
    cache_bytes: int


class Progress(Result, frozen=True):
    """How many of a request's windows the model has read."""

    done: int
    total: int


class ProgressParams(Result, frozen=True):
    """The progress of the request that gave `token`."""

    token: str | int
    value: Progress


class Error(Result, frozen=True):
    """A JSON-RPC error. It never quotes a text."""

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
