"""Build and install what the benchmark needs, once, in a work folder."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from tokenizers import Tokenizer

from benchmarks.speed import texts
from pii_manifests import documents


@dataclass(frozen=True)
class Workbench:
    folder: Path
    threads: int
    presidio_python: Path | None
    small: bool
    """Two layers and a tenth of the text: a rehearsal, whose figures mean nothing."""

    def worker(self, *options: str) -> list[str]:
        return [sys.executable, "-m", "pii_worker", "--threads", str(self.threads), *options]

    def tuned(self, name: str) -> list[str]:
        """The worker on a stand-in as `pii-install` leaves it, with every default."""
        return self.worker("--manifest", str(self.installed(name, tune=True)))

    def baseline(self, name: str) -> list[str]:
        """The same code reading as AstrLink does: as shipped, a window at a time, no cache, no rules."""
        installed = documents.load_runtime(self.installed(name, tune=False))
        manifest, policy = self.folder / f"{name}-baseline.json", self.folder / "no-rules.toml"
        manifest.write_bytes(documents.encode(replace(installed, tuning=None, batching=False)))
        policy.write_text("rules = false\n")
        return self.worker("--manifest", str(manifest), "--policy", str(policy), "--cache-mb", "0")

    def presidio(self) -> list[str] | None:
        script = Path(__file__).with_name("presidio_peer.py")
        return None if self.presidio_python is None else [str(self.presidio_python), "-P", str(script)]

    def installed(self, name: str, *, tune: bool) -> Path:
        source, dest = self.folder / name, self.folder / f"{name}-{'tuned' if tune else 'shipped'}"
        if not (source / "tokenizer.json").exists():
            from benchmarks.speed import standins

            print(f"Building the {name} stand-in", file=sys.stderr)
            write: Callable[..., None] = {"tracer": standins.write_tracer, "guard": standins.write_guard}[
                name
            ]
            write(source, self.tokenizer, *[2] * self.small)
        return install(source, dest, tune=tune)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        path = self.folder / "tokenizer.json"
        if not path.exists():
            from benchmarks.speed import standins

            standins.tokenizer().save(str(path))
        return Tokenizer.from_file(str(path))

    def text(self, language: str, tokens: int, seed: int = 0) -> str:
        tokens //= 10 if self.small else 1
        path = self.folder / f"{language}-{tokens}-{seed}.txt"
        if not path.exists():
            path.write_bytes(texts.conversation(language, tokens, self.tokenizer, seed).encode())
        return path.read_bytes().decode()


def install(source: Path, dest: Path, *, tune: bool) -> Path:
    """The runtime manifest. An install that is there already is only checked."""
    script = shutil.which("pii-install", path=Path(sys.executable).parent) or "pii-install"
    command = [script, str(source), "--dest", str(dest), "--tune" if tune else "--no-tune"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return dest / documents.RUNTIME_MANIFEST_NAME
