"""Bytes to text, in such a way that encoding the text again gives the same bytes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pii_worker.errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be", "gb18030")
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# What Windows saves in. With every other encoding to choose from, a short text is misread more often.
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5hkscs")
_CANDIDATES = ("ascii", "utf-8", *_WIDE, *_CODE_PAGES)
_WITHOUT_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1d]")
_NAME_IT = "name its encoding, such as --encoding gb18030 or --encoding windows-1252"


class BinaryError(InputError):
    """The bytes are not text in any encoding."""


class NotTextError(BinaryError):
    """The file is a picture, a program or the like, and its name does not claim otherwise."""


class Encoding(NamedTuple):
    """How a text was written: Python's name for its codec, its BOM, and the codec's error handler."""

    codec: str = "utf-8"
    bom: bytes = b""
    errors: str = "strict"
    is_guess: bool = False

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user must be told: in the wrong code page, a name may not be recognised."""
        return (f"is read as {self.codec}; if that is wrong, {_NAME_IT}",) if self.is_guess else ()


def identify(sample: bytes, named: str | None = None, *, prefer_utf8: bool = False) -> Encoding:
    """The encoding of a text that begins with `sample`, or has only ASCII before it.

    A BOM, UTF-16 and UTF-32 outrank the encoding `named`. With `prefer_utf8`, so does UTF-8: a folder may
    hold both.
    """
    for codec in _MARKED:
        if sample.startswith(bom := "\ufeff".encode(codec)):
            return _encoding(codec, bom)

    import chardet  # Slow to import, and a text given as an argument needs none.

    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    if named and not (prefer_utf8 if found == "utf-8" else found in _WIDE):
        return _encoding(named)
    # With no match, decoding fails and says where.
    return _encoding("utf-8" if found in ("ascii", None) else found)._replace(is_guess=found in _CODE_PAGES)


def decode(blocks: Iterable[bytes], encoding: Encoding) -> Iterator[str]:
    """The text after any BOM. An empty block, which marks a pause, gives an empty chunk."""
    decoder = codecs.getincrementaldecoder(encoding.codec)(encoding.errors)
    # Some old encodings spell one character in two ways, and would not give every byte back.
    encoder = None if encoding.codec.startswith("utf") else codecs.getincrementalencoder(encoding.codec)()
    line, unmatched, bom = 1, b"", encoding.bom
    for block in chain(blocks, [None]):
        data, bom = (block or b"").removeprefix(bom), b""
        try:
            chunk = decoder.decode(data, final=block is None)
        except UnicodeDecodeError as error:
            _refuse_binary(error.object.decode(encoding.codec, "replace"))
            line += error.object[: error.start].decode(encoding.codec, "replace").count("\n")
            raise InputError(f"is not valid {encoding.codec} at line {line}; {_NAME_IT}") from None
        _refuse_binary(chunk)
        if encoder is not None:
            unmatched += data
            again = encoder.encode(chunk, final=block is None)
            if not unmatched.startswith(again):
                raise InputError(f"would not keep its bytes in {encoding.codec}; save it as UTF-8 first")
            unmatched = unmatched[len(again) :]
        line += chunk.count("\n")
        if chunk or block == b"":
            yield chunk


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


def text_of(data: bytes, named: str | None = None) -> tuple[str, Encoding]:
    """The text of a whole file, and its encoding."""
    encoding = identify(data, named, prefer_utf8=True)
    return "".join(decode([data], encoding)), encoding


def _encoding(codec: str, bom: bytes = b"") -> Encoding:
    codec = codecs.lookup(codec).name
    codec = _WITHOUT_MARK.get(codec, codec)
    # Windows programs write lone surrogates, as when they cut a text in the middle of an emoji.
    return Encoding(codec, bom, "surrogatepass" if codec.startswith("utf-16") else "strict")


def _refuse_binary(chunk: str) -> None:
    if "\0" in chunk or len(_CONTROL.findall(chunk, 0, 4096)) > max(4, min(len(chunk), 4096) // 12):
        raise BinaryError(
            "is a binary file; export it as text first, or, if it is text, name its encoding with --encoding"
        )
