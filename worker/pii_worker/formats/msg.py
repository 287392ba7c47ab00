"""Outlook's `.msg` files. No permissive library writes one, so the copy is the same message as `.eml`."""

import io
import logging
import re
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage, MIMEPart

import compressed_rtf
import olefile

from pii_worker.errors import InputError
from pii_worker.formats import OLD_OFFICE, mail
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.mail.words import codec_for, one_line
from pii_worker.formats.signatures import COMPOUND_FILE
from pii_worker.formats.zip_members import DAMAGED

# The numbers of MAPI's properties, from [MS-OXPROPS].
_CLASS, _SUBJECT, _SENT, _BODY, _RTF, _HTML = 0x001A, 0x0037, 0x0039, 0x1000, 0x1009, 0x1013
_SENDER_NAME, _SENDER_ADDRESSES, _RECIPIENT_TYPE = 0x0C1A, (0x5D01, 0x0C1F), 0x0C15
_NAME, _ADDRESSES, _CODE_PAGE, _HTML_CODE_PAGE = 0x3001, (0x39FE, 0x3003), 0x3FFD, 0x3FDE
_DATA, _FILE_NAMES, _CONTENT_ID = 0x3701, (0x3707, 0x3704, 0x3001), 0x3712
_IDS = {"Message-ID": 0x1035, "In-Reply-To": 0x1042, "References": 0x1039}
_RECIPIENTS = {1: "To", 2: "Cc", 3: "Bcc"}
_PROPERTIES = "__properties_version1.0"
_CODE_PAGE_NAMES = {65001: "utf-8", 20127: "ascii", 28591: "latin-1", 50220: "iso2022_jp", 54936: "gb18030"}


def read(data: bytes, context: Context) -> Document:
    """The message in `data`, read as mail."""
    if not data.startswith(COMPOUND_FILE):
        raise InputError("is no Outlook message; give it the suffix that it needs")
    if _PROPERTIES.encode("utf-16-le") not in data:
        raise InputError(OLD_OFFICE)
    logging.getLogger("olefile").propagate = False
    try:
        with olefile.OleFileIO(io.BytesIO(data), raise_defects=olefile.DEFECT_INCORRECT) as file:
            top = _Storage(file, [], file.root, context, header=32)
            is_mail, converted = top.text(_CLASS).startswith("IPM.Note"), _message(top).as_bytes()
    except (InputError, MemoryError):
        raise
    except Exception:  # On a broken file, the libraries raise every kind.
        raise InputError(DAMAGED.format("its structure cannot be read")) from None
    document = mail.read(converted, context)
    lost = (
        () if is_mail else ("is a contact, a meeting or the like; only its title, text and people are kept",)
    )
    return document._replace(notes=(*lost, *document.notes))


class _Storage:
    """A message, a recipient or an attachment. Its fixed properties follow a `header` of so many bytes."""

    def __init__(
        self,
        file: olefile.OleFileIO,
        path: list[str],
        entry: object,
        context: Context,
        header: int,
        codec: str = "cp1252",
    ) -> None:
        self._file, self._path, self.context = file, path, context
        self._entries = {kid.name: kid for kid in getattr(entry, "kids", ())}
        context.spend("parts", 1)
        table = self._stream(_PROPERTIES)[header:]
        self.numbers = {
            tag: value for _, tag, _, value in struct.iter_unpack("<HHIQ", table[: len(table) & ~15])
        }
        self.codec = self.code_page(_CODE_PAGE, codec)

    def code_page(self, tag: int, default: str) -> str:
        number = self.numbers.get(tag, 0) & 0xFFFF
        return codec_for(_CODE_PAGE_NAMES.get(number, f"cp{number}")) if number else default

    def data(self, tag: int) -> bytes:
        return self._stream(f"__substg1.0_{tag:04X}0102")

    def text(self, *tags: int) -> str:
        """The first of these properties that it has."""
        for tag in tags:
            wide, narrow = (self._stream(f"__substg1.0_{tag:04X}{sort}") for sort in ("001F", "001E"))
            if wide or narrow:
                return (wide.decode("utf-16-le", "replace") or narrow.decode(self.codec, "replace")).rstrip(
                    "\0"
                )
        return ""

    def children(self, prefix: str, header: int = 8) -> Iterator["_Storage"]:
        context = self.context if header == 8 else self.context.inside()
        for name, entry in sorted(self._entries.items()):
            if name.startswith(prefix):
                yield _Storage(self._file, [*self._path, name], entry, context, header, self.codec)

    def _stream(self, name: str) -> bytes:
        if name not in self._entries:
            return b""
        self.context.spend("bytes", self._entries[name].size)
        content: bytes = self._file.openstream([*self._path, name]).read()
        return content


def _message(storage: _Storage) -> EmailMessage:
    message = EmailMessage(policy.SMTP)
    message["From"] = _address(storage.text(_SENDER_NAME), storage.text(*_SENDER_ADDRESSES))
    recipients: dict[str, list[Address]] = {}
    for one in storage.children("__recip_version1.0_"):
        header = _RECIPIENTS.get(one.numbers.get(_RECIPIENT_TYPE, 1) & 0xF, "To")
        recipients.setdefault(header, []).append(_address(one.text(_NAME), one.text(*_ADDRESSES)))
    for header, addresses in recipients.items():
        message[header] = addresses
    message["Subject"] = one_line(storage.text(_SUBJECT))
    if sent := storage.numbers.get(_SENT):
        message["Date"] = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=sent // 10)
    for header, tag in _IDS.items():
        if ids := re.findall(r"<[\w.$+=-]+@[\w.-]+>", storage.text(tag), re.ASCII):
            message[header] = " ".join(ids)
    _add_bodies(message, storage)
    for attachment in storage.children("__attach_version1.0_"):
        _attach(message, attachment)
    for number, part in enumerate(message.walk()):
        if part.get_content_maintype() == "multipart":  # Or else it would be chosen at random.
            part.set_boundary(f"=_part_{storage.context.depth}_{number}")
    return message


def _address(name: str, address: str) -> Address:
    """Within Exchange, an address is a path in its directory."""
    match = re.fullmatch(r"([\w.+'-]+)@([\w.-]+)", address, re.ASCII)
    return Address(one_line(name), *(match.groups() if match else ("unknown", "redacted.invalid")))


def _add_bodies(message: MIMEPart, storage: _Storage) -> None:
    plain = storage.text(_BODY)
    page = storage.data(_HTML).decode(storage.code_page(_HTML_CODE_PAGE, storage.codec), "replace")
    message.set_content(plain, cte="quoted-printable")
    if page := page or storage.text(_HTML):
        message.add_alternative(page, subtype="html", cte="quoted-printable")
    elif not plain and (packed := storage.data(_RTF)):
        storage.context.spend("xml", 9 * len(packed))  # It cannot expand further.
        message.add_attachment(compressed_rtf.decompress(packed), "application", "rtf", filename="body.rtf")


def _attach(message: MIMEPart, attachment: _Storage) -> None:
    inner = next(attachment.children(f"__substg1.0_{_DATA:04X}000D", header=24), None)
    if inner is not None and inner.text(_CLASS):
        message.add_attachment(_message(inner))
        return
    content_id = re.fullmatch(r"<?([\w.@$+=-]+)>?", attachment.text(_CONTENT_ID), re.ASCII)
    # An embedded object has no bytes of its own. These stand for it, so that it is named as unread.
    data = attachment.data(_DATA) if inner is None else COMPOUND_FILE
    name = one_line(attachment.text(*_FILE_NAMES)) or "attachment"
    message.add_attachment(
        data, "application", "octet-stream", filename=name, cid=content_id and f"<{content_id[1]}>"
    )
