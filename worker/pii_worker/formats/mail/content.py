"""The content of one part: a body, or an attached file in any format."""

import mimetypes
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats import FORMATS, Format, by_content, by_suffix, compressed, encoding, sizes
from pii_worker.formats.mail.sheet import Changes, Place, Sheet, Writer
from pii_worker.formats.mail.words import LOST, codec_for
from pii_worker.formats.syntax import replaced

_HEAD = 1 << 15
# Python's own table, so that the result does not depend on the machine's.
_MEDIA_TYPES = mimetypes.MimeTypes()
_MAIL_TYPES = ("message/rfc822", "message/global", "text/rfc822-headers")
_ENCRYPTED_TYPES = ("application/pgp-", "application/pkcs7-", "application/x-pkcs7-", "message/partial")
_FOLD = re.compile(r"\r?\n[ \t]")
_FOLDED_FILE = re.compile(r"BEGIN:V(?:CALENDAR|CARD)", re.IGNORECASE)
_LONG_LINE = re.compile(r"[^\r\n]{74}(?=[^\r\n])")
_ENCODED_INSIDE = re.compile(
    r"^(?:content-transfer-encoding: *base64|begin [0-7]{3} \S|-----BEGIN PGP MESSAGE)",
    re.IGNORECASE | re.MULTILINE,
)


class Content(NamedTuple):
    """What a part holds.

    Attributes:
        data: Its bytes, with the transfer encoding undone.
        media_type: Such as "text/html".
        charset: The one that its header names.
        file_name: Empty for a body.
        becomes_text: It is written back as plain text, as a PDF file is.
    """

    data: bytes
    media_type: str = "text/plain"
    charset: str | None = None
    file_name: str = ""
    becomes_text: bool = False


MailReader = Callable[[bytes], Writer[bytes]]


def read_content(content: Content, sheet: Sheet, place: Place, read_mail: MailReader) -> Writer[Content]:
    """Put `content` on `sheet`, or raise if it cannot be read. `read_mail` reads attached mail."""
    if content.media_type.startswith(_ENCRYPTED_TYPES):
        raise InputError("it is encrypted, a signature, or a fragment")
    if content.data.startswith(compressed.SIGNATURE):
        return _read_compressed(content, sheet, place, read_mail)
    format = _format_of(content)
    if format is FORMATS["mail"]:
        write_mail = read_mail(content.data)
        return lambda changes: content._replace(data=write_mail(changes))
    if format and format.binary:
        return _read_binary(content, format, sheet, place)
    if _is_body(content):
        return _read_body(content, format or FORMATS["text"], sheet, place)
    return _read_text_file(content, format, sheet, place)


def holds_encoded_part(text: str) -> bool:
    """Whether `text` quotes something in base64, uuencode or PGP, which no detector can see into."""
    return _ENCODED_INSIDE.search(text) is not None


def described(media_type: str) -> str:
    """` (media_type)` for a warning, or "" unless it is a well-known type: it is the user's text."""
    return f" ({media_type})" if _MEDIA_TYPES.guess_extension(media_type) else ""


def _is_body(content: Content) -> bool:
    return content.media_type.startswith("text/") and not content.file_name


def _format_of(content: Content) -> Format | None:
    if content.media_type in _MAIL_TYPES:
        return FORMATS["mail"]
    recognised = by_content(content.data[:_HEAD].decode("latin-1"))
    # A body may quote another mail's headers, and is still in its own character set.
    is_quotation = recognised is FORMATS["mail"] and _is_body(content)
    if recognised.binary and not is_quotation:
        return recognised
    named = by_suffix(PurePosixPath(content.file_name).suffix)
    return named or by_suffix(_MEDIA_TYPES.guess_extension(content.media_type) or "")


def _read_compressed(content: Content, sheet: Sheet, place: Place, read_mail: MailReader) -> Writer[Content]:
    blocks = []
    for block in compressed.expand([content.data]):
        sheet.count_unpacked(len(block))
        blocks.append(block)
    data = sizes.whole(blocks)
    if data.startswith(compressed.SIGNATURE):
        raise InputError("it is compressed twice")
    name = content.file_name.lower().removesuffix(compressed.SUFFIX)
    write = read_content(Content(data, "application/octet-stream", file_name=name), sheet, place, read_mail)

    def written(changes: Changes) -> Content:
        inner = write(changes)
        if inner.becomes_text:
            return inner
        return content._replace(data=b"".join(compressed.compress([inner.data])))

    return written


def _read_binary(content: Content, format: Format, sheet: Sheet, place: Place) -> Writer[Content]:
    document = format.read(content.data)
    sheet.count_unpacked(len(document.text))
    own = sheet.add(place, document)

    def written(changes: Changes) -> Content:
        data = document.rebuilt(own(changes))
        assert isinstance(data, bytes)
        return content._replace(data=data, becomes_text=bool(format.output_suffix))

    return written


def _read_body(content: Content, format: Format, sheet: Sheet, place: Place) -> Writer[Content]:
    codec = codec_for(content.charset)
    text = content.data.decode(codec, "replace")
    # Some programs end a body with a NUL.
    if "\0" in text.rstrip("\0\r\n"):
        raise InputError("it is binary")
    is_lossy = LOST in text and LOST not in content.data.decode(codec, "ignore")
    if is_lossy:
        sheet.warn(place, "holds bytes that are not valid in its character set; they are left out")
    write = _read_text(text, format, sheet, place)

    def written(changes: Changes) -> Content:
        new = write(changes)
        if new == text and not is_lossy:
            return content
        try:
            if codec != "utf-8":
                return content._replace(data=new.encode(codec))
        except UnicodeError:
            pass  # A restored value does not fit the old character set.
        keeps_charset = new.isascii() and codec == "utf-8"
        data = new.encode(errors="replace")
        return content._replace(data=data, charset=content.charset if keeps_charset else "utf-8")

    return written


def _read_text_file(content: Content, format: Format | None, sheet: Sheet, place: Place) -> Writer[Content]:
    try:
        found, chunks = encoding.decode(iter([content.data]), codec_for(content.charset))
        text = "".join(chunks)
    except InputError:
        raise InputError("it is neither text in a known encoding nor a supported document") from None
    recognised = by_content(text[:_HEAD])
    write = _read_text(text, format or (FORMATS["text"] if recognised.binary else recognised), sheet, place)
    return lambda changes: content._replace(data=b"".join(encoding.encode([write(changes)], found)))


def _read_text(text: str, format: Format, sheet: Sheet, place: Place) -> Writer[str]:
    # Invitations and visiting cards break their lines anywhere, even inside an address.
    is_folded = _FOLDED_FILE.match(text) is not None
    document = format.read(_FOLD.sub("", text) if is_folded else text)
    if holds_encoded_part(text):
        document = document._replace(unread=(*document.unread, "encoded data quoted in its text"))
    own = sheet.add(place, document)

    def written(changes: Changes) -> str:
        if not own(changes):
            return text
        new = replaced(document.text, own(changes))
        return _LONG_LINE.sub("\\g<0>\r\n " if "\r\n" in text else "\\g<0>\n ", new) if is_folded else new

    return written
