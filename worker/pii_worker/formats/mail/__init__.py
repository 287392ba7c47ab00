"""Mail: one message (`.eml`), or a mailbox of them (`.mbox`).

The standard library parses a message into headers and parts. Whatever may hold a value is decoded and added
to `Parts` as a document of its own: a header's text, each name and address, each body, each attachment.
Reading anything returns a *writer*, a function that makes its bytes again from the replacements. What has no
replacement is written as it stood. What cannot be read is not written at all.
"""

import codecs
import re
from collections.abc import Iterable, Iterator

from pii_worker.errors import InputError, LimitError
from pii_worker.formats import sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.mail import mailbox
from pii_worker.formats.mail.message import read_message
from pii_worker.formats.parts import Parts, Writer

_HEADERS = re.compile(r"(?:From [^\r\n]*+\r?\n)?+(?:[!-9;-~]++:[^\r\n]*+\r?\n(?:[ \t][^\r\n]*+\r?\n)*+)++")
_SENDER = re.compile(r"^(?:from|received|return-path|delivered-to):|\AFrom ", re.IGNORECASE | re.MULTILINE)
# Someone who pastes a mail copies From, To and Subject, and wants the text back as it was.
_MACHINE_MADE = re.compile(
    r"^(?:mime-version|message-id|content-transfer-encoding|return-path):"
    r"|^received:\s+(?:from|by)\s|^content-type:\s*(?:text|multipart)/|\AFrom \S+ .*\d:\d\d"
    r"|^(?:from|to|subject): *=\?\S+\?[bq]\?",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_MAIL = "does not begin with a mail's headers; to read it as plain text, use --as text"


def read(data: bytes, context: Context) -> Document:
    """The document for all the messages in `data`."""
    return _document(list(enumerate(mailbox.messages([data]), 1)), context)


def read_in_parts(blocks: Iterable[bytes], context: Context) -> Iterator[Document]:
    """A document for each batch of messages in `blocks`, so that a mailbox may be of any size."""
    batch: list[tuple[int, bytes]] = []
    size = 0
    for number, message in enumerate(mailbox.messages(blocks), 1):
        if size >= sizes.PART:
            yield _document(batch, context)
            batch, size = [], 0
        batch.append((number, message))
        size += len(message)
    yield _document(batch, context)


def begins(head: str) -> bool:
    """Whether `head` starts with the headers of a message as a mail program stores it."""
    headers = _HEADERS.match(head.removeprefix(codecs.BOM_UTF8.decode("latin-1")))
    return bool(headers and _SENDER.search(headers[0]) and _MACHINE_MADE.search(headers[0]))


def _document(messages: list[tuple[int, bytes]], context: Context) -> Document:
    parts = Parts()
    writers: list[Writer[bytes]] = []
    for number, data in messages:
        place = (f"message {number}",) if data.startswith(mailbox.ENVELOPE) else ()
        if data.strip() and not mailbox.has_headers(data):
            raise InputError(_NOT_MAIL)
        try:
            # A mailbox may be of any size, so each of its messages has the limits to itself.
            writers.append(read_message(data, parts, place, context if context.depth else context.afresh()))
        except (InputError, LimitError) as error:
            raise InputError(": ".join([*place, str(error)])) from None
        if context.depth:
            sizes.check_text(parts.characters)
    return parts.document(lambda changes: b"".join(write(changes) for write in writers))
