"""Running JSON-RPC requests side by side.

Every request that has an id gets exactly one reply, and nothing is sent about it after that. `receive` never
waits for inference or for the host.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pii_worker.engine import Engine
from pii_worker.errors import BusyError, CancelledError
from pii_worker.limits import MAX_WAITING_BYTES, MIB, check_vault
from pii_worker.monitor import Monitor
from pii_worker.rpc import jsonrpc, methods
from pii_worker.rpc.faults import RequestError, to_error
from pii_worker.rpc.jsonrpc import Id, Request
from pii_worker.rpc.messages import (
    CancelParams,
    DetectParams,
    InfoParams,
    Progress,
    ProgressParams,
    RedactParams,
    RestoreParams,
)
from pii_worker.rpc.outbox import Outbox, Replies

# Each doubling in size has a lane of threads of its own. So a request queues only behind others of about its
# size, however many longer ones there are, and all lanes together hold twice what the last one does.
_SHORT_BYTES = 8192
_THREADS_PER_LANE = 4
_REQUEST_OVERHEAD_BYTES = 1024
_PROGRESS_SECONDS = 0.1
_LATER = object()


@dataclass(eq=False)
class _Call:
    id: Id
    wants_reply: bool
    replies: Replies
    monitor: Monitor = field(default_factory=Monitor)
    answered: bool = False


class Dispatcher:
    def __init__(self, engine: Engine, outbox: Outbox) -> None:
        self._engine = engine
        self._outbox = outbox
        self._lanes = defaultdict[int, ThreadPoolExecutor](lambda: ThreadPoolExecutor(_THREADS_PER_LANE))
        self._lock = threading.RLock()
        self._running: dict[Id, set[_Call]] = {}
        self._shutdowns: list[_Call] = []
        self._finishing = False
        self._requests = 0
        self._waiting_bytes = 0

    def receive(self, body: bytes) -> None:
        message = jsonrpc.parse(body)
        replies = Replies(message, self._outbox)
        size = len(body) // len(message.requests) + _REQUEST_OVERHEAD_BYTES
        for request in message.requests:
            call = _Call(request.id, request.wants_reply, replies)
            try:
                outcome = request.fault or self._start(request, call, size)
            except Exception as error:
                outcome = to_error(error)
            if outcome is not _LATER:
                self._answer(call, outcome)
        if self._shutdowns:
            self.finish()

    def finish(self) -> None:
        """Close the outbox once everything received has been answered."""
        with self._lock:
            self._finishing = True
            if not self._running:
                for call in self._shutdowns:
                    self._send_reply(call, jsonrpc.reply(call.id, None))
                self._outbox.close()

    def _start(self, request: Request, call: _Call, size: int) -> object:
        params = request.params
        if isinstance(params, CancelParams):
            self._cancel(params.id)
            return None
        if self._shutdowns:
            raise RequestError("the worker is shutting down; start another")
        if request.method == "shutdown":
            self._shutdowns.append(call)
            return _LATER
        if isinstance(params, InfoParams):
            return methods.info(self._engine, params)
        if request.method == "stats":
            return methods.stats(self._engine, self._requests)
        self._requests += 1
        if isinstance(params, RestoreParams):
            self._admit(self._outbox.unsent_bytes)
            return methods.restore(self._engine, params, call.replies.room)
        assert isinstance(params, DetectParams)
        text_bytes = self._engine.check(methods.texts_of(params))
        if isinstance(params, RedactParams):
            check_vault(params.vault or {})
        with self._lock:
            self._admit(self._outbox.unsent_bytes + self._waiting_bytes + size)
            self._waiting_bytes += size
            self._running.setdefault(call.id, set()).add(call)
        if params.progress is not None:
            call.monitor = Monitor(self._reporter(call, params.progress))
        self._lanes[(text_bytes // _SHORT_BYTES).bit_length()].submit(self._work, call, params, size)
        return _LATER

    def _admit(self, backlog: int) -> None:
        if backlog > MAX_WAITING_BYTES:
            raise BusyError(
                f"{MAX_WAITING_BYTES // MIB} MiB are waiting; read the replies, then send this again"
            )

    def _work(self, call: _Call, params: DetectParams, size: int) -> None:
        outcome: object
        try:
            call.monitor.check()
            if isinstance(params, RedactParams):
                outcome = methods.redact(self._engine, params, call.monitor)
            else:
                outcome = methods.detect(self._engine, params, call.monitor)
            call.monitor.complete()
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            outcome = to_error(error)
        with self._lock:
            self._waiting_bytes -= size
        self._answer(call, outcome)

    def _cancel(self, request_id: Id) -> None:
        with self._lock:
            for call in list(self._running.get(request_id, ())):
                call.monitor.cancel()
                self._answer(call, to_error(CancelledError("the request was cancelled")))

    def _answer(self, call: _Call, outcome: object) -> None:
        try:
            body = jsonrpc.reply(call.id, outcome)
        except MemoryError as error:
            body = jsonrpc.reply(call.id, to_error(error))
        with self._lock:
            self._send_reply(call, body)
            if call in self._running.get(call.id, ()):
                self._running[call.id].remove(call)
                if not self._running[call.id]:
                    del self._running[call.id]
                if self._finishing:
                    self.finish()

    def _send_reply(self, call: _Call, body: bytes) -> None:
        if call.wants_reply and not call.answered:
            call.replies.add(call.id, body)
        call.answered = True

    def _reporter(self, call: _Call, token: str | int) -> Callable[[int, int], None]:
        last = -math.inf

        def report(done: int, total: int) -> None:
            nonlocal last
            if done == total or time.monotonic() - last >= _PROGRESS_SECONDS:
                last = time.monotonic()
                body = jsonrpc.notification("$/progress", ProgressParams(token, Progress(done, total)))
                with self._lock:
                    if not call.answered:
                        self._outbox.send(body)

        return report
