"""Rewrite a model's graph for this CPU, and keep the result only if it is faster and as accurate."""

from collections.abc import Callable
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from pii_installer.tuning import rewrite
from pii_installer.tuning.levels import try_levels
from pii_installer.tuning.measure import Bench
from pii_manifests.cpu import cpu_features
from pii_manifests.files import file_entry
from pii_manifests.manifest import RuntimeManifest, Tuning
from pii_worker.model.session import RUNTIME_VERSION

__all__ = ["tune"]

_SMALLEST_BYTES = 2_000_000


def tune(manifest: RuntimeManifest, out_dir: Path, report: Callable[[str], None]) -> RuntimeManifest:
    """`manifest` with `tuning` and `batching` set.

    A tuned graph goes to `out_dir`, which is in the model's folder. `report` gets lines of progress.
    """
    folder = Path(manifest.model_dir)
    path = folder / manifest.model_path
    notes: list[str] = []

    def note(line: str) -> None:
        notes.append(line)
        report(f"Tuning: {line}")

    def original_kept(reason: str, batching: bool) -> RuntimeManifest:
        note(f"the original graph is kept, since {reason}")
        return replace(manifest, tuning=_record("original", notes), batching=batching)

    if manifest.execution is not UNSET:
        return original_kept("it has a fixed input length", False)
    bench = Bench(manifest)
    graph_files = (manifest.model_path, *manifest.external_data_paths)
    if sum(entry.size for entry in manifest.files if entry.path in graph_files) < _SMALLEST_BYTES:
        return original_kept("it is too small to gain", bench.can_batch(path))
    model = rewrite.load(path)
    if model is None:
        return original_kept("it has nothing left to fuse or to quantise", bench.can_batch(path))

    report("Tuning: comparing rewrites with the original graph; a large model takes a few minutes")
    original = bench.measure(path)
    found = rewrite.study(model, path.parent, bench.sample())
    out_dir.mkdir(parents=True, exist_ok=True)
    best = try_levels(bench, found, original, out_dir, note)
    if best is None:
        return original_kept("no rewrite is both as accurate and faster", original.batching)

    note(f"{best.level} is kept")
    if not (data := rewrite.data_path(best.path)).stat().st_size:
        data.unlink()
    names = [file.relative_to(folder).as_posix() for file in (best.path, data) if file.exists()]
    tuning = replace(
        _record(best.level, notes),
        model_path=names[0],
        files=tuple(file_entry(folder, name) for name in names),
        speedup=round(best.speedup, 2),
        batching=best.batching,
    )
    return replace(manifest, tuning=tuning, batching=original.batching)


def _record(level: str, notes: list[str]) -> Tuning:
    return Tuning(
        level=level, runtime_version=RUNTIME_VERSION, cpu_features=cpu_features(), notes=tuple(notes)
    )
