"""The members of a ZIP archive: unpacked within limits, and packed with nothing else of the old archive."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pii_worker.errors import InputError
from pii_worker.formats import encoding
from pii_worker.formats.context import Context

DAMAGED = "is damaged ({}); open it in the program that made it, and save it again"
ENCRYPTED = "is encrypted; save a copy without the password"

_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError)
_IS_ENCRYPTED, _IS_UTF8 = 0x1, 0x800


class Member(NamedTuple):
    """A file, or with a `name` that ends in a slash, a folder. `attributes` holds its permissions."""

    name: str
    data: bytes
    attributes: int = 0
    time: tuple[int, int, int, int, int, int] = (1980, 1, 1, 0, 0, 0)


def names(data: bytes) -> list[str]:
    """The names in the archive `data`."""
    with _opened(data, Context()) as archive:
        return archive.namelist()


def unpack(data: bytes, context: Context) -> list[Member]:
    """The members of the archive `data`. Their sizes are checked before any is expanded."""
    with _opened(data, context) as archive:
        entries = archive.infolist()
        context.spend("bytes", sum(entry.file_size for entry in entries))
        if any(entry.flag_bits & _IS_ENCRYPTED for entry in entries):
            raise InputError(ENCRYPTED)
        # Python expands the other methods without a bound.
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise InputError("is compressed by another method than Deflate; unpack it first")
        # Asking for the declared size stops the decompressor there, even if the directory lies.
        return [
            Member(name, archive.open(entry).read(entry.file_size + 1), entry.external_attr, entry.date_time)
            for name, entry in zip(_decoded_names(entries, context), entries, strict=True)
        ]


def pack(members: Iterable[Member]) -> bytes:
    """An archive of `members`, without comments or extra fields."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for member in members:
            entry = zipfile.ZipInfo(member.name, member.time)
            entry.external_attr = member.attributes
            # Without permissions, as from Windows, the entry must not claim to have some.
            entry.create_system = 3 if member.attributes >> 16 or not member.attributes else 0
            # OpenDocument and EPUB show their type in plain bytes at the start.
            is_stored = member.name == "mimetype" or not member.data
            archive.writestr(entry, member.data, zipfile.ZIP_STORED if is_stored else zipfile.ZIP_DEFLATED)
    return output.getvalue()


@contextmanager
def _opened(data: bytes, context: Context) -> Iterator[zipfile.ZipFile]:
    # Counted before the directory is parsed, which takes a kilobyte of memory for each entry.
    context.spend("parts", data.count(b"PK\x01\x02"))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not all(entry.filename for entry in archive.infolist()):
                raise InputError(DAMAGED.format("a part has no name"))
            yield archive
    except _FAULTS:
        raise InputError(DAMAGED.format("it is no complete ZIP archive")) from None


def _decoded_names(entries: list[zipfile.ZipInfo], context: Context) -> list[str]:
    """Windows writes names in the system's code page and macOS in UTF-8, and neither says so."""
    raw = {one: one.filename.encode("cp437") for one in entries if not one.flag_bits & _IS_UTF8}
    found = encoding.identify(b"\n".join(raw.values()), context.encoding, prefer_utf8=True)
    codec = "cp437" if found.is_guess and found.codec.startswith("cp125") else found.codec
    return [raw[one].decode(codec, "replace") if one in raw else one.filename for one in entries]
