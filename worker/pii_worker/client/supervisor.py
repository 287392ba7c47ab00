"""Keeping one worker ready: starting it, and replacing it once it has died or hung."""

import os
import sys
import threading
import weakref
from collections.abc import Callable

from pii_worker.client.connection import Connection
from pii_worker.errors import WorkerError, WorkerTimeoutError
from pii_worker.policy.settings import Policy
from pii_worker.rpc.messages import PROTOCOL, InfoParams, InfoResult

# Verifying and loading a model of several gigabytes from a slow disk.
_START_SECONDS = 300
_CLOSED = "the client is closed; make a new one"


class Supervisor:
    """Starts workers with `spawn`, and has each check `policy` before it is used."""

    def __init__(self, spawn: Callable[[], Connection], policy: Policy | None) -> None:
        self.kinds: tuple[str, ...] = ()
        self._spawn = spawn
        self._policy = policy
        self._starting = threading.Lock()
        self._connection: Connection | None = None
        self._closed = False
        _ALL.add(self)

    def ready(self) -> Connection | None:
        """The worker, if one can be had without waiting."""
        connection = self._connection
        return connection if connection and not self._starting.locked() and connection.is_usable() else None

    def connection(self) -> Connection:
        """A worker that is ready, started now if need be."""
        with self._starting:
            if self._closed:
                raise WorkerError(_CLOSED)
            if self._connection is None or not self._connection.is_usable():
                self._end("the worker died or hung before it answered; send the request again")
                self._connection = self._spawn()
                try:
                    self._greet(self._connection)
                except BaseException:
                    self._end("the worker did not start")
                    raise
            return self._connection

    def close(self) -> None:
        """End the worker, and start no other."""
        # Without the lock, so that it cuts a start short.
        self._closed = True
        self._end(_CLOSED)

    def after_fork(self) -> None:
        """The child gets a worker of its own at its first call."""
        if self._connection is not None:
            self._connection.disown()
        self._starting, self._connection = threading.Lock(), None

    def _greet(self, connection: Connection) -> None:
        if self._closed:
            raise WorkerError(_CLOSED)
        try:
            info = connection.call("info", InfoParams(policy=self._policy), InfoResult, _START_SECONDS)
        except WorkerTimeoutError:
            raise WorkerTimeoutError(f"the worker was not ready in {_START_SECONDS} s") from None
        except WorkerError as error:
            cause = str(error).partition(";")[0]
            raise WorkerError(f"{cause}; run the worker's command by hand to see why") from None
        if info.protocol != PROTOCOL:
            raise WorkerError(f"the worker speaks protocol {info.protocol}, not {PROTOCOL}; check `command`")
        self.kinds = info.kinds

    def _end(self, reason: str) -> None:
        if self._connection is not None:
            self._connection.end(reason)


_ALL = weakref.WeakSet[Supervisor]()


def _after_fork() -> None:
    for supervisor in _ALL:
        supervisor.after_fork()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
