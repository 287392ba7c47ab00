"""A model in a folder on this machine."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pii_installer.errors import InstallError
from pii_installer.sources.source import Claim
from pii_manifests import ModelError
from pii_manifests.values import is_inner_path

_MAX_ENTRIES = 4096
_MAX_ROOT_DISTANCE = 8
_BLOB_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Folder:
    """The files at `paths` under `root`, as a `Source`."""

    root: Path
    paths: frozenset[str]
    origin: None = None

    @property
    def name(self) -> str:
        """How messages refer to it."""
        return str(self.root)

    def fetch(self, path: str) -> Path:
        """The file at `path`. Raises if it is missing, is a Git LFS pointer, or is a link to an unrelated
        file.
        """
        file = self.root / path
        if not file.is_file():
            raise ModelError("model_missing", f"{file} is missing; get the whole model and try again")
        if not self._belongs(file):
            raise ModelError(
                "invalid_model",
                f"{file} is a link to another file outside the model's folder; "
                "put the file itself there, if you trust it",
            )
        with file.open("rb") as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise ModelError(
                    "model_missing", f"{file} is a Git LFS pointer, not the file; run `git lfs pull` there"
                )
        return file

    def claim(self, path: str) -> Claim | None:
        """The hash of `path`, if the folder is in a Hugging Face cache."""
        blob = _cache_blob(self.root / path)
        return Claim("Hub cache", blob) if blob and _BLOB_NAME.fullmatch(blob) else None

    def _belongs(self, file: Path) -> bool:
        """A link may lead to a cache's blob or a namesake on another disk, but not to just any file."""
        target = file.resolve()
        return (
            target.is_relative_to(self.root.resolve())
            or target.name == file.name
            or "blobs" in (target.parent.name, target.parent.parent.name)
        )


def open_folder(path: Path, *, skip: Path) -> Folder:
    """The model at `path`: a folder, or one graph in it. What lies in `skip` is no part of it."""
    path = path.absolute()
    if path.is_dir():
        root = _snapshot(path)
        return Folder(root, frozenset(_scan(root, skip)))
    if not is_graph(path.name):
        raise InstallError(f"{path} is not a folder or an .onnx file; name the folder that holds the model")
    for root in path.parents[:_MAX_ROOT_DISTANCE]:
        if (root / "config.json").exists() or (root / "tokenizer.json").exists():
            others = (found for found in _scan(root, skip) if not is_graph(found))
            return Folder(root, frozenset([path.relative_to(root).as_posix(), *others]))
    raise ModelError("model_missing", f"{path} needs its config.json and tokenizer.json; put them beside it")


def flat_folder(path: Path) -> Folder:
    """The files that lie directly in the folder `path`."""
    return Folder(path, frozenset(file.name for file in path.glob("[!.]*")))


def is_graph(path: str) -> bool:
    """Whether `path` names an ONNX graph."""
    return path.lower().endswith(".onnx")


def _snapshot(folder: Path) -> Path:
    """The current snapshot if `folder` is a repository in a Hugging Face cache, else `folder`."""
    if not ((folder / "snapshots").is_dir() and folder.name.startswith("models--")):
        return folder
    snapshots = [path for path in (folder / "snapshots").iterdir() if path.is_dir()]
    if (main := folder / "refs" / "main").is_file():
        current = main.read_text(encoding="utf-8", errors="replace").strip()
        snapshots = [path for path in snapshots if path.name == current] or snapshots
    if len(snapshots) != 1:
        raise InstallError(f"{folder} holds {len(snapshots)} snapshots; name one of the folders in snapshots")
    return snapshots[0]


def _cache_blob(file: Path) -> str | None:
    """A Hugging Face cache links each file to a blob that is named after its hash."""
    if not file.is_symlink():
        return None
    target = file.readlink()
    return target.name if target.parent.name == "blobs" else None


def _scan(root: Path, skip: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        if Path(error.filename) == root:
            raise error

    seen, skipped = 0, skip.resolve()
    for parent, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [f for f in folders if not f.startswith(".") and Path(parent, f).resolve() != skipped]
        seen += len(folders) + len(files)
        if seen > _MAX_ENTRIES:
            raise InstallError(f"{root} holds over {_MAX_ENTRIES} entries; name the model's own folder")
        for name in files:
            path = Path(parent, name).relative_to(root).as_posix()
            # macOS leaves a `._name` beside each file on other systems' disks and in archives.
            if not name.startswith(".") and is_inner_path(path):
                yield path
