"""The published models that are known by name, with their pinned revisions and hashes."""

import tomllib
from functools import cache
from importlib import resources

import msgspec

from pii_manifests.descriptor import Variant
from pii_manifests.manifest import FileEntry
from pii_manifests.values import AdapterName, Record, RepoId, Revision, check_runtime_fields


class Entry(Record, frozen=True, kw_only=True):
    """One variant of a model. Variants of one model share a `name`, but not always a repository."""

    name: str
    title: str
    license: str
    repo_id: RepoId
    revision: Revision
    earlier_revisions: tuple[Revision, ...] = ()
    """Revisions with the same files, under which it may have been installed."""
    adapter: AdapterName
    min_runtime: str
    """The oldest ONNX Runtime that it is safe on."""
    files: tuple[FileEntry, ...]
    """A size of 0 is not known. The hash alone then pins the file."""
    export_as: str | None = None
    """If `files` are a checkpoint from which the variant is exported, its `model_type`."""
    variant: Variant

    def __post_init__(self) -> None:
        check_runtime_fields(self.variant, self.adapter)


@cache
def entries() -> tuple[Entry, ...]:
    """Every variant of every model, each model's default first."""
    text = resources.files("pii_manifests").joinpath("catalog.toml").read_text(encoding="utf-8")
    listed = tomllib.loads(text)["entry"]
    for entry in listed:
        entry["files"] = [FileEntry(**{"size": 0} | file) for file in entry["files"]]
    return msgspec.convert(listed, tuple[Entry, ...])


def find(repo_id: str, revision: str, variant_id: str | None) -> Entry | None:
    """The entry with this `repo_id`, `revision` and `variant_id`. For no variant, it is the first."""
    for entry in entries():
        has_revision = revision in (entry.revision, *entry.earlier_revisions)
        if entry.repo_id == repo_id and has_revision and variant_id in (None, entry.variant.id):
            return msgspec.structs.replace(entry, revision=revision)
    return None


def default(name: str) -> Entry:
    """The recommended variant of the model called `name`, which must be in the catalog."""
    return next(entry for entry in entries() if entry.name == name and entry.variant.recommended)
