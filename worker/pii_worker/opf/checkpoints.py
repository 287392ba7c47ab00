"""From the checkpoint that an `opf` user names to a loaded model.

`opf` runs a folder of weights directly. Here the weights must first become a graph, which is the installer's
work, and this package does not import the installer. So `pii-install` runs as a child process and leaves a
runtime manifest in the store. The manifest's name is a hash of the folder's path and of its files' sizes and
dates, so a later run goes straight to it, and a folder that was trained again is installed again.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pii_manifests import ModelError, __version__
from pii_manifests.documents import RUNTIME_MANIFEST_NAME, load_runtime
from pii_manifests.store import store_root
from pii_worker.cache import Cache
from pii_worker.limits import DEFAULT_CACHE_MB, MIB
from pii_worker.model.loading import load_model
from pii_worker.model.reader import Model
from pii_worker.model.session import PROVIDERS, check_provider

_PUBLISHED = "privacy-filter"
_OPF_DEFAULT = "~/.opf/privacy_filter"
_REMEDY = "name a folder of weights or a run.json, or name none for the published model"


def load(checkpoint: str | os.PathLike[str] | None, device: str) -> Model:
    """The model, installed first if need be.

    Args:
        checkpoint: A folder of weights, or a runtime manifest. None means `$OPF_CHECKPOINT`, else the folder
            that `opf` downloads to if it has weights, else the published model.
        device: `cpu`, `cuda`, `coreml` or `directml`.
    """
    provider = _provider(device)
    if checkpoint == "":  # An unset shell variable must not mean the current folder.
        raise ModelError("model_missing", f"the checkpoint's path is empty; {_REMEDY}")
    path = _default() if checkpoint is None else Path(checkpoint).expanduser()

    def opened(manifest: Path) -> Model:
        return load_model(load_runtime(manifest), Cache(DEFAULT_CACHE_MB * MIB), None, provider)

    if path is not None and not path.exists():
        raise ModelError("model_missing", f"there is no checkpoint at {path}; {_REMEDY}")
    if path is not None and (path.is_file() or _is_installed(path)):
        return opened(path)
    manifest = store_root() / "opf" / f"{_fingerprint(path)}.json"
    # An installation that has been removed or damaged since is made again.
    with suppress(ModelError):
        return opened(manifest)
    _install(_PUBLISHED if path is None else str(path.resolve()), manifest)
    return opened(manifest)


def _provider(device: str) -> str:
    """Checked before anything is downloaded."""
    provider = str(device).removesuffix(":0")
    if provider not in PROVIDERS:
        hint = "; CUDA_VISIBLE_DEVICES picks among GPUs" if provider.startswith("cuda") else ""
        raise ModelError(
            "provider_unavailable", f"there is no device {device!r}; use one of {', '.join(PROVIDERS)}{hint}"
        )
    check_provider(provider)
    return provider


def _default() -> Path | None:
    if named := os.environ.get("OPF_CHECKPOINT"):
        return Path(named).expanduser()
    downloaded = Path(_OPF_DEFAULT).expanduser()
    return downloaded if any(downloaded.glob("*.safetensors")) else None


def _is_installed(folder: Path) -> bool:
    """A run.json beside weights may be one that `pii-install` left there for some other model."""
    return (folder / RUNTIME_MANIFEST_NAME).is_file() and not any(folder.glob("*.safetensors"))


def _fingerprint(folder: Path | None) -> str:
    facts: list[object] = [__version__]
    if folder is not None:
        # A Hub snapshot keeps its graphs one level down.
        files = sorted(path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
        facts += [folder.resolve(), *((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _install(source: str, manifest: Path) -> None:
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.unlink(missing_ok=True)
    # A person at a terminal sees the progress. Anyone else gets the installer's last line in the error.
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    modules = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path if entry)
    done = subprocess.run(
        [*_installer(), source, "--output", str(manifest)],
        # Not the user's folder, where `privacy-filter` may be a checkout of `opf`.
        cwd=manifest.parent,
        env={**os.environ, "PYTHONPATH": modules, "PII_WORKER_HOME": str(store_root())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if is_watched else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        cause = (done.stderr or "").strip().rpartition("\n")[2].removeprefix("pii-install: ")
        raise ModelError(
            "invalid_model",
            f"cannot install {source}: {cause or f'pii-install ended with status {done.returncode}'}",
        )


def _installer() -> list[str]:
    if not getattr(sys, "frozen", False):
        return [sys.executable, "-P", "-m", "pii_installer"]
    program = shutil.which("pii-install", path=Path(sys.executable).parent)
    if program is None:
        raise ModelError(
            "model_missing",
            "this app has no pii-install beside it; install the model elsewhere and name its run.json",
        )
    return [program]
