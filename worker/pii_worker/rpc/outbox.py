"""Replies on their way out, so that a slow reader holds up no request."""

import threading
from collections.abc import Iterator
from queue import SimpleQueue

from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.rpc import jsonrpc
from pii_worker.rpc.faults import to_error
from pii_worker.rpc.framing import frame_too_big
from pii_worker.rpc.jsonrpc import Id, Message

_ERROR_BYTES = 256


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
        self._bodies: list[bytes] = []
        self.room = MAX_FRAME_BYTES - _ERROR_BYTES * self._expected * self._is_batch
        """The bytes left in the frame, once each request of a batch is sure of room for an error."""

    def add(self, request_id: Id, body: bytes) -> None:
        if len(body) > max(self.room, _ERROR_BYTES):
            body = _too_big(request_id)
        self.room -= len(body)
        self._bodies.append(body)
        if len(self._bodies) == self._expected:
            whole = b"[%b]" % b",".join(self._bodies) if self._is_batch else body
            # Only huge ids can still make it too big.
            self._outbox.send(whole if len(whole) <= MAX_FRAME_BYTES else _too_big(None))


def _too_big(request_id: Id) -> bytes:
    return jsonrpc.reply(request_id, to_error(frame_too_big("the reply")))
