"""An installed model: AstrLink's installed manifest, and the runtime manifest that extends it."""

import hashlib
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from pii_manifests import families
from pii_manifests.kinds import is_kind_name
from pii_manifests.values import (
    AdapterName,
    InputNames,
    InstallationId,
    Record,
    RepoId,
    Revision,
    RuleError,
    Score,
    Sha256,
    SourceLabel,
    TagScheme,
    TensorName,
    VariantId,
    check_path,
    check_runtime_fields,
    role_paths,
)

Provider = Literal["cpu", "coreml", "directml"]


def identity(repo_id: str, revision: str, variant_id: str) -> str:
    """The readable name of the model with this `repo_id`, `revision` and `variant_id`."""
    return f"{repo_id}@{revision}#{variant_id}"


def installation_id(repo_id: str, revision: str, variant_id: str) -> str:
    """The name of the folder for this `repo_id`, `revision` and `variant_id`, as AstrLink derives it."""
    return "model_" + hashlib.sha256(f"{repo_id}\n{revision}\n{variant_id}".encode()).hexdigest()[:32]


class FileEntry(Record, frozen=True):
    """One of a model's files. Its `path` is relative to the model's folder."""

    path: str
    size: Annotated[int, Meta(gt=0)]
    sha256: Sha256

    def __post_init__(self) -> None:
        check_path(self.path, "path")


class Execution(Record, frozen=True, kw_only=True):
    """A graph with one fixed input length, made for an accelerator."""

    provider: Provider
    model_format: Literal["mlprogram"] | None = None
    compute_units: Literal["cpu_and_gpu", "cpu_and_neural_engine", "all"] | None = None
    static_sequence_length: int
    pad_token_id: Annotated[int, Meta(ge=0, lt=2**24)]


class InstalledManifest(Record, frozen=True, kw_only=True):
    """The form of `astrlink-model.json` beside installed files. Fields are in AstrLink's order."""

    version: Literal[1]
    installation_id: InstallationId
    identity: str
    repo_id: RepoId
    revision: Revision
    variant_id: VariantId
    adapter: AdapterName
    model_path: str
    external_data_paths: tuple[str, ...]
    tokenizer_path: str
    config_path: str
    calibration_path: str | None
    secret_rules_path: str | None = None
    secret_calibration_path: str | None = None
    tag_scheme: TagScheme
    window: int
    stride: int
    max_request_tokens: int
    input_names: InputNames
    output_name: TensorName
    label_mapping: Annotated[dict[SourceLabel, str | None], Meta(max_length=256)]
    files: Annotated[tuple[FileEntry, ...], Meta(min_length=1, max_length=128)]
    execution: Execution | UnsetType = UNSET

    def __post_init__(self) -> None:
        check_runtime_fields(self, self.adapter)
        if self.identity != identity(self.repo_id, self.revision, self.variant_id):
            raise RuleError("`identity` to be <repo_id>@<revision>#<variant_id>")
        listed = {entry.path for entry in self.files}
        if len(listed) < len(self.files) or not listed.issuperset(role_paths(self)):
            raise RuleError("`files` to list each of the model's files once")
        if not all(kind is None or is_kind_name(kind) for kind in self.label_mapping.values()):
            raise RuleError("each value of `label_mapping` to be a kind in snake_case, or null")
        if self.execution is not UNSET:
            if not families.named(self.adapter).takes_guard_settings:
                raise RuleError(f"no `execution` for {self.adapter}")
            if self.execution.static_sequence_length != self.window:
                raise RuleError("the length in `execution` to equal `window`")


class Tuning(Record, frozen=True, kw_only=True):
    """What tuning found on one machine. It holds only for that runtime version and those CPU features."""

    level: str
    """The rewrite that was kept, or `original`."""
    model_path: str | None = None
    """The tuned graph, relative to the model's folder; null if the original was kept."""
    files: tuple[FileEntry, ...] = ()
    """The tuned graph and its external data."""
    runtime_version: str
    cpu_features: tuple[str, ...]
    speedup: float = 1.0
    batching: bool = False
    """Whether the tuned graph gives a window the same result in a batch as alone."""
    notes: tuple[str, ...] = ()
    """What was tried, and why it was kept or not."""

    def __post_init__(self) -> None:
        if self.model_path is not None and self.model_path not in {entry.path for entry in self.files}:
            raise RuleError("`files` to list the tuned graph")


class RuntimeManifest(InstalledManifest, frozen=True, kw_only=True):
    """Everything that a worker needs to run one installation with one label mapping."""

    runtime_format: Literal[1] = 1
    model_dir: str
    """Absolute, or relative to the folder that holds the manifest."""
    min_score: dict[str, Score] = {}  # noqa: RUF012  (msgspec copies it)
    checksum_sources: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each file, what its hash was compared with; empty if it was only recorded."""
    min_runtime: Annotated[str, Meta(pattern=r"^[0-9]{1,4}(\.[0-9]{1,4}){0,2}$")] | None = None
    """The oldest ONNX Runtime that the model is safe on."""
    batching: bool = False
    """Whether the original graph gives a window the same result in a batch as alone."""
    tuning: Tuning | None = None
