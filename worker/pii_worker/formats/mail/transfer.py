"""Transfer encodings: the bytes that a part's lines stand for, and the way back."""

import base64
import binascii
import re

from pii_worker.formats.embedded import UnreadError

ENCODINGS = ("base64", "quoted-printable")

_AS_IT_STANDS = ("", "7bit", "8bit", "binary")
_OVERLONG_LINE = re.compile(rb"^[^\n]{999}", re.MULTILINE)
_LINE_END = re.compile(rb"\r?\n")
_ALL_BASE64 = re.compile(rb"\s*+(?:[A-Za-z0-9+/]{60,76}+\r?\n){1,}+(?:[A-Za-z0-9+/]{1,76}+={0,2})?\s*+")
# Servers may pad a line with spaces, which would leave a value cut in two.
_SOFT_BREAK = re.compile(rb"=[ \t]*+(?:\r\n?|\n)")


def decode(written: bytes, encoding: str) -> bytes:
    """The content of a part that is `written` in `encoding`.

    The standard library would skip what is not valid base64, and so pass it on unread.
    """
    if encoding in _AS_IT_STANDS:
        if _ALL_BASE64.fullmatch(written):
            raise UnreadError("a part in base64 that no header declares")
        return written
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_SOFT_BREAK.sub(b"=\n", written))
    if encoding != "base64":
        raise UnreadError("a part in an unknown transfer encoding")
    digits = b"".join(written.split()).rstrip(b"=")
    try:
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except binascii.Error:
        raise UnreadError("a part whose base64 is damaged") from None


def encode(content: bytes, encoding: str, old: bytes, newline: bytes) -> tuple[bytes, str]:
    """`content` as a part's lines, and their transfer encoding.

    Args:
        content: What takes the place of the part that was written as `old`.
        encoding: The old part's. It is kept if it can hold `content`.
        old: The old part's lines.
        newline: The message's line end.
    """
    is_text = b"\0" not in content
    if is_text and encoding == "quoted-printable":
        # In a mailbox, a line that came to begin with "From " would begin a message.
        lines = binascii.b2a_qp(content).replace(b"\nFrom ", b"\n=46rom ")
        return _LINE_END.sub(newline, lines), encoding
    fits = not _OVERLONG_LINE.search(content) or _OVERLONG_LINE.search(old)
    if is_text and fits and encoding in _AS_IT_STANDS:
        needs_8bit = encoding in ("", "7bit") and old.isascii() and not content.isascii()
        return content, "8bit" if needs_8bit else encoding
    # The last line ends part this message from the next.
    ending = old[len(old.rstrip(b"\r\n")) :]
    return base64.encodebytes(content).rstrip().replace(b"\n", newline) + ending, "base64"
