"""PII-Tracer: 37 fixed labels, raw logits, two biases and a sensitivity head."""

import numpy as np

from pii_manifests import ModelError
from pii_manifests.families import TagScheme
from pii_worker.model.adapters.adapter import Adapter, Config, Doubles, bias_value
from pii_worker.model.tags import Floats, Indexes, bioes_labels, parse_tags

ENTITIES = (
    "private_person",
    "private_email",
    "private_phone",
    "private_address",
    "private_url",
    "private_date",
    "account_number",
    "secret",
    "other_pii",
)
LABELS = bioes_labels(ENTITIES)
SENSITIVITY_OUTPUT = "sensitivity_logits"
_REQUIRED = {
    "model_type": "pii_masking",
    "architectures": ["PiiMaskingModel"],
    "num_token_labels": len(LABELS),
    "max_seq_len": 4096,
}


def load(config: Config, scheme: TagScheme, calibration: Config) -> Adapter:
    """The adapter for a model with this `config` and tag `scheme`. It has no `calibration`."""
    for key, value in _REQUIRED.items():
        if config.get(key) != value:
            raise ModelError("invalid_model", f"`{key}` in the model's config must be {value} for PII-Tracer")
    if not _is_bidirectional(config.get("backbone")):
        raise ModelError(
            "invalid_model", "`backbone` in the model's config must be bidirectional, not causal"
        )
    tags = parse_tags(LABELS, scheme)
    into_begin = tags.having("B")[None, :] * bias_value(config, "viterbi_b_bias", "config")
    out_of_end = tags.having("E")[:, None] * bias_value(config, "viterbi_e_bias", "config")
    return Adapter(
        tags=tags,
        fixed_moves=(into_begin + out_of_end).astype(np.float32),
        biases_first_token=False,
        final_tie_takes_lowest=True,
        token_score=_raw_logit,
        span_score=sigmoid,
        sensitivity_output=SENSITIVITY_OUTPUT,
    )


def _is_bidirectional(backbone: object) -> bool:
    if not isinstance(backbone, dict) or backbone.get("is_causal") is True:
        return False
    return backbone.get("use_bidirectional_attention") is True or backbone.get("is_causal") is False


def _raw_logit(logits: Floats, path: Indexes) -> Doubles:
    return logits[np.arange(len(path)), path].astype(np.float64)


def sigmoid(values: Doubles) -> Doubles:
    """The logistic function of `values`, without overflow."""
    result: Doubles = np.exp(-np.logaddexp(0, -values))
    return result
