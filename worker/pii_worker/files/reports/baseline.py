"""A baseline: the findings that a team has set aside, so that `--check` reports only new ones.

It is meant to be committed, so it must not give values away. A full hash would: every phone number can be
tried in seconds. An entry therefore has a path, a kind, and a *fingerprint* of only a few bits, which many
values share, and none for a value as short as a PIN. A value has the same fingerprint in every file, so that
its entries do not add up to more. Entries are counted, so one more finding than before is always reported.
They have no line numbers, so lines may move.
"""

import hashlib
import json
import os
from collections import Counter
from functools import lru_cache
from pathlib import Path

import msgspec

from pii_worker.errors import InputError
from pii_worker.files.exclusions import work_tree
from pii_worker.files.reports.findings import Finding

VERSION = 2
_MOST_BITS = 16
_LONGEST_WITH_NO_BITS = 6


class _File(msgspec.Struct):
    pii_redact_baseline: int
    findings: list[str]


class Baseline:
    """Counted entries. A new baseline is empty."""

    def __init__(self) -> None:
        self._entries: Counter[str] = Counter()
        self._version = VERSION
        top = work_tree(Path()) or Path.cwd()
        self._relative = lru_cache(maxsize=1)(lambda path: _relative(path, top))

    def __len__(self) -> int:
        return self._entries.total()

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        """The baseline in the file at `path`. An empty file is an empty baseline."""
        baseline = cls()
        try:
            data = path.read_bytes()
            # `json` also reads the file after PowerShell or an editor has saved it with a BOM.
            stored = msgspec.convert(json.loads(data), _File) if data.strip() else _File(VERSION, [])
        except OSError as error:
            remedy = "make it with --write-baseline"
            raise InputError(f"cannot read the baseline {path} ({error.strerror}); {remedy}") from None
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise InputError(f"{path} is not a baseline, or is damaged; remove it or name another") from None
        if stored.pii_redact_baseline > VERSION:
            raise InputError(f"{path} is a baseline of a newer version; upgrade pii-worker")
        baseline._version = stored.pii_redact_baseline
        baseline._entries.update(stored.findings)
        return baseline

    def add(self, finding: Finding) -> None:
        """Set `finding` aside."""
        self._entries[self._entry(finding)] += 1

    def take(self, finding: Finding) -> bool:
        """Whether an entry that is not yet used up stands for `finding`."""
        entry = self._entry(finding)
        if not self._entries[entry]:
            return False
        self._entries[entry] -= 1
        return True

    def encoded(self) -> bytes:
        """The file's content. It is sorted, with an entry on each line, so that it merges well."""
        stored = _File(VERSION, sorted(self._entries.elements()))
        return json.dumps(msgspec.structs.asdict(stored), indent=2).encode() + b"\n"

    def _entry(self, finding: Finding) -> str:
        path = self._relative(finding.path)
        # Git may check a file out with other line ends.
        if self._version == 1:
            value = "".join(finding.value.split())
            hashed, bits = f"{path}\0{value}", len(value)
        else:
            hashed = "".join(filter(str.isalnum, finding.value.casefold()))
            # Two bits for each further character, where even a digit has over three.
            bits = 2 * max(0, len(hashed) - _LONGEST_WITH_NO_BITS)
        digest = hashlib.sha256(hashed.encode(errors="surrogatepass")).digest()
        return f"{path} {finding.kind} {int.from_bytes(digest) % (1 << min(bits, _MOST_BITS)):04x}"


def _relative(path: str, top: Path) -> str:
    """The same for a file however it was named, and from whichever folder of its repository."""
    if path in ("<stdin>", "<text>"):
        return path
    real = Path(path).parent.resolve() / Path(path).name
    try:
        return Path(os.path.relpath(real, top)).as_posix()
    except ValueError:  # On another drive.
        return real.as_posix()
