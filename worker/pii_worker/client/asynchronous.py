"""The client for asyncio."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Self, TypeVar

from pii_worker.client.base import BaseClient, redactions_of, spans_of
from pii_worker.client.connection import Connection, result_of, timed_out
from pii_worker.interface import TextLike, as_texts
from pii_worker.masking import Redaction, Style
from pii_worker.policy.settings import PolicyLike
from pii_worker.rpc.messages import DetectResult, Params, RedactResult
from pii_worker.text.spans import Span

T = TypeVar("T")


class AsyncClient(BaseClient):
    """`Client` for asyncio: the same arguments, results and errors, with methods that are awaited.

    The worker starts at `async with` or at the first call, while the event loop goes on running. Any number
    of tasks may share a client. Cancelling a task cancels its request in the worker.
    """

    _starts_at_once = False

    async def detect(self, text: TextLike, *, policy: PolicyLike | None = None) -> list[Span]:
        """Find the personal data and credentials in a text.

        Args:
            text: A string, or a `Text` that gives its context or format.
            policy: Changes to the client's policy, for this call.
        """
        return (await self.detect_many([text], policy=policy))[0]

    async def detect_many(
        self, texts: Iterable[TextLike], *, policy: PolicyLike | None = None
    ) -> list[list[Span]]:
        """`detect` for each of `texts` under `policy`, in one request."""
        params = self._detect_params(as_texts(texts), policy)
        return spans_of(await self._call("detect", params, DetectResult), params)

    async def redact(
        self,
        text: TextLike,
        vault: Mapping[str, str] | None = None,
        style: Style = "numbered",
        key: str | None = None,
        *,
        policy: PolicyLike | None = None,
    ) -> Redaction:
        """Replace the values in a text by placeholders. `Detector.redact` has the details.

        Args:
            text: A string, or a `Text` that gives its context or format.
            vault: The last result's vault, so that a value keeps its placeholder from turn to turn.
            style: "numbered", "hash", "label", "redacted" or "mask".
            key: The secret for the style "hash".
            policy: Changes to the client's policy, for this call.
        """
        return (await self.redact_many([text], vault, style, key, policy=policy))[0]

    async def redact_many(
        self,
        texts: Iterable[TextLike],
        vault: Mapping[str, str] | None = None,
        style: Style = "numbered",
        key: str | None = None,
        *,
        policy: PolicyLike | None = None,
    ) -> list[Redaction]:
        """`redact` for each of `texts`, with the same other arguments. The results share one vault."""
        params = self._redact_params(as_texts(texts), policy, style, vault, key)
        return redactions_of(await self._call("redact", params, RedactResult), params)

    async def close(self) -> None:
        """End the worker. Calls that still wait, and later ones, raise `WorkerError`."""
        # Not in a thread: they may all be waiting for the start that this cuts short. The worker is killed,
        # so the wait is brief.
        self._supervisor.close()

    async def __aenter__(self) -> Self:
        try:
            await self._connection()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connection(self) -> Connection:
        return self._supervisor.ready() or await asyncio.to_thread(self._supervisor.connection)

    async def _call(self, method: str, params: Params, expected: type[T]) -> T:
        connection = await self._connection()
        with connection.request(method, params) as future:
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await asyncio.wrap_future(future)
            except TimeoutError:
                raise timed_out(self._timeout) from None
        return result_of(reply, expected)
