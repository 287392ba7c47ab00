"""The client for programs that use threads, or none."""

from collections.abc import Mapping
from typing import Self

from pii_worker.client.base import BaseClient, redactions_of, spans_of
from pii_worker.interface import Interface
from pii_worker.masking import Redaction, Style
from pii_worker.policy.settings import PolicyLike
from pii_worker.rpc.messages import DetectResult, RedactResult
from pii_worker.text.spans import Span, Text


class Client(BaseClient, Interface):
    """`Detector`'s methods, with the model in a worker process. Thread-safe.

    Making a client starts the worker and waits until it is ready. If the worker dies, the calls that were
    waiting raise `WorkerError`, and the next call starts a new worker.
    """

    _starts_at_once = True

    def close(self) -> None:
        """End the worker. Calls that still wait, and later ones, raise `WorkerError`."""
        self._supervisor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _detect(self, texts: list[Text], policy: PolicyLike | None) -> list[list[Span]]:
        params = self._detect_params(texts, policy)
        reply = self._supervisor.connection().call("detect", params, DetectResult, self._timeout)
        return spans_of(reply, params)

    def _redact(
        self,
        texts: list[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
    ) -> list[Redaction]:
        params = self._redact_params(texts, policy, style, vault, key)
        reply = self._supervisor.connection().call("redact", params, RedactResult, self._timeout)
        return redactions_of(reply, params)
