"""Writing an Outlook message, for seeds and tests. It is a compound file, as [MS-CFB] describes."""

import struct
from collections.abc import Mapping

_END, _FREE, _FAT = -2, -1, -3
_SECTOR, _SMALL_SECTOR, _SMALLEST_LARGE = 512, 64, 4096


def compound_file(streams: Mapping[str, bytes]) -> bytes:
    """A file of at most 6 MB with these `streams`. A slash in a name stands after a storage."""
    sectors, fat = bytearray(), list[int]()
    small_sectors, small_fat = bytearray(), list[int]()

    def put(data: bytes, store: bytearray = sectors, table: list[int] = fat, size: int = _SECTOR) -> int:
        first, count = len(table), -(-len(data) // size)
        store += data.ljust(count * size, b"\0")
        table += [*range(first + 1, first + count), _END][:count]
        return first if count else _END

    paths = {"": b""}
    for path, data in streams.items():
        paths |= {path[:at]: b"" for at, sign in enumerate(path) if sign == "/"} | {path: data}
    starts = {
        path: put(data)
        if len(data) >= _SMALLEST_LARGE
        else put(data, small_sectors, small_fat, _SMALL_SECTOR)
        for path, data in paths.items()
    }
    starts[""], paths[""] = put(bytes(small_sectors)), bytes(small_sectors)
    names, directory = list(paths), b""
    for number, path in enumerate(names):
        parent, _, name = path.rpartition("/")
        later = range(number + 1, len(names))
        sibling = next((at for at in later if path and names[at].rpartition("/")[0] == parent), _FREE)
        child = next((at for at in later if names[at].rpartition("/")[0] == path), _FREE)
        title = ((name or "Root Entry")[:31] + "\0").encode("utf-16-le")
        sort = 5 if not path else 2 if child == _FREE else 1
        directory += struct.pack(
            "<64sHBB3i36xiQ",
            title,
            len(title),
            sort,
            1,
            _FREE,
            sibling,
            child,
            starts[path],
            len(paths[path]),
        )
    small_table = _table(small_fat)
    small_start, directory_start = put(small_table), put(directory)
    own = list(range(len(fat), len(fat) + len(fat) // 127 + 1))
    header = struct.pack(
        "<8s16x5H6x9i", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6,
        0, len(own), directory_start, 0, _SMALLEST_LARGE, small_start, len(small_table) // _SECTOR, _END, 0,
    )  # fmt: skip
    return (
        header
        + _table(own)[:436]
        + sectors
        + _table(fat + [_FAT] * len(own)).ljust(len(own) * _SECTOR, b"\xff")
    )


def _table(entries: list[int]) -> bytes:
    return struct.pack(f"<{len(entries)}i", *entries) + b"\xff" * (-4 * len(entries) % _SECTOR)


def message(texts: Mapping[str, str | bytes]) -> bytes:
    """A message with these properties, each named by its number in hex, after the storages that hold it."""
    streams = {"__properties_version1.0": bytes(32) + struct.pack("<HHIQ", 0x40, 0x39, 0, 133547076000000000)}
    for path, value in {"001A": "IPM.Note", **texts}.items():
        storage, slash, tag = path.rpartition("/")
        sort, data = ("0102", value) if isinstance(value, bytes) else ("001F", value.encode("utf-16-le"))
        streams[f"{storage}{slash}__substg1.0_{tag}{sort}"] = data
    return compound_file(streams)
