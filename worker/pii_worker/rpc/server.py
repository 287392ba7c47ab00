"""The loops that move frames between two file descriptors and a dialect. Each returns the exit code."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from pii_manifests import PiiError
from pii_manifests.command import describe
from pii_worker.engine import Engine
from pii_worker.rpc import ASTRLINK_FAILURE, ASTRLINK_NAME, astrlink, jsonrpc
from pii_worker.rpc.dispatch import Dispatcher
from pii_worker.rpc.faults import start_error, to_error
from pii_worker.rpc.framing import CutShortError, FrameReader, frame
from pii_worker.rpc.outbox import Outbox, Replies

_READ_BYTES = 256 * 1024
_STDERR_SECONDS = 0.5


def serve(start: Callable[[], Engine], reader: int, writer: int) -> int:
    frames, outbox = FrameReader(), Outbox()
    try:
        dispatcher = Dispatcher(start(), outbox)
    except Exception as error:
        _complain(f"pii-worker: {describe(error)}")
        if not os.isatty(reader):
            _refuse_first_request(error, _bodies(reader, frames), outbox)
        outbox.exit_code = 1
        outbox.close()
    else:
        threading.Thread(target=_read, args=(reader, frames, dispatcher, outbox), daemon=True).start()
    try:
        for body in outbox:
            _write(writer, frame(body, frames.framing or "length"))
    except ConnectionError:
        return outbox.exit_code  # The host is gone.
    except OSError as error:
        _complain(f"pii-worker: cannot write to stdout ({error.strerror})")
        return 1
    return outbox.exit_code


def _read(reader: int, frames: FrameReader, dispatcher: Dispatcher, outbox: Outbox) -> None:
    try:
        for body in _bodies(reader, frames):
            dispatcher.receive(body)
    except CutShortError as error:
        outbox.send(jsonrpc.reply(None, to_error(error)))
    except BaseException as error:
        outbox.send(jsonrpc.reply(None, to_error(error)))
        _complain(f"pii-worker: {describe(error)}")
        outbox.exit_code = 1
    dispatcher.finish()


def _refuse_first_request(error: Exception, bodies: Iterator[bytes], outbox: Outbox) -> None:
    with contextlib.suppress(PiiError):
        for message in map(jsonrpc.parse, bodies):
            waiting = [request for request in message.requests if request.wants_reply]
            replies = Replies(message, outbox)
            for request in waiting:
                replies.add(request.id, jsonrpc.reply(request.id, start_error(error)))
            if waiting:
                return


def serve_astrlink(start: Callable[[], Engine], reader: int, writer: int) -> int:
    try:
        engine = start()
        astrlink.check_start(engine)
    except Exception as error:
        _complain(ASTRLINK_FAILURE)
        word = astrlink.diagnosis(error)
        _complain(f"{ASTRLINK_NAME}: {word}" if word else f"pii-worker: {describe(error)}")
        return 1
    try:
        _write(writer, frame(astrlink.READY, "length"))
        for body in _bodies(reader, FrameReader("length")):
            _write(writer, frame(astrlink.answer(engine, body), "length"))
    except Exception:
        _complain(ASTRLINK_FAILURE)
        return 1
    return 0


def _bodies(reader: int, frames: FrameReader) -> Iterator[bytes]:
    # One buffer for all reads: a large block that is taken and cut short for each request fragments the heap.
    buffer = memoryview(bytearray(_READ_BYTES))
    with contextlib.suppress(ConnectionError), open(reader, "rb", buffering=0, closefd=False) as file:
        while count := file.readinto(buffer):
            yield from frames.feed(bytes(buffer[:count]))
    yield from frames.finish()


def _write(writer: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(writer, rest) :]


def _complain(line: str) -> None:
    """From a thread, so that a full stderr which nobody reads cannot hold up the reply."""

    def write() -> None:
        with contextlib.suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="backslashreplace"))

    thread = threading.Thread(target=write, daemon=True)
    thread.start()
    thread.join(_STDERR_SECONDS)
