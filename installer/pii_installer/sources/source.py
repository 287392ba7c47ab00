"""What the installer needs of any place that a model comes from."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pii_manifests import documents


@dataclass(frozen=True)
class Claim:
    """What `source` says of one file. `digest` is a SHA-256, or a git blob id if it has 40 digits."""

    source: str
    digest: str
    size: int | None = None


@dataclass(frozen=True)
class Origin:
    """The repository and the commit that a model's files come from."""

    repo_id: str
    revision: str


class Source(Protocol):
    """A tree of files, each named by a relative path with `/` between its parts."""

    @property
    def name(self) -> str:
        """How messages refer to it."""

    @property
    def origin(self) -> Origin | None:
        """Its repository, or None if it is a folder on this machine."""

    @property
    def paths(self) -> Collection[str]:
        """All its files."""

    def fetch(self, path: str) -> Path:
        """A local file with the contents of `path`."""

    def claim(self, path: str) -> Claim | None:
        """What the Hub's metadata says of `path`."""


def read_object(source: Source, path: str) -> dict[str, Any]:
    """The JSON object in the file `path` of `source`."""
    return documents.read_json(source.fetch(path), documents.MAX_CONFIG_BYTES)
