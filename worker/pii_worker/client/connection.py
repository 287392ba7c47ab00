"""One worker process and the requests that wait for it.

Every request ends with its own reply or with an error. No caller touches a pipe, so none can be held beyond
its timeout by a worker that has stopped reading.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import IO, Any, TypeVar

import msgspec

from pii_manifests import ModelError, PiiError
from pii_manifests.errors import why
from pii_manifests.validation import plain_str
from pii_worker.errors import (
    BusyError,
    CancelledError,
    InferenceError,
    InputError,
    LimitError,
    PolicyError,
    WorkerError,
    WorkerTimeoutError,
)
from pii_worker.limits import MAX_FRAME_BYTES
from pii_worker.rpc import codec, faults, jsonrpc
from pii_worker.rpc.framing import FrameReader, frame, frame_too_big
from pii_worker.rpc.messages import CancelParams, Error, Params

T = TypeVar("T")

# A worker acknowledges a cancellation at once. One that has not after this long is hung.
HUNG_SECONDS = 10.0
_EXIT_SECONDS = 1.0
_READ_BYTES = 256 * 1024
_NOT_A_WORKER = "the worker's reply does not follow the protocol; check `command`"

_PLAIN_ERRORS: dict[int, type[PiiError]] = {
    faults.INVALID_PARAMS: InputError,
    faults.INFERENCE_FAILED: InferenceError,
    faults.BUSY: BusyError,
    faults.CANCELLED: CancelledError,
}


class Reply(msgspec.Struct, frozen=True):
    """The worker's answer to the request `id`."""

    id: int | None
    result: Any = None
    error: Error | None = None


class Connection:
    """Runs `command` in `environment`, or in the host's if that is None."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None) -> None:
        self._process = _spawn(command, environment)
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Reply]] = {}
        self._cancelled_at: dict[int, float] = {}
        self._ending: str | None = None
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        for loop, pipe in ((self._write, self._process.stdin), (self._read, self._process.stdout)):
            threading.Thread(target=loop, args=(pipe,), name="pii-worker client", daemon=True).start()

    @property
    def pid(self) -> int:
        """The worker's process id."""
        return self._process.pid

    def is_usable(self) -> bool:
        """Whether the worker is running and has not hung."""
        with self._lock:
            oldest = next(iter(self._cancelled_at.values()), None)
        hung = oldest is not None and time.monotonic() - oldest > HUNG_SECONDS
        return self._ending is None and not hung and self._process.poll() is None

    def call(self, method: str, params: Params, expected: type[T], timeout: float | None) -> T:
        """Send `method` with `params`, and wait up to `timeout` seconds for a result of type `expected`."""
        with self.request(method, params) as future:
            try:
                reply = future.result(timeout)
            except TimeoutError:
                raise timed_out(timeout) from None
        return result_of(reply, expected)

    @contextlib.contextmanager
    def request(self, method: str, params: Params) -> Iterator[Future[Reply]]:
        """Send `method` with `params`. Leaving the block before the reply has come cancels the request."""
        request_id, future = next(self._ids), Future[Reply]()
        # A running future cannot be cancelled by asyncio just as the reading thread completes it.
        future.set_running_or_notify_cancel()
        body = _request(request_id, method, params)
        with self._lock:
            if self._ending is not None:
                raise WorkerError(self._ending)
            self._waiting[request_id] = future
        self._unsent.put(body)
        try:
            yield future
        finally:
            self._cancel(request_id)

    def end(self, reason: str) -> None:
        """Stop the worker, which holds nothing worth saving, and fail what still waits with `reason`."""
        with self._lock:
            self._ending = self._ending or reason
            waiting, self._waiting = self._waiting, {}
        self._process.kill()
        self._unsent.put(None)
        for future in waiting.values():
            future.set_exception(WorkerError(self._ending))
        self._process.wait()

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would keep the worker alive after its host."""
        for pipe in (self._process.stdin, self._process.stdout):
            if pipe is not None:
                pipe.close()
        self._process.poll()  # Finds no such child, and so will never signal it.

    def _cancel(self, request_id: int) -> None:
        with self._lock:
            if self._waiting.pop(request_id, None) is not None:
                self._cancelled_at[request_id] = time.monotonic()
                self._unsent.put(jsonrpc.notification("$/cancelRequest", CancelParams(id=request_id)))

    def _write(self, pipe: IO[bytes]) -> None:
        # If the pipe breaks, the reader learns why.
        with contextlib.suppress(OSError), pipe:
            while (body := self._unsent.get()) is not None:
                rest = memoryview(frame(body, "length"))
                while rest:
                    rest = rest[pipe.write(rest) :]

    def _read(self, pipe: IO[bytes]) -> None:
        frames, reason = FrameReader("length"), _NOT_A_WORKER
        # Whatever goes wrong here reaches the callers as `reason`.
        with contextlib.suppress(Exception), pipe:
            while data := pipe.read(_READ_BYTES):
                for body in frames.feed(data):
                    self._deliver(codec.convert(codec.decode(body, max_values=None), Reply, "reply"))
            reason = f"the worker {self._fate()} before it answered; the next call starts a new one"
        self.end(reason)

    def _deliver(self, reply: Reply) -> None:
        if reply.id is None:
            raise WorkerError(_NOT_A_WORKER)
        with self._lock:
            self._cancelled_at.pop(reply.id, None)
            future = self._waiting.pop(reply.id, None)
        if future is not None:
            future.set_result(reply)

    def _fate(self) -> str:
        try:
            code = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


def result_of(reply: Reply, expected: type[T]) -> T:
    """The result in `reply` as the type `expected`. An error in it is raised."""
    if reply.error is not None:
        raise _exception(reply.error)
    with contextlib.suppress(InputError):
        return codec.convert(reply.result, expected, "result")
    raise WorkerError(_NOT_A_WORKER)


def timed_out(timeout: float | None) -> WorkerTimeoutError:
    """The error for a call that had no answer in `timeout` seconds."""
    return WorkerTimeoutError(
        f"the worker did not answer in {timeout:g} s; send less text at a time, or raise `timeout`"
    )


def _spawn(command: Sequence[str], environment: Mapping[str, str] | None) -> "subprocess.Popen[bytes]":
    # Apart from the host's terminal, so that it is for the host to say what Ctrl-C means.
    apart: dict[str, Any] = {"process_group": 0}
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
    try:
        return subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            **apart,
        )
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot start {command[0]} ({why(error)}); check `command`") from None


def _request(request_id: int, method: str, params: Params) -> bytes:
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    try:
        body = msgspec.json.encode(message, enc_hook=plain_str)
    except UnicodeError:
        # Not as escapes: two surrogates side by side would be read as one code point, and offsets would slip.
        plain = msgspec.to_builtins(message, enc_hook=plain_str)
        body = json.dumps(plain, ensure_ascii=False).encode("utf-8", "surrogatepass")
    if len(body) > MAX_FRAME_BYTES:
        raise frame_too_big("the request")
    return body


def _exception(error: Error) -> PiiError:
    """What `Detector` would have raised."""
    data = error.data or {}
    if error.code == faults.OVER_LIMIT:
        return LimitError(data.get("limit", ""), data.get("max", 0), error.message)
    if data.get("reason") == "invalid_policy":
        return PolicyError(error.message)
    if error.code == faults.START_FAILED and data.get("reason", "internal_error") != "internal_error":
        return ModelError(data["reason"], error.message)
    return _PLAIN_ERRORS.get(error.code, WorkerError)(error.message)
