"""What each JSON-RPC method computes."""

from pii_manifests import __version__
from pii_worker import limits
from pii_worker.engine import Engine
from pii_worker.masking import Restored
from pii_worker.masking import restore as restore_from_vault
from pii_worker.monitor import Monitor
from pii_worker.rpc.messages import (
    PROTOCOL,
    Detected,
    DetectParams,
    DetectResult,
    InfoParams,
    InfoResult,
    ModelInfo,
    Redacted,
    RedactParams,
    RedactResult,
    RestoreParams,
    StatsResult,
)
from pii_worker.text.offsets import in_units
from pii_worker.text.spans import Text


def info(engine: Engine, params: InfoParams) -> InfoResult:
    """Describe `engine`, under the policy in `params`."""
    model = engine.model()
    return InfoResult(
        PROTOCOL,
        __version__,
        ModelInfo(model.manifest.identity, model.manifest.adapter, model.tuning_level),
        engine.policy_for(params.policy).kinds,
        {
            "text_bytes": engine.max_text_bytes,
            "texts": limits.MAX_TEXTS,
            "batch": limits.MAX_BATCH,
            "nesting": limits.MAX_NESTING,
            "values": limits.MAX_VALUES,
            "pattern_work": limits.PATTERN_WORK_MS,
            "matches": limits.MAX_MATCHES,
            "frame_bytes": limits.MAX_FRAME_BYTES,
            "waiting_bytes": limits.MAX_WAITING_BYTES,
            "list_values": limits.MAX_LIST_VALUES,
            "list_characters": limits.MAX_LIST_CHARACTERS,
            "vault_values": limits.MAX_VAULT_VALUES,
            "vault_characters": limits.MAX_VAULT_CHARACTERS,
        },
    )


def stats(engine: Engine, requests: int) -> StatsResult:
    """The counters of `engine`, which has had `requests` so far."""
    model = engine.model()
    tokens = engine.tokens_read, model.inference.tokens_inferred, model.tokens_screened_out
    return StatsResult(requests, *tokens, engine.cache.hits, engine.cache.size)


def texts_of(params: DetectParams) -> list[Text]:
    """The texts of `params`, with each string as a `Text`."""
    return [Text(text) if isinstance(text, str) else text for text in params.texts]


def detect(engine: Engine, params: DetectParams, monitor: Monitor) -> DetectResult:
    """Find the values in the texts of `params`. `monitor` takes the progress, and can cancel."""
    texts = texts_of(params)
    return DetectResult(
        [
            Detected(
                list(in_units(text.text, found.spans, params.offsets or "utf8")),
                found.sensitivity,
                found.document.unread,
            )
            for text, found in zip(texts, engine.detect(texts, params.policy, monitor), strict=True)
        ]
    )


def redact(engine: Engine, params: RedactParams, monitor: Monitor) -> RedactResult:
    """Mask the texts of `params`. `monitor` takes the progress, and can cancel."""
    texts = texts_of(params)
    done = engine.redact(texts, params.policy, params.style or "numbered", params.vault, params.key, monitor)
    return RedactResult(
        [
            Redacted(
                result.text,
                list(in_units(text.text, result.spans, params.offsets or "utf8")),
                found.sensitivity,
                result.unread,
            )
            for text, result, found in zip(texts, done.results, done.detections, strict=True)
        ],
        dict(done.vault),
    )


def restore(engine: Engine, params: RestoreParams, room: int) -> Restored:
    """Restore the text of `params`. `room` is the bytes left in the reply's frame."""
    engine.check([Text(params.text)])
    return restore_from_vault(
        params.text,
        params.vault,
        partial=bool(params.partial),
        escape=params.escape,
        format=params.format,
        tool_arguments=params.tool_arguments is not False,
        max_bytes=room,
    )
