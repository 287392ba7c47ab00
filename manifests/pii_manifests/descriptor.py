"""The form of `astrlink-model.json` that a model's publisher writes."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from pii_manifests.values import (
    AdapterName,
    InputNames,
    LongText,
    Record,
    RuleError,
    ShortText,
    TagScheme,
    TensorName,
    VariantId,
    check_runtime_fields,
)

Quantization = Literal["q4", "int4", "int8", "fp32", "f16", "q4f16"]


class Variant(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One graph of a model. `stride` is the overlap between windows."""

    id: VariantId
    name: ShortText
    quantization: Quantization
    estimated_ram_bytes: Annotated[int, Meta(ge=0, lt=2**53)] = 0
    recommended: bool = False
    model_path: str
    external_data_paths: tuple[str, ...] | None = ()
    tokenizer_path: str
    config_path: str
    calibration_path: str | None = None
    secret_rules_path: str | None = None
    secret_calibration_path: str | None = None
    tag_scheme: TagScheme
    window: int
    stride: int = 0
    max_request_tokens: int
    input_names: InputNames
    output_name: TensorName

    def __post_init__(self) -> None:
        if not self.model_path.lower().endswith(".onnx"):
            raise RuleError("`model_path` to end in .onnx")
        data_name = re.compile(re.escape(self.model_path) + r"(?i:\.data|_data|_data_[0-9]+)")
        if not all(data_name.fullmatch(path) for path in self.external_data_paths or ()):
            raise RuleError("each of `external_data_paths` to be `model_path` plus .data, _data or _data_N")
        documents = (self.tokenizer_path, self.config_path, self.calibration_path)
        if not all(path is None or path.lower().endswith(".json") for path in documents):
            raise RuleError("`tokenizer_path`, `config_path` and `calibration_path` to end in .json")


class Descriptor(Record, frozen=True, kw_only=True, omit_defaults=True):
    """A published model and its variants. It holds no checksums and no label mapping."""

    version: Literal[1]
    name: LongText
    license: ShortText | None = None
    languages: Annotated[tuple[ShortText, ...], Meta(max_length=32)] = ()
    adapter: AdapterName
    variants: Annotated[tuple[Variant, ...], Meta(min_length=1, max_length=16)]

    def __post_init__(self) -> None:
        for variant in self.variants:
            check_runtime_fields(variant, self.adapter)
        if len({variant.id for variant in self.variants}) < len(self.variants):
            raise RuleError("each of `variants` to have its own `id`")
        if len(set(self.languages)) < len(self.languages):
            raise RuleError("`languages` to be distinct")
        if (
            len({(v.config_path, v.tokenizer_path, v.tag_scheme, v.calibration_path) for v in self.variants})
            > 1
        ):
            raise RuleError("all `variants` to share config, tokenizer, tag scheme and calibration")
