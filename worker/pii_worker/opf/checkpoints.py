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
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pii_manifests import ModelError, __version__, catalog
from pii_manifests.documents import RUNTIME_MANIFEST_NAME, load_runtime
from pii_manifests.manifest import RuntimeManifest, installation_id
from pii_manifests.store import installation_folder, store_root
from pii_worker.cache import Cache
from pii_worker.limits import DEFAULT_CACHE_MB, MIB
from pii_worker.model.loading import load_model
from pii_worker.model.reader import Model
from pii_worker.model.session import PROVIDERS, check_provider

PUBLISHED = "privacy-filter"
_OPF_DEFAULT = "~/.opf/privacy_filter"
_REMEDY = f"name a folder of weights, a run.json, or {PUBLISHED} for the published model"

Checkpoint = str | os.PathLike[str]


def load(checkpoint: Checkpoint | None, device: str) -> Model:
    """The model of `checkpoint`, or else of `default()`, on `device`, as `opened` finds it."""
    provider = provider_for(device)
    checkpoint = default() if checkpoint is None else checkpoint
    if checkpoint is None:
        raise ModelError(
            "model_missing",
            f"Privacy Filter is not installed; run `pii-install {PUBLISHED}`, which downloads 2.8 GB, "
            "or name a checkpoint",
        )
    return opened(
        checkpoint, lambda manifest: load_model(manifest, Cache(DEFAULT_CACHE_MB * MIB), None, provider)
    )


def opened(checkpoint: Checkpoint, open_model: Callable[[RuntimeManifest], Model]) -> Model:
    """What `open_model` makes of `checkpoint`, which is installed first if need be.

    It is a folder of weights, a runtime manifest, or `privacy-filter`, which downloads the published model.
    """
    if checkpoint == "":  # An unset shell variable must not mean the current folder.
        raise ModelError("model_missing", f"the checkpoint's path is empty; {_REMEDY}")
    path = Path(checkpoint).expanduser()
    # A folder of that name may be a checkout of `opf`.
    is_published = checkpoint == PUBLISHED and not (path / "config.json").exists() and not _is_installed(path)
    if not is_published and not path.exists():
        raise ModelError("model_missing", f"there is no checkpoint at {path}; {_REMEDY}")
    if not is_published and (path.is_file() or _is_installed(path)):
        return open_model(load_runtime(path))
    manifest = _remembered(None if is_published else path)
    # An installation that has been removed or damaged since is made again.
    with suppress(ModelError):
        return open_model(load_runtime(manifest))
    _install(PUBLISHED if is_published else str(path.resolve()), manifest)
    return open_model(load_runtime(manifest))


def default() -> Path | None:
    """For a user who names no checkpoint: `default_weights()`, else the published model if installed."""
    entries = (entry for entry in catalog.entries() if entry.name == PUBLISHED)
    ids = (installation_id(entry.repo_id, entry.revision, entry.variant.id) for entry in entries)
    installed = next(filter(_is_installed, (installation_folder(store_root(), one) for one in ids)), None)
    return default_weights(has_published=installed is not None) or installed


def default_weights(*, has_published: bool = False) -> Path | None:
    """`$OPF_CHECKPOINT`, else the folder that `opf` downloads to, if it has weights.

    A caller that `has_published` weights gets None for `opf`'s copy of them, which has no tokenizer.
    """
    if named := os.environ.get("OPF_CHECKPOINT"):
        return Path(named).expanduser()
    folder = Path(_OPF_DEFAULT).expanduser()
    if not any(folder.glob("*.safetensors")):
        return None
    if (folder / "tokenizer.json").exists():
        return folder
    if has_published and not (folder / "USAGE.txt").exists():  # `opf train` writes that file.
        return None
    raise ModelError(
        "model_missing",
        f"{folder} has no tokenizer.json, and that is downloaded only for a model that you name; "
        f"set OPF_CHECKPOINT={folder}, or name it as the checkpoint",
    )


def provider_for(device: str) -> str:
    """The provider for `device`, which is checked before anything is downloaded."""
    provider = str(device).removesuffix(":0")
    if provider not in PROVIDERS:
        hint = "; CUDA_VISIBLE_DEVICES picks among GPUs" if provider.startswith("cuda") else ""
        raise ModelError(
            "provider_unavailable", f"there is no device {device!r}; use one of {', '.join(PROVIDERS)}{hint}"
        )
    check_provider(provider)
    return provider


def _is_installed(folder: Path) -> bool:
    """A run.json beside weights may be one that `pii-install` left there for some other model."""
    return (folder / RUNTIME_MANIFEST_NAME).is_file() and not any(folder.glob("*.safetensors"))


def _remembered(folder: Path | None) -> Path:
    """Where the manifest is kept for the weights in `folder`, or for the published ones."""
    facts: list[object] = [__version__]
    if folder is not None:
        # A Hub snapshot keeps its graphs one level down.
        files = sorted(path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
        facts += [folder.resolve(), *((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files)]
    return store_root() / "opf" / f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}.json"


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
