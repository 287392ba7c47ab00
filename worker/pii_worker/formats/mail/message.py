"""One message: its tree of parts, each with headers and content.

The standard library's generator would fold headers and change line ends, even in attachments. So the tree is
written here, and a message with nothing to mask keeps its bytes.
"""

import re
from email import errors

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.embedded import UnreadError, what_it_is
from pii_worker.formats.mail import mailbox, transfer
from pii_worker.formats.mail.content import Content, read_content
from pii_worker.formats.mail.headers import Parameters, read_envelope, read_header
from pii_worker.formats.mail.parsing import (
    DEEPEST,
    MAX_HEADERS,
    Part,
    Whole,
    as_bytes,
    has_parameters,
    parse,
    too_deep,
)
from pii_worker.formats.parts import Changes, Parts, Place, Writer

_LEFT_OUT = b"This part could not be read, so it was left out when the message was redacted."
_LINE_END = re.compile(rb"\r\n|[\r\n]")
_TRANSFER_ENCODING = "Content-Transfer-Encoding"
# These describe the old bytes, and a digest of a short text gives it away.
_STALE_HEADERS = ("content-length", "content-md5")
_DROPPED_LINE = (
    errors.FirstHeaderLineIsContinuationDefect,
    errors.InvalidHeaderDefect,
    errors.MisplacedEnvelopeHeaderDefect,
)

_ENCODED_INSIDE = re.compile(
    r"^(?:content-transfer-encoding: *base64|begin [0-7]{3} \S|-----BEGIN PGP MESSAGE)",
    re.IGNORECASE | re.MULTILINE,
)

_Headers = list[tuple[str, str]]
_Body = tuple[bytes, Content | None, str]
"""A part's lines; its content if that needs other headers than before; and its transfer encoding."""


def read_message(data: bytes, parts: Parts, place: Place, context: Context) -> Writer[bytes]:
    """Add the message `data` to `parts`."""
    return _read_message(data, Whole(parts, context), place, 0)


def _read_message(data: bytes, whole: Whole, place: Place, depth: int) -> Writer[bytes]:
    """`depth` counts the parts that it lies in."""
    line_end = _LINE_END.search(data)
    return _Tree(whole, place, line_end[0] if line_end else b"\n").read(parse(data, whole), (), depth)


class _Tree:
    def __init__(self, whole: Whole, place: Place, newline: bytes) -> None:
        self._whole, self._parts, self._context = whole, whole.parts, whole.context
        self._place, self._newline = place, newline

    def read(self, part: Part, numbers: tuple[int, ...], depth: int) -> Writer[bytes]:
        if depth > DEEPEST:
            raise too_deep()
        place = (*self._place, "part " + ".".join(map(str, numbers))) if numbers else self._place
        if any(isinstance(defect, _DROPPED_LINE) for defect in part.defects):
            self._parts.warn(place, "a line among the headers is not a header, and is left out")
        self._whole.count("headers", MAX_HEADERS, len(part))
        envelope = part.get_unixfrom()
        write_envelope = read_envelope(envelope, self._parts, place) if envelope else None
        header_writers = [(name, read_header(name, raw, self._parts, place)) for name, raw in part.items()]
        if part.is_multipart() and part.media_type != "multipart/encrypted":
            write_body = self._read_multipart(part, numbers, place, depth)
        else:
            write_body = self._read_leaf(part, place, depth)

        def written(changes: Changes) -> bytes:
            headers = [(name, write(changes)) for name, write in header_writers]
            body, content, encoding = write_body(changes)
            if part.is_multipart() or body != part.lines:
                headers = [header for header in headers if header[0].lower() not in _STALE_HEADERS]
            if content:
                headers = _retyped(headers, content)
            if encoding != _transfer_encoding(part):
                headers = _with_header(headers, _TRANSFER_ENCODING, encoding)
            if not numbers and len(headers) > len(header_writers) and "MIME-Version" not in part:
                headers.append(("MIME-Version", "1.0"))
            lines = [write_envelope(changes)] if write_envelope else []
            lines += [f"{name}: {value}" for name, value in headers]
            return _LINE_END.sub(self._newline, as_bytes("\n".join([*lines, ""]))) + self._newline + body

        return written

    def _read_multipart(
        self, part: Part, numbers: tuple[int, ...], place: Place, depth: int
    ) -> Writer[_Body]:
        boundary = b"--" + as_bytes(part.get_boundary(""))
        # Each is followed by a line end, but for the last.
        pieces: list[Writer[bytes]] = []
        if part.preamble is not None:
            pieces.append(self._read_margin(part.preamble, (*place, "preamble")))
        for number, child in enumerate(part.get_payload(), 1):
            assert isinstance(child, Part)
            pieces += [lambda _changes: boundary, self.read(child, (*numbers, number), depth + 1)]
        pieces.append(lambda _changes: boundary + b"--")
        if part.epilogue is not None:
            pieces.append(self._read_margin(part.epilogue, (*place, "epilogue")))
        encoding = _transfer_encoding(part)
        return lambda changes: (self._newline.join(write(changes) for write in pieces), None, encoding)

    def _read_margin(self, text: str, place: Place) -> Writer[bytes]:
        """Text before or after the parts. Mail programs do not show it."""
        if _ENCODED_INSIDE.search(text):
            self._parts.add_unread(place, "a damaged part")
            return lambda _changes: as_bytes(text) * self._context.keep_unread
        write = self._parts.add_field(place, as_bytes(text).decode(errors="replace"))
        return lambda changes: write(changes).encode(errors="replace")

    def _read_leaf(self, part: Part, place: Place, depth: int) -> Writer[_Body]:
        encoding = _transfer_encoding(part)
        try:
            content = _content_of(part)
            write = read_content(
                content, self._parts, place, self._context, lambda data: self._read_mail(data, place, depth)
            )
        except InputError as error:
            self._parts.add_unread(place, str(error) if isinstance(error, UnreadError) else what_it_is(error))
            notice = _LEFT_OUT + self._newline * 2
            if self._context.keep_unread and not part.is_multipart():
                return lambda _changes: (part.lines, None, encoding)
            return lambda _changes: (notice, Content(notice, new_suffix=".txt"), "7bit")

        def written(changes: Changes) -> _Body:
            new = write(changes)
            if new == content:
                return part.lines, None, encoding
            lines, new_encoding = transfer.encode(new.data, encoding, part.lines, self._newline)
            return (
                lines,
                new if new.new_suffix or new.parameters != content.parameters else None,
                new_encoding,
            )

        return written

    def _read_mail(self, data: bytes, place: Place, depth: int) -> Writer[bytes]:
        inner = (*place, "attached mail")
        writers = [
            _read_message(message, self._whole, inner, depth + 1) for message in mailbox.messages([data])
        ]
        return lambda changes: b"".join(write(changes) for write in writers)


def _content_of(part: Part) -> Content:
    if part.is_multipart():
        raise UnreadError("an encrypted part")
    # Where the parser lost its way, later parts come as one text, still encoded.
    is_damaged = part.defects or part.media_type.startswith("multipart/")
    if is_damaged and _ENCODED_INSIDE.search(part.lines.decode("latin-1")):
        raise UnreadError("a part whose headers or boundaries are damaged")
    media_type = "text/plain" if part.media_type.startswith("multipart/") else part.media_type
    typed, disposed = (
        Parameters.parse(part.get(name, "")) for name in ("Content-Type", "Content-Disposition")
    )
    data = transfer.decode(part.lines, _transfer_encoding(part))
    return Content(data, media_type, dict(typed.named), disposed.file_name() or typed.file_name())


def _transfer_encoding(part: Part) -> str:
    """Where the header's name is misspelt, its value still says what the part is written in."""
    values = [part[_TRANSFER_ENCODING]] if _TRANSFER_ENCODING in part else part.values()
    named = [value.partition("(")[0].strip(' \t\r\n";').lower() for value in values]
    return next((one for one in named if _TRANSFER_ENCODING in part or one in transfer.ENCODINGS), "")


def _retyped(headers: _Headers, content: Content) -> _Headers:
    """`headers`, for `content` that is now in UTF-8, or in another format."""
    by_name = {name.lower(): Parameters.parse(raw) for name, raw in reversed(headers) if has_parameters(name)}
    typed = by_name.get("content-type", Parameters("text/plain", []))
    named = [pair for pair in typed.named if pair[0] != "charset"]
    if suffix := content.new_suffix:
        media_type = "text/plain" if suffix == ".txt" else "application/octet-stream"
        typed = Parameters(media_type, [pair for pair in named if pair[0] == "name"]).with_suffix(suffix)
        named = typed.named
        if "content-disposition" in by_name:
            disposed = by_name["content-disposition"].with_suffix(suffix)
            headers = _with_header(headers, "Content-Disposition", disposed.written())
    typed = typed._replace(named=[("charset", "utf-8"), *named])
    return _with_header(headers, "Content-Type", typed.written())


def _with_header(headers: _Headers, name: str, value: str) -> _Headers:
    if all(old.lower() != name.lower() for old, _ in headers):
        return [*headers, (name, value)]
    return [(old, value if old.lower() == name.lower() else raw) for old, raw in headers]
