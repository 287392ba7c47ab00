"""Put the rewrites and the gate to real weights. See docs/tuning.md."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from benchmarks.speed.workbench import install
from pii_installer.onnx.quantiser import Remedy
from pii_installer.tuning import rewrite
from pii_installer.tuning.gate import judge
from pii_installer.tuning.measure import Bench
from pii_installer.tuning.rewrite import Site
from pii_manifests import documents
from pii_manifests.files import file_entry
from pii_manifests.manifest import RuntimeManifest
from pii_trainer.evaluation import score
from pii_trainer.synthetic import generate
from pii_worker import Detector, Policy

MODELS = ("bert", "bert-unfused", "smollm")
_EXAMPLES = 300


def installed(name: str, work: Path) -> RuntimeManifest:
    if not (work / name / "tokenizer.json").exists():
        from benchmarks.tuning import models

        write: Callable[[Path], None] = getattr(models, f"write_{name.replace('-', '_')}")
        write(work / name)
    return documents.load_runtime(install(work / name, work / f"{name}-tuned", tune=True))


def variants(sites: tuple[Site, ...]) -> Iterator[tuple[str, Sequence[Site]]]:
    """The boldest level, then damaged forms of it that a gate must refuse."""
    yield "INT8", sites
    yield "INT8 with no remedy for outliers", [replace(site, remedy=Remedy()) for site in sites]
    if any(projection.residual for site in sites for projection in site.projections):
        yield "INT8 with the residuals dropped", [_without_residuals(site) for site in sites]


def _without_residuals(site: Site) -> Site:
    return replace(site, projections=tuple(replace(one, residual=None) for one in site.projections))


def verdicts(manifest: RuntimeManifest, *, scored: bool) -> Iterator[str]:
    folder = Path(manifest.model_dir)
    path = folder / manifest.model_path
    if (model := rewrite.load(path)) is None:
        return
    bench = Bench(manifest)
    original = bench.measure(path)
    found = rewrite.study(model, path.parent, bench.sample())
    if scored:
        yield f"As shipped: {accuracy(manifest, path)}"
    for name, sites in variants(found.sites):
        with TemporaryDirectory(dir=folder) as scratch:
            graph = Path(scratch, "variant.onnx")
            rewrite.write(found, sites, graph)
            verdict = judge(original.readings, bench.measure(graph).readings)
            line = f"{name}: {'agrees' if verdict.agrees else 'rejected'} ({verdict})"
            yield f"{line}; {accuracy(manifest, graph)}" if scored else line


def accuracy(manifest: RuntimeManifest, graph: Path) -> str:
    """On generated examples that are no part of the head's training or of the gate."""
    folder = Path(manifest.model_dir)
    path, data = (file.relative_to(folder).as_posix() for file in (graph, rewrite.data_path(graph)))
    files = {entry.path: entry for entry in manifest.files}
    files |= {name: file_entry(folder, name) for name in (path, data)}
    swapped = structs.replace(
        manifest, model_path=path, external_data_paths=(data,), files=tuple(files.values()), tuning=None
    )
    examples = [example for example in generate(_EXAMPLES, seed=1) if len(example.text) < 200]
    found = Detector(swapped, policy=Policy(rules=False)).detect_many([example.text for example in examples])
    return f"byte F1 {score(examples, found).micro('byte').f1:.3f} on {len(examples)} texts"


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
        # BERT's labels are not the generator's.
        for line in verdicts(manifest, scored=name == "smollm"):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
