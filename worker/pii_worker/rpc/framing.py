"""Bytes in, message bodies out, in whichever of the three framings the first bytes show."""

import re
from collections.abc import Iterator
from typing import Literal

from pii_manifests import PiiError
from pii_worker.errors import LimitError
from pii_worker.limits import MAX_FRAME_BYTES, MIB

Framing = Literal["length", "headers", "lines"]

BOM = b"\xef\xbb\xbf"
_MAX_HEADER_BYTES = 8192
_HEADER_START = b"content-"
_LEAD = re.compile(rb"\A(?:\s|%b)*" % BOM)
_TEXT = re.compile(rb"[\t\r\n -~]*")
_HEADERS_END = re.compile(rb"\r?\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"^content-length:[ \t]*([0-9]{1,20})[ \t]*\r?$", re.IGNORECASE | re.MULTILINE)


class FramingError(PiiError):
    """The stream has lost its place, so nothing after this can be trusted."""


class CutShortError(FramingError):
    """The stream ended inside a frame."""


def frame(body: bytes, framing: Framing) -> bytes:
    if framing == "length":
        return len(body).to_bytes(4, "big") + body
    if framing == "headers":
        return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    return body + b"\n"


def frame_too_big(what: str) -> LimitError:
    return LimitError(
        "frame_bytes", MAX_FRAME_BYTES, f"{what} is over {MAX_FRAME_BYTES // MIB} MiB; send less at a time"
    )


class FrameReader:
    def __init__(self, framing: Framing | None = None) -> None:
        self.framing = framing
        self._buffer = bytearray()
        self._body_length: int | None = None
        self._searched = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        """The bodies that `data` completes. Raises `FramingError`, or `LimitError` for a frame too big."""
        self._buffer += data
        if self.framing is None:
            self.framing = self._recognise()
        while self.framing is not None:
            body = self._line() if self.framing == "lines" else self._counted()
            if body is None:
                return
            if self.framing != "lines" or body.strip():
                yield body

    def finish(self) -> Iterator[bytes]:
        """At the end of the stream: a last line needs no line break, but a counted frame must be whole."""
        if self.framing == "lines":
            yield from self.feed(b"\n")
        elif self._body_length is not None or (
            self._buffer if self.framing == "length" else self._buffer.strip()
        ):
            raise CutShortError("the input ended inside a frame")

    def _recognise(self) -> Framing | None:
        while self._buffer.startswith(BOM):
            del self._buffer[: len(BOM)]
        # A legal length begins with a byte from 0 to 4, which text never does.
        head = bytes(self._buffer[:_MAX_HEADER_BYTES])
        text = _LEAD.sub(b"", head)
        if text[:1] in (b"{", b"["):
            return "lines"
        if not BOM.startswith(text) and not _TEXT.fullmatch(text[:4].partition(b"\n")[0]):
            return "length"
        if text.lower().startswith(_HEADER_START):
            return "headers"
        undecided = _HEADER_START.startswith(text.lower()) or (len(text) < 4 and b"\n" not in text)
        return None if undecided and len(head) < _MAX_HEADER_BYTES else "lines"

    def _line(self) -> bytes | None:
        end = self._buffer.find(b"\n", self._searched)
        self._searched = len(self._buffer) if end < 0 else 0
        if max(end, self._searched) > MAX_FRAME_BYTES:
            raise frame_too_big("a line")
        return None if end < 0 else self._take(end + 1)

    def _counted(self) -> bytes | None:
        if self._body_length is None:
            self._body_length = self._prefix() if self.framing == "length" else self._headers()
        if self._body_length is not None and self._body_length > MAX_FRAME_BYTES:
            raise frame_too_big("a frame")
        if self._body_length is None or len(self._buffer) < self._body_length:
            return None
        body, self._body_length = self._take(self._body_length), None
        return body

    def _prefix(self) -> int | None:
        return int.from_bytes(self._take(4), "big") if len(self._buffer) >= 4 else None

    def _headers(self) -> int | None:
        head = bytes(self._buffer[:_MAX_HEADER_BYTES])
        end = _HEADERS_END.search(head, len(head) - len(head.lstrip()))
        if end is None and len(head) < _MAX_HEADER_BYTES:
            return None
        length = _CONTENT_LENGTH.search(self._take(end.end())) if end else None
        if length is None:
            raise FramingError("a frame's headers have no valid Content-Length")
        return int(length[1])

    def _take(self, count: int) -> bytes:
        with memoryview(self._buffer) as view:
            taken = bytes(view[:count])
        del self._buffer[:count]
        return taken
