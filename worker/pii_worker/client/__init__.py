"""Detection and redaction through a child process."""

import os
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from pii_worker.client.connection import Connection
from pii_worker.client.supervisor import Supervisor
from pii_worker.errors import InputError, WorkerError
from pii_worker.interface import Interface
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB, check_settings
from pii_worker.policy.settings import Policy, PolicyLike, as_policy, overlay
from pii_worker.redact import Redaction, Style, Vault, check_options
from pii_worker.rpc.messages import DetectParams, DetectResult, RedactParams, RedactResult
from pii_worker.text.spans import Span, Text

__all__ = ["Client"]

PathLike = str | os.PathLike[str]


class Client(Interface):
    """`Detector`'s methods, with the model in a worker process. Thread-safe.

    A call that has no answer after `timeout` seconds is cancelled. A call that the worker dies under raises,
    and the next starts a new worker. `command` runs another worker than this Python's, such as a bundled one.
    """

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
        if timeout is not None and not (
            isinstance(timeout, int | float) and 0 < timeout <= threading.TIMEOUT_MAX
        ):
            raise InputError("`timeout` must be a positive number of seconds, or None")
        self._timeout = timeout
        # Sent with each request: in a file or an argument, others could read the values of `deny`.
        self._policy = None if policy is None else as_policy(policy)
        flags = _flags(manifest, threads, cache_mb, max_text_mb, provider)
        program, environment = _own_worker() if command is None else (_words(command), None)
        self._supervisor = Supervisor(lambda: Connection([*program, *flags], environment), self._policy)
        weakref.finalize(self, self._supervisor.close)
        self._supervisor.connection()

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that can be reported under this client's policy."""
        return self._supervisor.kinds

    @property
    def pid(self) -> int:
        """The worker's process id. If the last worker has died, a new one is started."""
        return self._supervisor.connection().pid

    def close(self) -> None:
        """End the worker. Calls that still wait, and later ones, raise `WorkerError`."""
        self._supervisor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _detect(self, texts: list[Text], policy: PolicyLike | None) -> list[list[Span]]:
        params = DetectParams(texts=[*texts], offsets="codepoint", policy=self._policy_for(policy))
        reply = self._supervisor.connection().call("detect", params, DetectResult, self._timeout)
        _check_count(reply.results, texts)
        return [result.spans for result in reply.results]

    def _redact(
        self,
        texts: list[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
    ) -> list[Redaction]:
        check_options(style, key)
        params = RedactParams(
            texts=[*texts],
            offsets="codepoint",
            policy=self._policy_for(policy),
            style=style,
            vault=dict(Vault(vault)),
            key=_as_text(key),
        )
        reply = self._supervisor.connection().call("redact", params, RedactResult, self._timeout)
        _check_count(reply.results, texts)
        held = Vault(reply.vault)
        return [Redaction(result.text, result.spans, held) for result in reply.results]

    def _policy_for(self, policy: PolicyLike | None) -> Policy | None:
        return self._policy if policy is None else overlay(self._policy or Policy(), as_policy(policy))


def _flags(
    manifest: PathLike | None, threads: int | None, cache_mb: int, max_text_mb: int, provider: str | None
) -> list[str]:
    check_settings(threads, cache_mb, max_text_mb)
    if not isinstance(manifest, str | os.PathLike | None):
        raise InputError("`manifest` must be the path of a runtime manifest")
    values = {
        # Absolute, since a restart may come after the host has changed its folder.
        "manifest": None if manifest is None else Path(manifest).absolute(),
        "threads": threads,
        "cache-mb": cache_mb,
        "max-text-mb": max_text_mb,
        "provider": provider,
    }
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def _own_worker() -> tuple[list[str], dict[str, str]]:
    """This Python, finding the modules that the host finds, and none in whatever folder it is run from."""
    if getattr(sys, "frozen", False) or not sys.executable:
        raise InputError(
            "a frozen app has no Python to start; pass `command`, the path of a bundled pii-worker"
        )
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path if entry)
    return [sys.executable, "-P", "-m", "pii_worker"], {**os.environ, "PYTHONPATH": path}


def _words(command: PathLike | Sequence[PathLike]) -> list[str]:
    words = [*command] if isinstance(command, list | tuple) else [command]
    paths = [os.fspath(word) for word in words if isinstance(word, str | os.PathLike)]
    if not paths or len(paths) < len(words):
        raise InputError(
            "`command` must be the path of a pii-worker, or a list of a program and its arguments"
        )
    is_bare_name = Path(paths[0]).name == paths[0]
    return [paths[0] if is_bare_name else str(Path(paths[0]).absolute()), *paths[1:]]


def _as_text(key: str | bytes | None) -> str | None:
    try:
        return key.decode() if isinstance(key, bytes) else key
    except UnicodeError:
        pass
    raise InputError("`key` must be text; write its bytes in hex")


def _check_count(results: Sequence[object], texts: Sequence[Text]) -> None:
    if len(results) != len(texts):
        raise WorkerError("the worker did not answer for every text; check `command`")
