"""Checking a model's files, and writing files so that a crash leaves the old or the new."""

import hashlib
import mmap
import os
import posixpath
import re
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pii_manifests.errors import ModelError
from pii_manifests.manifest import FileEntry
from pii_manifests.values import is_inner_path

# How protobuf writes an ONNX tensor's `location` entry, up to the value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


def sha256_file(path: Path) -> str:
    """The SHA-256 of the file `path`, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_entry(folder: Path, path: str) -> FileEntry:
    """The size and hash of the file at `path` in `folder`."""
    return FileEntry(path, (folder / path).stat().st_size, sha256_file(folder / path))


def verify_files(folder: Path, files: Iterable[FileEntry], *, allow_links: bool = False) -> None:
    """Raise unless each of `files` is in `folder`, with its stated size and SHA-256.

    With `allow_links`, a file may be a link that leads out of the folder.
    """
    for entry in files:
        path = folder / entry.path
        if not path.is_file():
            raise ModelError("model_missing", f"{path} is missing; install the model again")
        if not allow_links and not path.resolve().is_relative_to(folder.resolve()):
            raise ModelError(
                "invalid_model", f"{path} leads outside the model's folder; install the model again"
            )
        try:
            intact = path.stat().st_size == entry.size and sha256_file(path) == entry.sha256
        except OSError as error:
            raise ModelError("model_missing", f"cannot read {path} ({error.strerror})") from None
        if not intact:
            raise ModelError(
                "checksum_mismatch", f"{path} does not match its recorded SHA-256; install the model again"
            )


def check_external_data(folder: Path, model_path: str, verified: Collection[str]) -> None:
    """Raise if the graph `model_path` in `folder` takes weights from any file but the `verified` ones.

    It scans the bytes, since the worker does without the `onnx` package.
    """
    with (
        (folder / model_path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        starts = [(match.end(), match[1]) for match in _LOCATION.finditer(data)]
        locations = {data[at : at + (size[0] & 0x7F) + (sum(size[1:]) << 7)] for at, size in starts}
    for location in locations:
        name = location.decode(errors="replace").removeprefix("./")
        if not is_inner_path(name) or posixpath.join(posixpath.dirname(model_path), name) not in verified:
            raise ModelError(
                "invalid_model",
                f"{folder / model_path} reads external data from outside the model's listed files; "
                "get the model from a source that you trust",
            )


@contextmanager
def open_atomically(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file with the permissions `mode`, which replaces `path` only once the block has ended well."""
    staged = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        file = open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace `path` in one step by a file that holds `data` and has the permissions `mode`."""
    with open_atomically(path, mode) as file:
        file.write(data)
