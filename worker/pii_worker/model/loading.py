"""From a manifest to a model that is ready to run. Every file is verified before it is parsed."""

from pathlib import Path

from msgspec import UNSET

from pii_manifests import ModelError
from pii_manifests.cpu import cpu_features
from pii_manifests.documents import MAX_CONFIG_BYTES, read_json
from pii_manifests.files import check_external_data, verify_files
from pii_manifests.manifest import RuntimeManifest, Tuning
from pii_worker.cache import Cache
from pii_worker.model.adapters import Adapter, load_adapter
from pii_worker.model.graph import Graph
from pii_worker.model.reader import Model
from pii_worker.model.session import RUNTIME_VERSION, check_runtime, open_session
from pii_worker.model.tokens import Tokenizer

BUILTIN = Path(__file__).absolute().parents[1] / "builtin"

_COMPUTE_UNITS = {"cpu_and_gpu": "CPUAndGPU", "cpu_and_neural_engine": "CPUAndNeuralEngine", "all": "ALL"}


def load_model(manifest: RuntimeManifest, cache: Cache, threads: int | None, provider: str | None) -> Model:
    folder = Path(manifest.model_dir)
    check_runtime(manifest.min_runtime)
    # Some package managers install every file as a link.
    verify_files(folder, manifest.files, allow_links=folder == BUILTIN)
    check_external_data(folder, manifest.model_path, {entry.path for entry in manifest.files})
    adapter = read_adapter(manifest)
    if manifest.label_mapping.keys() != set(adapter.tags.entities):
        raise ModelError(
            "invalid_manifest",
            f"`label_mapping` must have exactly the model's labels: {', '.join(adapter.tags.entities)}; "
            "install the model again",
        )
    tokenizer = Tokenizer(folder / manifest.tokenizer_path)

    options: dict[str, str] = {}
    if manifest.execution is not UNSET and provider in (None, manifest.execution.provider):
        provider = manifest.execution.provider
        if provider == "coreml":
            units = _COMPUTE_UNITS[manifest.execution.compute_units or "all"]
            options = {"ModelFormat": "MLProgram", "MLComputeUnits": units, "RequireStaticInputShapes": "1"}
    # What the install proved, it proved on the CPU.
    on_cpu = provider in (None, "cpu")
    tuning = manifest.tuning
    if (
        on_cpu
        and tuning is not None
        and tuning.model_path
        and _still_holds(tuning, tuning.model_path, folder)
    ):
        path, batching, level = tuning.model_path, tuning.batching, tuning.level
    else:
        path, batching, level = manifest.model_path, manifest.batching and on_cpu, "original"
    graph = Graph(
        open_session(folder / path, threads, provider, options), manifest, adapter, tokenizer, batching
    )
    return Model(manifest, adapter, tokenizer, graph, cache, level)


def read_adapter(manifest: RuntimeManifest) -> Adapter:
    folder = Path(manifest.model_dir)
    config = read_json(folder / manifest.config_path, MAX_CONFIG_BYTES)
    calibration = read_json(folder / manifest.calibration_path) if manifest.calibration_path else None
    return load_adapter(manifest.adapter, manifest.tag_scheme, config, calibration)


def _still_holds(tuning: Tuning, model_path: str, folder: Path) -> bool:
    if tuning.runtime_version != RUNTIME_VERSION or tuning.cpu_features != cpu_features():
        return False
    try:
        verify_files(folder, tuning.files)
        check_external_data(folder, model_path, {entry.path for entry in tuning.files})
    except ModelError:
        return False
    return True
