"""Bytes to text, in such a way that encoding the text again gives the same bytes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pii_worker.errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be", "gb18030")
_DOCUMENTS = {
    "a PDF file": re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d"),
    "an Office file": re.compile(rb"\xd0\xcf\x11\xe0|\{\\rtf"),
}
_ZIP = re.compile(rb"PK(?:\x03\x04|\x05\x06)")
_SIGNATURE_BYTES = 8
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1d]")
_NAME_IT = "name its encoding, such as --encoding gb18030 or --encoding windows-1252"


class BinaryError(InputError):
    """The bytes are not text in any encoding."""


class Encoding(NamedTuple):
    """How a text was written: Python's name for its codec, its BOM, and the codec's error handler."""

    codec: str = "utf-8"
    bom: bytes = b""
    errors: str = "strict"


def decode(
    blocks: Iterator[bytes], named: str | None = None, *, prefer_utf8: bool = False
) -> tuple[Encoding, Iterator[str]]:
    """The encoding, and the text after any BOM. An empty block, which marks a pause, gives an empty chunk.

    `blocks` are read in the encoding `named`, unless they have a BOM or are UTF-16.
    With `prefer_utf8`, what is plainly UTF-8 is not read as `named`: a folder may hold both.
    """
    head, paused = b"", False
    for block in blocks:
        head += block
        paused = not block and head.endswith(b"\n")
        if paused or len(head) >= _SIGNATURE_BYTES:
            break
    for what, signature in _DOCUMENTS.items():
        if signature.match(head):
            raise InputError(f"is {what}, which cannot be read as text; save it in another format first")
    if _ZIP.match(head):
        raise BinaryError("is a ZIP archive, or an Office file under another name; unpack or rename it")
    encoding = _identify(head, named, prefer_utf8)
    first = [head[len(encoding.bom) :], b""] if paused else [head[len(encoding.bom) :]]
    return encoding, _chunks(chain(first, blocks), encoding)


def encode(chunks: Iterable[str], encoding: Encoding) -> Iterator[bytes]:
    """The reverse of `decode`: `chunks` in `encoding`, after its BOM."""
    encoder = codecs.getincrementalencoder(encoding.codec)(encoding.errors)
    bom = encoding.bom
    for chunk in chunks:
        try:
            yield bom + encoder.encode(chunk)
        except UnicodeEncodeError:
            raise InputError(
                f"is in {encoding.codec}, which cannot hold a restored value; save it as UTF-8 first"
            ) from None
        bom = b""
    yield bom + encoder.encode("", final=True)


def _identify(head: bytes, named: str | None, prefer_utf8: bool) -> Encoding:
    for codec in _MARKED:
        if head.startswith(bom := "\ufeff".encode(codec)):
            return _encoding(codec, bom)
    codec = codecs.lookup(named or "utf-8").name.removesuffix("-sig")
    order = "be" if head[::2].count(0) > head[1::2].count(0) else "le"
    if codec == "utf-16" or _is_unmarked_utf16(head, order):
        return _encoding(codec if codec.startswith("utf-16-") else f"utf-16-{order}")
    if codec == "utf-32":
        return _encoding(f"utf-32-{'be' if head.startswith(bytes(2)) else 'le'}")
    return _encoding("utf-8" if prefer_utf8 and _is_plainly_utf8(head) else codec)


def _encoding(codec: str, bom: bytes = b"") -> Encoding:
    # Windows programs write lone surrogates, as when they cut a text in the middle of an emoji.
    return Encoding(codec, bom, "surrogatepass" if codec.startswith("utf-16") else "strict")


def _is_unmarked_utf16(head: bytes, order: str) -> bool:
    """Almost any bytes decode as UTF-16, so a good part must be ASCII, or other text would pass unread."""
    text = head[:4096].decode(f"utf-16-{order}", "ignore")
    return 3 * len(text.encode("ascii", "ignore")) > len(text) and not _CONTROL.search(text)


def _is_plainly_utf8(head: bytes) -> bool:
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(head).isascii()
    except UnicodeDecodeError:
        return False


def _chunks(blocks: Iterator[bytes], encoding: Encoding) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding.codec)(encoding.errors)
    # Some old encodings spell one character in two ways, and would not give every byte back.
    encoder = None if encoding.codec.startswith("utf") else codecs.getincrementalencoder(encoding.codec)()
    line, unmatched = 1, b""
    for block in chain(blocks, [None]):
        try:
            chunk = decoder.decode(block or b"", final=block is None)
        except UnicodeDecodeError as error:
            _refuse_binary(error.object.decode(encoding.codec, "replace"))
            line += error.object[: error.start].decode(encoding.codec, "replace").count("\n")
            raise InputError(f"is not valid {encoding.codec} at line {line}; {_NAME_IT}") from None
        _refuse_binary(chunk)
        if encoder is not None:
            unmatched += block or b""
            again = encoder.encode(chunk, final=block is None)
            if not unmatched.startswith(again):
                raise InputError(f"would not keep its bytes in {encoding.codec}; save it as UTF-8 first")
            unmatched = unmatched[len(again) :]
        line += chunk.count("\n")
        if chunk or block == b"":
            yield chunk


def _refuse_binary(chunk: str) -> None:
    if "\0" in chunk or len(_CONTROL.findall(chunk, 0, 4096)) > max(4, min(len(chunk), 4096) // 12):
        raise BinaryError(
            "is a binary file, which cannot be redacted; export it as text first, "
            "or, if it is text, name its encoding with --encoding"
        )
