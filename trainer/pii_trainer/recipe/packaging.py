"""The trained student as the folder that ships: graph, tokenizer, thresholds and manifest."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from pii_installer import export
from pii_installer.tuning.measure import Bench
from pii_manifests import documents
from pii_manifests.files import write_atomically
from pii_trainer.recipe import student
from pii_trainer.recipe.thresholds import choose_min_scores
from pii_trainer.training.package import write_package
from pii_trainer.training.report import install_into, installed

_NOTICES = ("LICENSE", "NOTICE")


def with_thresholds(trained: Path, package: Path, real_sets: Path) -> None:
    """Write the checkpoint in `trained` as a `package`, with thresholds chosen on `real_sets`."""
    _write(trained, package, {})
    with installed(package) as manifest:
        min_score = choose_min_scores(manifest, real_sets)
    _write(trained, package, min_score)


def install(package: Path, destination: Path) -> Path:
    """Install `package` in `destination`, and return its runtime manifest.

    It records what tuning's probe finds. The rest of tuning holds for one CPU only, so it is not shipped.
    """
    path = install_into(package, destination)
    located = documents.load_runtime(path)
    batching = Bench(located).can_batch(Path(located.model_dir) / located.model_path)
    write_atomically(
        path, documents.encode(msgspec.structs.replace(located, model_dir=".", batching=batching))
    )
    return path


def _write(trained: Path, package: Path, min_score: Mapping[str, float]) -> None:
    write_package(
        export.load_classifier(trained)[0],
        export.load_tokenizer(trained),
        package,
        name="pii-worker built-in model",
        license="Apache-2.0",
        window=student.WINDOW,
        min_score=min_score,
        notices={name: Path(__file__).with_name(name).read_bytes() for name in _NOTICES},
    )
