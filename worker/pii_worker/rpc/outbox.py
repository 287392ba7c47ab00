"""Replies on their way out, so that a slow reader holds up no request."""

import threading
from collections.abc import Iterator
from queue import SimpleQueue

from pii_worker.rpc import jsonrpc
from pii_worker.rpc.jsonrpc import Id, Message


class Outbox:
    def __init__(self) -> None:
        self.unsent_bytes = 0
        self.exit_code = 0
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._lock = threading.Lock()

    def send(self, body: bytes) -> None:
        with self._lock:
            self.unsent_bytes += len(body)
        self._queue.put(body)

    def close(self) -> None:
        self._queue.put(None)

    def __iter__(self) -> Iterator[bytes]:
        """Each body as it comes, until `close`."""
        while (body := self._queue.get()) is not None:
            yield body
            with self._lock:
                self.unsent_bytes -= len(body)


class Replies:
    """The answer to one frame: a batch's goes out when its last request is done."""

    def __init__(self, message: Message, outbox: Outbox) -> None:
        self._outbox = outbox
        self._is_batch = message.is_batch
        self._expected = sum(request.wants_reply for request in message.requests)
        self._bodies: list[tuple[Id, bytes]] = []

    def add(self, request_id: Id, body: bytes) -> None:
        self._bodies.append((request_id, body))
        if len(self._bodies) == self._expected:
            self._outbox.send(jsonrpc.batch_reply(self._bodies) if self._is_batch else body)
