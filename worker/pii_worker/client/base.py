"""What `Client` and `AsyncClient` share: their arguments, their worker, and their messages to it."""

import threading
import weakref
from collections.abc import Mapping, Sequence

from pii_worker.client.command import PathLike, flags, program
from pii_worker.client.connection import Connection
from pii_worker.client.supervisor import Supervisor
from pii_worker.errors import InputError, WorkerError
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB
from pii_worker.masking import Redaction, Style, Vault, check_options
from pii_worker.policy.settings import Policy, PolicyLike, as_policy, overlay
from pii_worker.rpc.messages import DetectParams, DetectResult, RedactParams, RedactResult
from pii_worker.text.spans import Span, Text


class BaseClient:
    """The owner of one worker process."""

    _starts_at_once: bool

    def __init__(
        self,
        manifest: PathLike | None = None,
        *,
        policy: PolicyLike | None = None,
        threads: int | None = None,
        cache_mb: int = DEFAULT_CACHE_MB,
        max_text_mb: int = DEFAULT_MAX_TEXT_MB,
        provider: str | None = None,
        timeout: float | None = 300,
        command: PathLike | Sequence[PathLike] | None = None,
    ) -> None:
        """Set up a worker.

        Args:
            manifest: A runtime manifest from `pii-install`. None runs the built-in model.
            policy: What to report: a `Policy`, a dict of its keys, or the path of a policy file.
            threads: Threads for inference. None uses the cores that the process is allowed.
            cache_mb: Memory for results that may be needed again. 0 turns the cache off.
            max_text_mb: The most text in one call.
            provider: "cpu", "cuda", "coreml" or "directml". None means "cpu".
            timeout: Seconds after which a call is cancelled and raises `WorkerTimeoutError`, or None.
            command: Another worker to run than this Python's, such as a bundled one: a path, or a list of a
                program and its arguments.
        """
        if timeout is not None and not (
            isinstance(timeout, int | float) and 0 < timeout <= threading.TIMEOUT_MAX
        ):
            raise InputError("`timeout` must be a positive number of seconds, or None")
        self._timeout = timeout
        # Sent with each request: in a file or an argument, others could read the values of `deny`.
        self._policy = None if policy is None else as_policy(policy)
        options = flags(manifest, threads, cache_mb, max_text_mb, provider)
        words, environment = program(command)
        self._supervisor = Supervisor(lambda: Connection([*words, *options], environment), self._policy)
        weakref.finalize(self, self._supervisor.close)
        if self._starts_at_once:
            self._supervisor.connection()

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that can be reported under this client's policy. Waits for the worker's first start."""
        if not self._supervisor.kinds:
            self._supervisor.connection()
        return self._supervisor.kinds

    @property
    def pid(self) -> int:
        """The worker's process id. If no worker is running, this waits for one to start."""
        return self._supervisor.connection().pid

    def _detect_params(self, texts: list[Text], policy: PolicyLike | None) -> DetectParams:
        return DetectParams(texts=[*texts], offsets="codepoint", policy=self._policy_for(policy))

    def _redact_params(
        self,
        texts: list[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
    ) -> RedactParams:
        check_options(style, key)
        return RedactParams(
            texts=[*texts],
            offsets="codepoint",
            policy=self._policy_for(policy),
            style=style,
            vault=dict(Vault(vault)),
            key=_as_text(key),
        )

    def _policy_for(self, policy: PolicyLike | None) -> Policy | None:
        return self._policy if policy is None else overlay(self._policy or Policy(), as_policy(policy))


def spans_of(reply: DetectResult, params: DetectParams) -> list[list[Span]]:
    """What `detect_many` returns, from the worker's `reply` to `params`."""
    _check_count(reply.results, params.texts)
    return [result.spans for result in reply.results]


def redactions_of(reply: RedactResult, params: RedactParams) -> list[Redaction]:
    """What `redact_many` returns, from the worker's `reply` to `params`."""
    _check_count(reply.results, params.texts)
    vault = Vault(reply.vault)
    return [Redaction(result.text, result.spans, vault, result.unread) for result in reply.results]


def _as_text(key: str | bytes | None) -> str | None:
    try:
        return key.decode() if isinstance(key, bytes) else key
    except UnicodeError:
        pass
    raise InputError("`key` must be text; write its bytes in hex")


def _check_count(results: Sequence[object], texts: Sequence[object]) -> None:
    if len(results) != len(texts):
        raise WorkerError("the worker did not answer for every text; check `command`")
