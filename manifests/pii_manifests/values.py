"""The value rules that descriptors and manifests share."""

from typing import Annotated, Protocol

import msgspec
from msgspec import Meta

from pii_manifests import families
from pii_manifests.families import AdapterName as AdapterName
from pii_manifests.families import TagScheme as TagScheme

MANIFEST_NAME = "astrlink-model.json"
MAX_WINDOW = 131_072


def _whole(pattern: str) -> Meta:
    # Python's `$` also matches before a last line break, and JSON Schema has no `\Z`.
    return Meta(pattern=rf"^(?:{pattern})$(?!\n)")


_REPO_PART = r"[A-Za-z0-9][A-Za-z0-9._-]{0,95}"
RepoId = Annotated[str, _whole(rf"(?!.*\.\.){_REPO_PART}/{_REPO_PART}")]
Revision = Annotated[str, _whole("[0-9a-f]{40}")]
Sha256 = Annotated[str, _whole("[0-9a-f]{64}")]
InstallationId = Annotated[str, _whole("model_[0-9a-f]{32}")]
VariantId = Annotated[str, _whole("[a-z][a-z0-9_]{1,63}")]
TensorName = Annotated[str, _whole("[A-Za-z][A-Za-z0-9_.-]{0,127}")]
SourceLabel = Annotated[str, _whole("[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")]
ShortText = Annotated[str, _whole(r"(?!\s)[^\x00-\x1f\x7f-\x9f]{1,64}(?<!\s)")]
LongText = Annotated[str, _whole(r"(?!\s)[^\x00-\x1f\x7f-\x9f]{1,128}(?<!\s)")]
Score = Annotated[float, Meta(ge=0, le=1)]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every stored struct. A failed `__post_init__` raises `RuleError`."""


class RuleError(ValueError):
    """A stored value breaks a rule. The message is ours, so it is safe to show."""

    def __init__(self, expected: str) -> None:
        super().__init__(f"Expected {expected}")


class InputNames(Record, frozen=True):
    """What a graph calls each of its inputs."""

    input_ids: TensorName = "input_ids"
    attention_mask: TensorName = "attention_mask"
    token_type_ids: TensorName | None = None


class RuntimeFields(Protocol):
    """What a descriptor's variant and a manifest both say about running a model."""

    @property
    def model_path(self) -> str: ...
    @property
    def external_data_paths(self) -> tuple[str, ...] | None: ...
    @property
    def tokenizer_path(self) -> str: ...
    @property
    def config_path(self) -> str: ...
    @property
    def calibration_path(self) -> str | None: ...
    @property
    def secret_rules_path(self) -> str | None: ...
    @property
    def secret_calibration_path(self) -> str | None: ...
    @property
    def tag_scheme(self) -> TagScheme: ...
    @property
    def window(self) -> int: ...
    @property
    def stride(self) -> int: ...
    @property
    def max_request_tokens(self) -> int: ...
    @property
    def input_names(self) -> InputNames: ...
    @property
    def output_name(self) -> str: ...


def is_inner_path(path: str) -> bool:
    """Whether `path` is relative and stays inside its folder on every platform."""
    return (
        0 < len(path.encode(errors="surrogatepass")) <= 512
        and not any(c in "\\:" or c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" for c in path)
        and all(part not in ("", ".", "..") for part in path.split("/"))
    )


def check_path(path: str, field: str) -> None:
    """Raise `RuleError` unless `path`, the value of the key `field`, stays inside the model's folder."""
    if not is_inner_path(path):
        raise RuleError(f"`{field}` to be a relative path that does not lead outside the model's folder")


def role_paths(fields: RuntimeFields) -> list[str]:
    """The files in `fields` that running the model needs."""
    return [path for _, path in _roles(fields)]


def _roles(fields: RuntimeFields) -> list[tuple[str, str]]:
    roles = [
        ("model_path", fields.model_path),
        *(("external_data_paths", path) for path in fields.external_data_paths or ()),
        ("tokenizer_path", fields.tokenizer_path),
        ("config_path", fields.config_path),
        ("calibration_path", fields.calibration_path),
        ("secret_rules_path", fields.secret_rules_path),
        ("secret_calibration_path", fields.secret_calibration_path),
    ]
    return [(name, path) for name, path in roles if path is not None]


def check_runtime_fields(fields: RuntimeFields, adapter: AdapterName) -> None:
    """Raise `RuleError` unless `fields` agree with each other and suit the family `adapter`."""
    for name, path in _roles(fields):
        check_path(path, name)
    paths = [MANIFEST_NAME, *role_paths(fields)]
    if len(set(paths)) < len(paths):
        raise RuleError(f"the model's paths to differ from each other and from {MANIFEST_NAME}")
    if not 0 <= fields.stride < fields.window <= fields.max_request_tokens <= MAX_WINDOW:
        raise RuleError(f"0 <= `stride` < `window` <= `max_request_tokens` <= {MAX_WINDOW}")
    tensors = [*msgspec.structs.astuple(fields.input_names), fields.output_name]
    if len(set(tensors)) < len(tensors):
        raise RuleError("`input_names` and `output_name` to differ from each other")
    _check_family(fields, families.named(adapter))


def _check_family(fields: RuntimeFields, family: families.Family) -> None:
    if family.module is None:
        return  # Refused by name when it is loaded, which says more than a rule would.
    name = family.adapter
    if family.tag_scheme not in (None, fields.tag_scheme):
        raise RuleError(f"`tag_scheme` to be {family.tag_scheme} for {name}")
    if (fields.calibration_path is not None) != family.has_calibration:
        raise RuleError(f"`calibration_path` to be {'set' if family.has_calibration else 'null'} for {name}")
    if fields.secret_rules_path is not None or fields.secret_calibration_path is not None:
        raise RuleError(f"`secret_rules_path` and `secret_calibration_path` to be null for {name}")
    if fields.window > (family.max_window or MAX_WINDOW):
        raise RuleError(f"a `window` of at most {family.max_window} for {name}")
    if fields.input_names.token_type_ids and not family.takes_token_types:
        raise RuleError(f"no `token_type_ids` for {name}")
