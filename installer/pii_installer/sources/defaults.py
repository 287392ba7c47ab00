"""The published files that stand in for those which a copy of Privacy Filter lacks.

`opf train` saves neither a tokenizer nor a calibration file, and Transformers saves no calibration file.
"""

import hashlib
import json
import posixpath
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pii_installer.errors import DownloadError
from pii_installer.sources import hub
from pii_installer.sources.source import Claim, Origin, Source
from pii_manifests import catalog
from pii_manifests.families import PRIVACY_FILTER
from pii_worker.model.tags import BIAS_NAMES

_BIASES = {f"transition_bias_{name}": 0.0 for name in BIAS_NAMES}
# Byte for byte the published file, which is so small that it need not be downloaded.
_CALIBRATION = json.dumps({"operating_points": {"default": {"biases": _BIASES}}}, indent=2).encode() + b"\n"


@dataclass(frozen=True)
class WithDefaults:
    """The source `base`, plus published files at the `missing` paths. Those are put in `downloads`."""

    base: Source
    missing: frozenset[str]
    downloads: Path

    @property
    def name(self) -> str:
        """How messages refer to it."""
        return self.base.name

    @property
    def origin(self) -> Origin | None:
        """The repository of `base`, if it has one."""
        return self.base.origin

    @property
    def paths(self) -> Collection[str]:
        """Its own files and the published ones."""
        return self.missing.union(self.base.paths)

    def fetch(self, path: str) -> Path:
        """A local file with the contents of `path`."""
        if path not in self.missing:
            return self.base.fetch(path)
        if _is_calibration(path):
            self.downloads.mkdir(exist_ok=True)
            file = self.downloads / posixpath.basename(path)
            file.write_bytes(_CALIBRATION)
            return file
        try:
            return self._published().fetch(path)
        except DownloadError as error:
            raise DownloadError(f"{self.name} has no {path}; put one there, or else: {error}") from None

    def claim(self, path: str) -> Claim | None:
        """What is stated of the hash of `path`."""
        if path not in self.missing:
            return self.base.claim(path)
        if _is_calibration(path):
            return Claim("default biases", hashlib.sha256(_CALIBRATION).hexdigest())
        return self._published().claim(path)

    def _published(self) -> Source:
        return hub.open_pinned(catalog.default(PRIVACY_FILTER.catalog_name), self.downloads)


def _is_calibration(path: str) -> bool:
    return posixpath.basename(path) == "viterbi_calibration.json"
