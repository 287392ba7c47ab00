"""Privacy Filter's `config.json`, as Transformers writes it or as OpenAI's `opf` does."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pii_installer.export.files import CONFIG
from pii_manifests import ModelError, documents
from pii_manifests.families import PRIVACY_FILTER
from pii_manifests.values import RuleError
from pii_worker.model.adapters.openai import ENTITIES
from pii_worker.model.tags import bioes_labels

Size = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]

_TRANSFORMERS_TYPE, _OPF_TYPE = PRIVACY_FILTER.model_types
# The label sets that an `opf` config may name instead of listing.
VERSIONS = {
    "v2": " ".join(ENTITIES),
    "v4": "private_person other_person personal_url other_url personal_location other_location "
    "personal_email other_email personal_phone other_phone personal_date other_date personal_id secret",
    "v7": "personal_name personal_handle other_person personal_email other_email personal_phone other_phone "
    "personal_location other_location personal_url other_url personal_org personal_gov_id personal_fin_id "
    "personal_health_id personal_device_id personal_vehicle_id personal_property_id personal_edu_id "
    "personal_emp_id personal_membership_id personal_registry_id personal_date secret secret_url",
}


class Rotary(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """YaRN's settings for the rotary position embedding. The defaults are Transformers'."""

    rope_type: Literal["yarn"]
    rope_theta: Annotated[float, Meta(gt=1)] = 150_000.0
    factor: Annotated[float, Meta(ge=1)]
    original_max_position_embeddings: Size
    beta_fast: Positive = 32.0
    beta_slow: Positive = 1.0
    truncate: bool = True
    attention_factor: Positive | None = None


class _Sizes(msgspec.Struct, frozen=True, kw_only=True):
    """The keys that both forms of the config share."""

    vocab_size: Size
    hidden_size: Size
    intermediate_size: Size
    num_hidden_layers: Size
    num_attention_heads: Size
    num_key_value_heads: Size
    head_dim: Annotated[int, Meta(gt=0, multiple_of=2)]
    rms_norm_eps: Positive = 1e-5
    swiglu_limit: Positive = 7.0


class Architecture(_Sizes, frozen=True, kw_only=True):
    """The keys of a Transformers config that decide what the model computes."""

    id2label: dict[str, str]
    num_local_experts: Size
    num_experts_per_tok: Size
    sliding_window: Annotated[int, Meta(gt=0, le=4096)]
    """How many tokens attention reaches on each side."""
    rope_parameters: Rotary
    swiglu_alpha: Positive = 1.702
    attention_bias: bool = True

    def __post_init__(self) -> None:
        if self.num_attention_heads % self.num_key_value_heads:
            raise RuleError("`num_attention_heads` to be a multiple of `num_key_value_heads`")
        if self.num_experts_per_tok > self.num_local_experts:
            raise RuleError("no more experts for a token than the model has")


class _OpfConfig(_Sizes, frozen=True, kw_only=True):
    num_experts: Size
    experts_per_token: Size
    bidirectional_left_context: Size
    bidirectional_right_context: Size
    rope_theta: Positive
    rope_scaling_factor: Positive
    initial_context_length: Size
    rope_ntk_alpha: Positive
    rope_ntk_beta: Positive
    max_position_embeddings: Size = 131_072
    num_labels: Size | None = None
    category_version: str | None = None
    span_class_names: list[str] | None = None
    ner_class_names: list[str] | None = None

    def __post_init__(self) -> None:
        if self.bidirectional_left_context != self.bidirectional_right_context:
            raise RuleError("`bidirectional_left_context` to equal `bidirectional_right_context`")


def is_opf_form(config: Mapping[str, Any]) -> bool:
    """Whether `config` is in the form that `opf` writes."""
    return config.get("model_type") == _OPF_TYPE


def architecture(config: dict[str, Any]) -> Architecture:
    """The checked sizes in `config`, which is in Transformers' form."""
    return documents.convert(config, Architecture, CONFIG)


def standard_config(config: dict[str, Any]) -> dict[str, Any]:
    """`config` in Transformers' form, whichever form it is in. Raises `ModelError` if it is not valid."""
    standard = _from_opf(config) if is_opf_form(config) else config
    architecture(standard)
    return standard


def _from_opf(config: dict[str, Any]) -> dict[str, Any]:
    own = documents.convert(config, _OpfConfig, CONFIG)
    labels = _labels(own)
    rotary = Rotary(
        rope_type="yarn",
        rope_theta=own.rope_theta,
        factor=own.rope_scaling_factor,
        original_max_position_embeddings=own.initial_context_length,
        beta_fast=own.rope_ntk_beta,
        beta_slow=own.rope_ntk_alpha,
        truncate=False,
    )
    return {
        "model_type": _TRANSFORMERS_TYPE,
        "architectures": ["OpenAIPrivacyFilterForTokenClassification"],
        **{name: getattr(own, name) for name in _Sizes.__struct_fields__},
        "id2label": {str(index): label for index, label in enumerate(labels)},
        "label2id": {label: index for index, label in enumerate(labels)},
        "num_local_experts": own.num_experts,
        "num_experts_per_tok": own.experts_per_token,
        "sliding_window": own.bidirectional_left_context,
        "max_position_embeddings": own.max_position_embeddings,
        "rope_parameters": msgspec.to_builtins(rotary),
        # Transformers' default is an id that a smaller vocabulary lacks.
        "pad_token_id": None,
        "eos_token_id": None,
        **{key: config[key] for key in ("pii_worker", "category_version", "encoding") if key in config},
    }


def _labels(config: _OpfConfig) -> list[str]:
    known = {version: bioes_labels(names.split()) for version, names in VERSIONS.items()}
    if config.ner_class_names:
        labels = config.ner_class_names
    elif config.span_class_names:
        labels = bioes_labels([name for name in config.span_class_names if name != "O"])
    elif config.category_version:
        labels = known.get(config.category_version.lower(), [])
    else:
        labels = next((tags for tags in known.values() if len(tags) == config.num_labels), known["v2"])
    if not labels or config.num_labels not in (None, len(labels)):
        raise ModelError(
            "invalid_model",
            f"{CONFIG} does not name each of the model's labels; list its classes in `span_class_names`",
        )
    return labels
