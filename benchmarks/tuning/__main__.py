"""Put the rewrites and the gate to real weights. See docs/tuning.md."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from benchmarks.tuning import models
from pii_installer.install import Request, install
from pii_installer.onnx.quantiser import Conditioning
from pii_installer.tuning import rewrite
from pii_installer.tuning.gate import judge
from pii_installer.tuning.measure import Bench
from pii_installer.tuning.rewrite import Site
from pii_manifests.files import file_entry
from pii_manifests.manifest import RuntimeManifest
from pii_trainer.evaluation import score
from pii_trainer.synthetic import generate
from pii_worker import Detector, Policy

WRITERS: dict[str, Callable[[Path], None]] = {"smollm": models.write_smollm, "bert": models.write_bert}
_EXAMPLES = 300


def installed(name: str, work: Path) -> RuntimeManifest:
    """The model called `name`, built in `work` if it is not there, and installed without tuning."""
    if not (work / name / "tokenizer.json").exists():
        WRITERS[name](work / name)
    request = Request(source=str(work / name), dest=work / f"{name}-installed", tune=False)
    return install(request, lambda _line: None).manifest


def variants(sites: tuple[Site, ...]) -> Iterator[tuple[str, Sequence[Site]]]:
    """The two levels, then damaged forms of the first."""
    yield "`int8`", sites
    yield "`fused`", ()
    yield (
        "`int8` with no conditioning of outliers",
        [replace(site, conditioning=Conditioning()) for site in sites],
    )
    if any(projection.residual for site in sites for projection in site.projections):
        yield "`int8` with the residuals dropped", [_without_residuals(site) for site in sites]


def _without_residuals(site: Site) -> Site:
    return replace(site, projections=tuple(replace(one, residual=None) for one in site.projections))


def rows(manifest: RuntimeManifest, *, scored: bool) -> Iterator[str]:
    """A table row for the model of `manifest` and for each variant. `scored` adds F1 on other texts."""
    folder = Path(manifest.model_dir)
    path = folder / manifest.model_path
    model = rewrite.load(path)
    assert model is not None
    bench = Bench(manifest)
    original = bench.measure(path)
    found = rewrite.study(model, path.parent, bench.sample())
    same = judge(original.readings, original.readings)
    other = accuracy(manifest, path) if scored else ""
    yield f"| as shipped | {same.found[0]:.1f} | {same.f1[0]:.3f} | | | | {other} |"
    for name, sites in variants(found.sites):
        with TemporaryDirectory(dir=folder) as scratch:
            graph = Path(scratch, "variant.onnx")
            rewrite.write(found, sites, graph)
            tuned = bench.measure(graph)
            other = accuracy(manifest, graph) if scored else ""
        verdict = judge(original.readings, tuned.readings)
        yield (
            f"| {name} | {verdict.found[1]:.1f} | {verdict.f1[1]:.3f} | {verdict.drift:.1%} "
            f"| {original.seconds / tuned.seconds:.2f} "
            f"| {'passes' if verdict.passes else 'rejected'} | {other} |"
        )


def accuracy(manifest: RuntimeManifest, graph: Path) -> str:
    """Byte F1 of `manifest`'s model with `graph`, on texts that neither its head nor the gate has seen."""
    folder = Path(manifest.model_dir)
    path, data = (file.relative_to(folder).as_posix() for file in (graph, rewrite.data_path(graph)))
    files = {entry.path: entry for entry in manifest.files}
    files |= {name: file_entry(folder, name) for name in (path, data)}
    swapped = structs.replace(
        manifest, model_path=path, external_data_paths=(data,), files=tuple(files.values())
    )
    examples = [example for example in generate(_EXAMPLES, seed=1) if len(example.text) < 200]
    found = Detector(swapped, policy=Policy(rules=False)).detect_many([example.text for example in examples])
    return f"{score(examples, found).micro('byte').f1:.3f}"


def main() -> None:
    """Print a table for each model."""
    parser = argparse.ArgumentParser("python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/tuning"), help="for models (%(default)s)")
    parser.add_argument("--models", nargs="+", choices=WRITERS, default=list(WRITERS), help="default: all")
    parser.add_argument("--other-texts", action="store_true", help="also score SmolLM2 on generated texts")
    options = parser.parse_args()
    for name in options.models:
        print(f"\n| {name} | Values found | F1 | Logits moved | Speed | Verdict | F1 on other texts |")
        print("|---" * 7 + "|")
        # BERT's labels are not the generator's.
        for row in rows(
            installed(name, options.work.absolute()), scored=options.other_texts and name == "smollm"
        ):
            print(row, flush=True)


if __name__ == "__main__":
    main()
