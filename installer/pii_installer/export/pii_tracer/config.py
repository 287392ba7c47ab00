"""PII-Tracer's `config.json`, in the form of either revision."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pii_installer.export.files import CONFIG
from pii_manifests import documents
from pii_manifests.values import RuleError
from pii_worker.model.adapters.pplx import LABELS

Size = Annotated[int, Meta(gt=0)]
Theta = Annotated[float, Meta(gt=1)]


class _Rotary(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rope_type: Literal["default"] = "default"
    rope_theta: Theta | None = None


class Backbone(msgspec.Struct, frozen=True, kw_only=True):
    """The keys that decide what the Qwen3 encoder computes. The graph has only the settings listed here."""

    model_type: Literal["qwen3", "bidirectional_pplx_qwen3"] = "qwen3"
    vocab_size: Size
    hidden_size: Size
    intermediate_size: Size
    num_hidden_layers: Size
    num_attention_heads: Size
    num_key_value_heads: Size
    head_dim: Annotated[int, Meta(gt=0, multiple_of=2)] = 128
    rms_norm_eps: Annotated[float, Meta(gt=0)] = 1e-6
    rope_parameters: _Rotary | None = None
    rope_theta: Theta | None = None
    """Where Transformers 4 keeps it."""
    rope_scaling: _Rotary | None = None
    hidden_act: Literal["silu"] = "silu"
    attention_bias: bool = False
    use_sliding_window: bool = False
    layer_types: list[Literal["full_attention"]] | None = None

    def __post_init__(self) -> None:
        if self.num_attention_heads % self.num_key_value_heads:
            raise RuleError("`num_attention_heads` to be a multiple of `num_key_value_heads`")
        if self.attention_bias or self.use_sliding_window:
            raise RuleError("`attention_bias` and `use_sliding_window` to be false")
        if not self.theta:
            raise RuleError("`rope_theta` in `rope_parameters`")

    @property
    def theta(self) -> float:
        """The base of the rotary frequencies."""
        return (self.rope_parameters or _Rotary()).rope_theta or self.rope_theta or 0


class Architecture(msgspec.Struct, frozen=True, kw_only=True):
    """The `backbone`, and `max_seq_len`, the most tokens that it reads at once."""

    backbone: Backbone
    max_seq_len: Size


def architecture(config: dict[str, Any]) -> Architecture:
    """The checked sizes in `config`."""
    return documents.convert(config, Architecture, CONFIG)


def is_repack(config: Mapping[str, Any]) -> bool:
    """Whether `config` presents PII-Tracer as a plain Qwen3 classifier, as the repack for vLLM does.

    Transformers may load that with causal attention, and give wrong labels with no error.
    """
    names = config.get("id2label")
    labels = list(names.values()) if isinstance(names, dict) else []
    return "qwen3" in str(config.get("model_type")) and (
        # One more would be the sensitivity head.
        (len(labels) or config.get("num_labels")) in (len(LABELS), len(LABELS) + 1)
        or "B-other_pii" in labels
        or bool(config.get("use_bidirectional_attention"))
    )
