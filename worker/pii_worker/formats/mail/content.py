"""The content of one part: a body, or an attached file in any format."""

import mimetypes
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pii_worker import formats
from pii_worker.formats import FORMATS, Format, embedded, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.embedded import UnreadError
from pii_worker.formats.mail import flowed
from pii_worker.formats.mail.words import LOST, codec_for
from pii_worker.formats.parts import Changes, Parts, Place, Writer
from pii_worker.formats.syntax import replaced
from pii_worker.text.view import View

# Python's own table, so that the result does not depend on the machine's.
_MEDIA_TYPES = mimetypes.MimeTypes()
_MAIL_TYPES = ("message/rfc822", "message/global", "text/rfc822-headers")
_ENCRYPTED_TYPES = ("application/pgp-", "application/pkcs7-", "application/x-pkcs7-", "message/partial")


class Content(NamedTuple):
    """What a part holds.

    Attributes:
        data: Its bytes, with the transfer encoding undone.
        media_type: Such as "text/html".
        parameters: Those of its Content-Type.
        file_name: Empty for a body.
        new_suffix: It is written back in another format, which this stands for.
    """

    data: bytes
    media_type: str = "text/plain"
    parameters: Mapping[str, str] = {}
    file_name: str = ""
    new_suffix: str = ""


MailReader = Callable[[bytes], Writer[bytes]]


def read_content(
    content: Content, parts: Parts, place: Place, context: Context, read_mail: MailReader
) -> Writer[Content]:
    """Add `content` to `parts`, or raise if it cannot be read. `read_mail` reads attached mail."""
    if content.media_type.startswith(_ENCRYPTED_TYPES):
        raise UnreadError("an encrypted part, a signature, or a fragment")
    is_body = content.media_type.startswith("text/") and not content.file_name
    recognised = formats.by_content(content.data[: formats.HEAD].decode("latin-1"))
    declared = formats.by_suffix(_MEDIA_TYPES.guess_extension(content.media_type) or "")
    named = formats.by_suffix(formats.suffix_of(content.file_name))
    # A body may quote another mail's headers, and is still in its own character set.
    if content.media_type in _MAIL_TYPES or (FORMATS["mail"] in (recognised, named) and not is_body):
        write_mail = read_mail(content.data)
        return lambda changes: content._replace(data=write_mail(changes))
    if is_body and (not recognised.binary or recognised is FORMATS["mail"]):
        format = declared if declared and not declared.binary else FORMATS["text"]
        return _read_body(content, format, parts, place, context)
    charset = content.parameters.get("charset")
    inner = embedded.read(content.file_name, content.data, context, declared, charset and codec_for(charset))
    own = parts.add(place, inner.document)
    return lambda changes: content._replace(data=inner.built(own(changes)), new_suffix=inner.new_suffix)


def _read_body(
    content: Content, format: Format, parts: Parts, place: Place, context: Context
) -> Writer[Content]:
    codec = codec_for(content.parameters.get("charset"))
    original = content.data.decode(codec, "replace")
    # Some programs end a body with a NUL.
    if "\0" in original.rstrip("\0\r\n"):
        raise UnreadError("a binary part")
    sizes.check_text(len(original))
    is_lossy = LOST in original and LOST not in content.data.decode(codec, "ignore")
    if is_lossy:
        parts.warn(place, "holds bytes that are not valid in its character set; they are left out")
    text, unread = embedded.without_encoded_files(original, context)
    view = View(text)
    if content.parameters.get("format", "").lower() == "flowed":
        view = flowed.unwrapped(text, deletes_space=content.parameters.get("delsp", "").lower() == "yes")
    own = parts.add(place, format.read(view.text)._replace(unread=unread))

    def written(changes: Changes) -> Content:
        new = replaced(text, ((*view.to_original(start, end), one) for start, end, one in own(changes)))
        if new == original and not is_lossy:
            return content
        try:
            if codec != "utf-8":
                return content._replace(data=new.encode(codec))
        except UnicodeError:
            pass  # A restored value does not fit the old character set.
        charset = {} if new.isascii() and codec == "utf-8" else {"charset": "utf-8"}
        return content._replace(
            data=new.encode(errors="replace"), parameters={**content.parameters, **charset}
        )

    return written
