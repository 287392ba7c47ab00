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
    adapter: AdapterName
    min_runtime: str
    """The oldest ONNX Runtime that it is safe on."""
    files: tuple[FileEntry, ...]
    variant: Variant

    def __post_init__(self) -> None:
        check_runtime_fields(self.variant, self.adapter)


@cache
def entries() -> tuple[Entry, ...]:
    text = resources.files("pii_manifests").joinpath("catalog.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text)["entry"], tuple[Entry, ...])


def find(repo_id: str, revision: str, variant_id: str | None) -> Entry | None:
    """The entry with this `repo_id`, `revision` and `variant_id`. For no variant, it is the first."""
    for entry in entries():
        if (entry.repo_id, entry.revision) == (repo_id, revision) and variant_id in (None, entry.variant.id):
            return entry
    return None
