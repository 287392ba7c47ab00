"""From a manifest to a model that is ready to run. Every file is verified before it is parsed."""

import functools
from pathlib import Path

from msgspec import UNSET

from pii_manifests import EXTRA_KINDS, KINDS, ModelError
from pii_manifests.cpu import allowed_cores, cpu_features
from pii_manifests.documents import MAX_CONFIG_BYTES, load_runtime, read_json
from pii_manifests.files import check_external_data, verify_files
from pii_manifests.manifest import RuntimeManifest, Tuning
from pii_worker.cache import Cache
from pii_worker.model.adapters import Adapter, load_adapter
from pii_worker.model.graph import Graph
from pii_worker.model.reader import Model, Screening
from pii_worker.model.screen import SCREEN_FILE, Screen
from pii_worker.model.session import RUNTIME_VERSION, check_runtime, open_session
from pii_worker.model.tokens import Tokenizer

BUILTIN = Path(__file__).absolute().parents[1] / "builtin"

# Each worker holds a batch's working memory. Further threads help the workers.
_MOST_WORKERS = 8
_COMPUTE_UNITS = {"cpu_and_gpu": "CPUAndGPU", "cpu_and_neural_engine": "CPUAndNeuralEngine", "all": "ALL"}


def load_model(manifest: RuntimeManifest, cache: Cache, threads: int | None, provider: str | None) -> Model:
    """The model of `manifest`, on `provider` (None for the manifest's) with `threads`, using `cache`."""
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
    threads = threads or allowed_cores()
    added = _added_labels(manifest)
    # A kind that a user taught a model, or mapped at install, is on whatever it is called.
    extra_kinds = frozenset(() if added is None else set(EXTRA_KINDS) & manifest.label_mapping.keys() - added)
    screening = _screening(manifest, added or set(), extra_kinds)
    # The built-in model's windows are too little work to share out, so each thread runs its own.
    workers = min(threads, _MOST_WORKERS) if on_cpu and screening and screening.is_own else 1
    session = open_session(folder / path, threads // workers, provider, options)
    # Opening a graph holds it twice for a moment, so the tokenizer's memory is taken afterwards.
    tokenizer = Tokenizer(folder / manifest.tokenizer_path)
    graph = Graph(session, manifest, adapter, tokenizer, batching)
    return Model(manifest, adapter, tokenizer, graph, cache, level, screening, workers, extra_kinds)


def _added_labels(manifest: RuntimeManifest) -> set[str] | None:
    """The labels that pii-train lists as the user's own. None for a model that has no such list."""
    trained = read_json(Path(manifest.model_dir) / manifest.config_path, MAX_CONFIG_BYTES).get("pii_worker")
    added = trained.get("kinds") if isinstance(trained, dict) else None
    return set(map(str, added)) if isinstance(added, list) else None


def _screening(manifest: RuntimeManifest, added: set[str], extra_kinds: frozenset[str]) -> Screening | None:
    """None for a model with labels of its own, which the screen never learned and so would hide."""
    folder = Path(manifest.model_dir)
    if any(entry.path == SCREEN_FILE for entry in manifest.files):
        check_external_data(folder, SCREEN_FILE, set())
        screen = Screen(open_session(folder / SCREEN_FILE, 1), None)
        return Screening(lambda: screen, is_own=True)
    # An install may have mapped an added label to a standard kind.
    for label, kind in manifest.label_mapping.items():
        if kind is not None and (kind not in (*KINDS, *extra_kinds) or label in added):
            return None
    return Screening(functools.cache(_builtin_screen), is_own=False)


def _builtin_screen() -> Screen:
    manifest = load_runtime(BUILTIN)
    needed = [entry for entry in manifest.files if entry.path in (SCREEN_FILE, manifest.tokenizer_path)]
    if len(needed) < 2:
        raise ModelError("invalid_model", "the built-in model has no screen; install pii-worker again")
    verify_files(BUILTIN, needed, allow_links=True)
    return Screen(open_session(BUILTIN / SCREEN_FILE, 1), Tokenizer(BUILTIN / manifest.tokenizer_path))


def read_adapter(manifest: RuntimeManifest) -> Adapter:
    """The labels and decoding rules that the config of `manifest`'s model gives."""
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
