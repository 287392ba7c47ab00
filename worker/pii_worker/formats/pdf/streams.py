"""Checking that all which the pages of a PDF draw is there, whole, and within the limits."""

import re
import zlib
from typing import Any

import pypdf
from pypdf.filters import ASCII85Decode
from pypdf.generic import DictionaryObject, StreamObject

from pii_worker.errors import InputError
from pii_worker.formats.sizes import TooLargeError
from pii_worker.limits import MIB

MAX_STREAM_BYTES = 16 * MIB
MAX_CONTENT_BYTES = 64 * MIB
DAMAGED = "is damaged ({}); open it in a PDF viewer, and save or print it as a new PDF"
INCOMPLETE = DAMAGED.format("not all of its text can be read")

_DRAWN = re.compile(rb"/([\w.+-]+)\s+Do\s")
_SHOWS_WORD = re.compile(rb"(?:[A-Za-z]{2}\)|[0-9A-Fa-f]{12}>)\s*+\]?\s*+T[jJ]")
_ENDS_WELL = re.compile(rb"\b(?:Q|ET|EMC|[fnS])\s*\Z")


class Streams:
    """The content streams of one file."""

    def __init__(self) -> None:
        self._size = 0

    def check(self, page: pypdf.PageObject) -> tuple[bool, bool]:
        """Returns whether `page` has patterns, and whether it surely draws text."""
        has_patterns = draws_text = False
        # A page may be empty, but then no other of its entries is a stream of operators.
        others = (resolved(page.get(key)) for key in set(page) - {"/Thumb", "/Metadata"})
        if "/Contents" not in page and any(isinstance(one, StreamObject) for one in others):
            raise InputError(INCOMPLETE)
        contents = resolved(page.get("/Contents"))
        streams = contents if isinstance(contents, list) else [contents] * ("/Contents" in page)
        waiting = [(stream, dictionary(page.get("/Resources"))) for stream in map(resolved, streams)]
        seen: set[int] = set()
        while waiting:
            stream, resources = waiting.pop()
            patterns = map(dictionary, dictionary(resources.get("/Pattern")).values())
            has_patterns |= any(pattern.get("/PatternType") == 1 for pattern in patterns)
            content = self._expanded(stream)
            draws_text |= _SHOWS_WORD.search(content) is not None
            for name in set(_DRAWN.findall(content)):
                drawn = dictionary(dictionary(resources.get("/XObject")).get(f"/{name.decode()}"))
                sort = resolved(drawn.get("/Subtype"))
                if sort not in ("/Form", "/Image", "/PS"):
                    raise InputError(INCOMPLETE)
                if sort == "/Form" and id(drawn) not in seen:
                    seen.add(id(drawn))
                    waiting.append((drawn, dictionary(drawn.get("/Resources")) or resources))
        return has_patterns, draws_text

    def _expanded(self, stream: Any) -> bytes:
        if not isinstance(stream, StreamObject):
            raise InputError(INCOMPLETE)
        content = stream.get_data()
        self._size += len(content)
        if self._size > MAX_CONTENT_BYTES:
            raise TooLargeError(f"expands to more than {MAX_CONTENT_BYTES // MIB} MiB")
        # What is still compressed has lost the name of its filter.
        is_packed = content.startswith((b"x\x9c", b"x\xda", b"x\x01", b"x^")) or content.rstrip().endswith(
            b"~>"
        )
        if is_packed or not _is_whole(stream, content):
            raise InputError(INCOMPLETE)
        return content


def _is_whole(stream: StreamObject, content: bytes) -> bool:
    """Both libraries keep what they can of damaged data, whatever its checksum says."""
    named = resolved(stream.get("/Filter"))
    filters, packed = named if isinstance(named, list) else [named], StreamObject.get_data(stream)
    if filters[:1] == ["/ASCII85Decode"]:
        filters, packed = filters[1:], ASCII85Decode.decode(packed)
    if filters != ["/FlateDecode"] or not packed.strip():
        return True
    expander = zlib.decompressobj()
    try:
        expander.decompress(packed, MAX_STREAM_BYTES + 1)
    except zlib.error:
        return False
    # Some programs write no checksum.
    return expander.eof or _ENDS_WELL.search(content[-20:]) is not None


def resolved(value: Any) -> Any:
    """`value`, or what it refers to."""
    return None if value is None else value.get_object()


def dictionary(value: Any) -> DictionaryObject:
    """The dictionary that `value` is or refers to, or else an empty one."""
    found = resolved(value)
    return found if isinstance(found, DictionaryObject) else DictionaryObject()
