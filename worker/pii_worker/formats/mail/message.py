"""One message: its tree of parts, each with headers and content.

The standard library's generator would fold headers and change line ends, even in attachments. So the tree is
written here, and a message with nothing to mask keeps its bytes.
"""

import re
from email import errors
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32

from pii_worker.errors import InputError, LimitError
from pii_worker.formats.mail import mailbox, transfer
from pii_worker.formats.mail.content import Content, described, holds_encoded_part, read_content
from pii_worker.formats.mail.headers import Parameters, read_envelope, read_header
from pii_worker.formats.mail.sheet import Changes, Place, Sheet, Writer

DEEPEST = 30
"""How deep parts and attached messages may lie inside each other."""

_LEFT_OUT = b"This part could not be read, so it was left out when the message was redacted."
_LINE_END = re.compile(rb"\r\n|[\r\n]")
_TRANSFER_ENCODING = "Content-Transfer-Encoding"
# The standard library takes quadratic time over parameters and encoded words.
_LONGEST_WITH_PARAMETERS = 1 << 13
_LONGEST_HEADER = 1 << 17
# These describe the old bytes, and a digest of a short text gives it away.
_STALE_HEADERS = ("content-length", "content-md5")
_DROPPED_LINE = (
    errors.FirstHeaderLineIsContinuationDefect,
    errors.InvalidHeaderDefect,
    errors.MisplacedEnvelopeHeaderDefect,
)

_Headers = list[tuple[str, str]]
_Body = tuple[bytes, Content | None, str]
"""A part's lines; its content if that needs other headers than before; and its transfer encoding."""


class _RawPolicy(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        longest = _LONGEST_WITH_PARAMETERS if _has_parameters(name) else _LONGEST_HEADER
        if len(value) > longest:
            raise InputError(f"has a header of over {longest >> 10} KiB, so it is damaged; mend or remove it")
        return value


class _Part(Message):
    """Hides attached messages from the parser, which would read one in base64 as if it were text."""

    def get_content_type(self) -> str:
        return "application/octet-stream" if self.media_type.startswith("message/") else self.media_type

    @property
    def media_type(self) -> str:
        return super().get_content_type()

    @property
    def lines(self) -> bytes:
        """The body as it was written. `get_payload` would decode it, leniently."""
        return _bytes(vars(self)["_payload"] or "")


def read_message(data: bytes, sheet: Sheet, place: Place, depth: int = 0) -> Writer[bytes]:
    """Put the message `data` on `sheet`. `depth` counts the parts that it lies in."""
    try:
        message = BytesParser(_Part, policy=_RawPolicy()).parsebytes(data)
    except RecursionError:
        raise _too_deep() from None
    except (ValueError, TypeError, LookupError):
        raise InputError("has a Content-Type header that cannot be parsed; mend or remove it") from None
    assert isinstance(message, _Part)
    line_end = _LINE_END.search(data)
    return _Tree(sheet, place, line_end[0] if line_end else b"\n").read(message, (), depth)


class _Tree:
    def __init__(self, sheet: Sheet, place: Place, newline: bytes) -> None:
        self._sheet, self._place, self._newline = sheet, place, newline

    def read(self, part: _Part, numbers: tuple[int, ...], depth: int) -> Writer[bytes]:
        if depth > DEEPEST:
            raise _too_deep()
        place = (*self._place, "part " + ".".join(map(str, numbers))) if numbers else self._place
        if any(isinstance(defect, _DROPPED_LINE) for defect in part.defects):
            self._sheet.warn(place, "a line among the headers is not a header, and is left out")
        envelope = part.get_unixfrom()
        write_envelope = read_envelope(envelope, self._sheet, place) if envelope else None
        header_writers = [(name, read_header(name, raw, self._sheet, place)) for name, raw in part.items()]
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
            return _LINE_END.sub(self._newline, _bytes("\n".join([*lines, ""]))) + self._newline + body

        return written

    def _read_multipart(
        self, part: _Part, numbers: tuple[int, ...], place: Place, depth: int
    ) -> Writer[_Body]:
        boundary = b"--" + _bytes(part.get_boundary(""))
        # Each is followed by a line end, but for the last.
        pieces: list[Writer[bytes]] = []
        if part.preamble is not None:
            pieces.append(self._read_margin(part.preamble, (*place, "preamble")))
        for number, child in enumerate(part.get_payload(), 1):
            assert isinstance(child, _Part)
            pieces += [lambda _changes: boundary, self.read(child, (*numbers, number), depth + 1)]
        pieces.append(lambda _changes: boundary + b"--")
        if part.epilogue is not None:
            pieces.append(self._read_margin(part.epilogue, (*place, "epilogue")))
        encoding = _transfer_encoding(part)
        return lambda changes: (self._newline.join(write(changes) for write in pieces), None, encoding)

    def _read_margin(self, text: str, place: Place) -> Writer[bytes]:
        """Text before or after the parts. Mail programs do not show it."""
        if holds_encoded_part(text):
            self._sheet.warn(place, "holds a damaged part that cannot be read, and is left out")
            return lambda _changes: b""
        write = self._sheet.add_field(place, _bytes(text).decode(errors="replace"))
        return lambda changes: write(changes).encode(errors="replace")

    def _read_leaf(self, part: _Part, place: Place, depth: int) -> Writer[_Body]:
        encoding = _transfer_encoding(part)
        try:
            content = _content_of(part)
            write = read_content(
                content, self._sheet, place, lambda data: self._read_mail(data, place, depth)
            )
        except (InputError, LimitError) as error:
            if isinstance(error, LimitError) and (error.limit == "mail_depth" or self._sheet.is_full):
                raise
            what = f"cannot be read{described(part.media_type)}, and is left out"
            self._sheet.warn(place, f"{what}: {error}")
            notice = _LEFT_OUT + self._newline * 2
            return lambda _changes: (notice, Content(notice, becomes_text=True), "7bit")

        def written(changes: Changes) -> _Body:
            new = write(changes)
            if new == content:
                return part.lines, None, encoding
            lines, new_encoding = transfer.encode(new.data, encoding, part.lines, self._newline)
            return lines, new if new.becomes_text or new.charset != content.charset else None, new_encoding

        return written

    def _read_mail(self, data: bytes, place: Place, depth: int) -> Writer[bytes]:
        inner = (*place, "attached mail")
        writers = [
            read_message(message, self._sheet, inner, depth + 1) for message in mailbox.messages([data])
        ]
        return lambda changes: b"".join(write(changes) for write in writers)


def _content_of(part: _Part) -> Content:
    if part.is_multipart():
        raise InputError("it is encrypted")
    # Where the parser lost its way, later parts come as one text, still encoded.
    is_damaged = part.defects or part.media_type.startswith("multipart/")
    if is_damaged and holds_encoded_part(part.lines.decode("latin-1")):
        raise InputError("its headers or boundaries are damaged")
    media_type = "text/plain" if part.media_type.startswith("multipart/") else part.media_type
    typed, disposed = (
        Parameters.parse(part.get(name, "")) for name in ("Content-Type", "Content-Disposition")
    )
    data = transfer.decode(part.lines, _transfer_encoding(part))
    return Content(
        data, media_type, dict(typed.named).get("charset"), disposed.file_name() or typed.file_name()
    )


def _transfer_encoding(part: _Part) -> str:
    return part.get(_TRANSFER_ENCODING, "").partition("(")[0].strip(' \t\r\n";').lower()


def _retyped(headers: _Headers, content: Content) -> _Headers:
    """`headers`, for `content` that is now in UTF-8, and may have become plain text."""
    by_name = {
        name.lower(): Parameters.parse(raw) for name, raw in reversed(headers) if _has_parameters(name)
    }
    typed = by_name.get("content-type", Parameters("text/plain", []))
    named = [pair for pair in typed.named if pair[0] != "charset"]
    if content.becomes_text:
        typed = Parameters("text/plain", [pair for pair in named if pair[0] == "name"]).with_suffix(".txt")
        named = typed.named
        if "content-disposition" in by_name:
            disposed = by_name["content-disposition"].with_suffix(".txt")
            headers = _with_header(headers, "Content-Disposition", disposed.written())
    typed = typed._replace(named=[("charset", "utf-8"), *named])
    return _with_header(headers, "Content-Type", typed.written())


def _has_parameters(name: str) -> bool:
    return name.lower() in ("content-type", "content-disposition")


def _with_header(headers: _Headers, name: str, value: str) -> _Headers:
    if all(old.lower() != name.lower() for old, _ in headers):
        return [*headers, (name, value)]
    return [(old, value if old.lower() == name.lower() else raw) for old, raw in headers]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _too_deep() -> LimitError:
    return LimitError(
        "mail_depth", DEEPEST, f"has parts nested over {DEEPEST} deep; save the inner ones apart"
    )
