"""Finding everything that states a file's hash, and comparing the file with all of it."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pii_installer.sources.folder import Folder
from pii_installer.sources.source import Claim, Source, read_object
from pii_manifests import ModelError, catalog
from pii_manifests.documents import MAX_CONFIG_BYTES
from pii_manifests.files import file_entry
from pii_manifests.manifest import FileEntry
from pii_manifests.values import role_paths

SUMS_FILE = "SHA256SUMS"

_SHA256 = re.compile(r"[0-9a-f]{64}")
_GNU_LINE = re.compile(r"(?P<digest>[0-9a-fA-F]{64})\s+\*?(?P<path>.+)")
_BSD_LINE = re.compile(r"SHA2?-?256 ?\((?P<path>.+)\) ?= (?P<digest>[0-9a-fA-F]{64})")

Row = tuple[object, object, object]
"""A path, a hash and a size, as a checksum file gave them."""


def stated_in_files(source: Source, paths: Iterable[str]) -> Iterator[tuple[str, Claim]]:
    """Each path and claim in the checksum files of `source` that lie beside or above `paths`."""
    readers = {"quantization.json": _quantization, "CHECKSUMS.json": _checksums, SUMS_FILE: _sums}
    for folder in sorted({parent for path in paths for parent in PurePosixPath(path).parents}):
        for name, reader in readers.items():
            listing = (folder / name).as_posix()
            if listing not in source.paths:
                continue
            for path, digest, size in reader(source, listing):
                digest = str(digest).lower().removeprefix("sha256:")
                if not isinstance(path, str) or not _SHA256.fullmatch(digest):
                    raise _unreadable(listing)
                yield (
                    posixpath.normpath(folder / path.replace("\\", "/")),
                    Claim(listing, digest, size if isinstance(size, int) else None),
                )


def stated_by(name: str, files: Iterable[FileEntry]) -> Iterator[tuple[str, Claim]]:
    """The path and the claim for each of `files`, as stated by the document called `name`."""
    return ((file.path, Claim(name, file.sha256, file.size)) for file in files)


def recognise(files: Iterable[FileEntry]) -> catalog.Entry | None:
    """The catalog's model that `files` are a copy of: one intact graph or weight file shows which.

    Of several with the same weights, it is the one that has the same config too.
    """
    digests = {file.sha256 for file in files}

    def shared(entry: catalog.Entry) -> set[str]:
        return {file.path for file in entry.files if file.sha256 in digests}

    def has_weights(entry: catalog.Entry) -> bool:
        graph = {entry.variant.model_path, *(entry.variant.external_data_paths or ())}
        return any(path in graph or path.endswith(".safetensors") for path in shared(entry))

    candidates = filter(has_weights, catalog.entries())
    return max(candidates, key=lambda entry: entry.variant.config_path in shared(entry), default=None)


def stated_by_catalog(entry: catalog.Entry, file: FileEntry, *, vouched: bool) -> Iterator[Claim]:
    """The pin for `file` in a copy of `entry`, found by name, since a copy may be laid out differently.

    A file that differs and is `vouched` for elsewhere is not damaged: a later release can share a graph.
    """
    for pin in entry.files:
        same_name = posixpath.basename(pin.path) == posixpath.basename(file.path)
        if pin.sha256 == file.sha256 or (same_name and pin.path in role_paths(entry.variant) and not vouched):
            yield Claim("catalog", pin.sha256, pin.size or None)


def compare(source: Source, file: FileEntry, claims: Sequence[Claim]) -> tuple[str, ...]:
    """Raise unless all `claims` agree with `file` of `source`. Returns the names of what made them."""
    for claim in claims:
        is_sha256 = len(claim.digest) == len(file.sha256)
        digest = file.sha256 if is_sha256 else _git_blob_id(source.fetch(file.path))
        if digest != claim.digest or claim.size not in (None, file.size):
            sizes = f" ({file.size} bytes, not {claim.size})" if claim.size not in (None, file.size) else ""
            raise ModelError(
                "checksum_mismatch",
                f"{file.path} in {source.name} does not match its {'SHA-256' if is_sha256 else 'git hash'} "
                f"as stated by {claim.source}{sizes}; nothing was installed: get the file again",
            )
    return tuple(dict.fromkeys(claim.source for claim in claims))


def verify_sums(folder: Path) -> None:
    """Raise unless each file that the `SHA256SUMS` in `folder` lists has that hash. It may have none."""
    source = Folder(folder, frozenset([SUMS_FILE] if (folder / SUMS_FILE).is_file() else []))
    for path, claim in stated_in_files(source, source.paths):
        source.fetch(path)
        compare(source, file_entry(folder, path), [claim])


def require_compared(compared: Mapping[str, Sequence[str]], paths: Iterable[str]) -> None:
    """Raise unless `compared` names something that each of `paths` was compared with."""
    if unchecked := [path for path in paths if not compared.get(path)]:
        raise ModelError(
            "checksum_mismatch",
            f"nothing states a checksum for {', '.join(unchecked)}; "
            "add the publisher's SHA256SUMS, or leave out --require-checksums",
        )


def _quantization(source: Source, listing: str) -> Iterator[Row]:
    # Other tools write a file of this name too, with no hashes in it.
    files = read_object(source, listing).get("files")
    if isinstance(files, list | dict):
        yield from (row for row in _rows(files) if row[1] is not None)


def _checksums(source: Source, listing: str) -> Iterator[Row]:
    document = read_object(source, listing)
    files = document.get("files")
    yield from _rows(files if isinstance(files, list | dict) else document)


def _rows(files: list[Any] | dict[str, Any]) -> Iterator[Row]:
    for path, value in files.items() if isinstance(files, dict) else ((None, value) for value in files):
        if isinstance(value, dict):
            yield path or value.get("path"), value.get("sha256"), value.get("size")
        elif path is not None:
            yield path, value, None


def _sums(source: Source, listing: str) -> Iterator[Row]:
    with source.fetch(listing).open("rb") as file:
        data = file.read(MAX_CONFIG_BYTES + 1)
    if len(data) > MAX_CONFIG_BYTES:
        raise _unreadable(listing)
    # PowerShell redirects output as UTF-16.
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    for line in map(str.strip, data.decode(encoding, errors="replace").splitlines()):
        if match := _GNU_LINE.fullmatch(line) or _BSD_LINE.fullmatch(line):
            yield match["path"], match["digest"], None
        elif line and not line.startswith("#"):
            raise _unreadable(listing)


def _unreadable(listing: str) -> ModelError:
    return ModelError(
        "invalid_manifest", f"{listing} is not a list of files and their SHA-256 hashes; get it again"
    )


def _git_blob_id(file: Path) -> str:
    """All that the Hub states of a small file, which it keeps in git itself."""
    header = b"blob %d\0" % file.stat().st_size
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()
