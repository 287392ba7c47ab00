"""Detection and redaction in this process."""

from collections.abc import Mapping

from pii_worker.engine import Engine, ManifestLike
from pii_worker.interface import Interface
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB
from pii_worker.masking import Redaction, Style
from pii_worker.monitor import Monitor
from pii_worker.policy.settings import PolicyLike
from pii_worker.text.spans import Span, Text


class Detector(Interface):
    """Finds and masks values in this process. Thread-safe; make one and keep it.

    Args:
        manifest: The path of a runtime manifest from `pii-install`. The default is the built-in model.
        policy: What to report: a `Policy`, a dict, or the path of a policy file.
        threads: Threads for inference. The default is every core that the process may use.
        cache_mb: Memory for results that may be needed again. 0 turns the cache off.
        max_text_mb: The most text in one call.
        provider: "cpu" (the default), "cuda", "coreml" or "directml".
    """

    def __init__(
        self,
        manifest: ManifestLike | None = None,
        *,
        policy: PolicyLike | None = None,
        threads: int | None = None,
        cache_mb: int = DEFAULT_CACHE_MB,
        max_text_mb: int = DEFAULT_MAX_TEXT_MB,
        provider: str | None = None,
    ) -> None:
        self._engine = Engine(manifest, policy, threads, cache_mb, max_text_mb, provider)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that can be reported under this detector's policy."""
        return self._engine.policy.kinds

    def _detect(self, texts: list[Text], policy: PolicyLike | None) -> list[list[Span]]:
        return [list(detection.spans) for detection in self._engine.detect(texts, policy, Monitor())]

    def _redact(
        self,
        texts: list[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
    ) -> list[Redaction]:
        return self._engine.redact(texts, policy, style, vault, key, Monitor()).results
