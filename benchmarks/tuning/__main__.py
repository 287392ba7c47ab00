"""Put the rewrites and the gate to real weights. See docs/tuning.md."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.workbench import install
from pii_installer.tuning import rewrite
from pii_installer.tuning.gate import judge
from pii_installer.tuning.measure import Bench
from pii_installer.tuning.rewrite import Site
from pii_installer.tuning.rounding import Remedy
from pii_manifests import documents
from pii_manifests.manifest import RuntimeManifest

MODELS = ("bert", "bert-unfused", "smollm")


def installed(name: str, work: Path) -> RuntimeManifest:
    if not (work / name / "tokenizer.json").exists():
        from benchmarks.tuning import models

        write: Callable[[Path], None] = getattr(models, f"write_{name.replace('-', '_')}")
        write(work / name)
    return documents.load_runtime(install(work / name, work / f"{name}-tuned", tune=True))


def damaged(sites: tuple[Site, ...]) -> Iterator[tuple[str, list[Site]]]:
    """Rewrites that a gate must refuse."""
    yield "INT8 with no remedy for outliers", [replace(site, remedy=Remedy()) for site in sites]
    if any(projection.residual for site in sites for projection in site.projections):
        yield (
            "INT8 with the residuals dropped",
            [
                replace(site, projections=tuple(replace(one, residual=None) for one in site.projections))
                for site in sites
            ],
        )


def verdicts_on_damage(manifest: RuntimeManifest, work: Path) -> Iterator[str]:
    path = Path(manifest.model_dir, manifest.model_path)
    if (model := rewrite.load(path)) is None:
        return
    bench = Bench(manifest)
    original = bench.measure(path)
    found = rewrite.study(model, path.parent, bench.sample())
    for name, sites in damaged(found.sites):
        with TemporaryDirectory(dir=work) as folder:
            rewrite.write(found, sites, Path(folder, "damaged.onnx"))
            verdict = judge(original.readings, bench.measure(Path(folder, "damaged.onnx")).readings)
        yield f"{name}: {'agrees' if verdict.agrees else 'rejected'} ({verdict})"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/tuning"), help="for models (%(default)s)")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, help="default: all")
    options = parser.parse_args()
    for name in options.models:
        manifest = installed(name, options.work.absolute())
        if manifest.tuning is None:
            raise SystemExit(f"tuning {name} failed; run pii-install on {options.work / name} to see why")
        print(name, *manifest.tuning.notes, sep="\n  ", flush=True)
        for line in verdicts_on_damage(manifest, options.work):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
