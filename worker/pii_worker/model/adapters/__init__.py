"""One small module for each family of models."""

from pii_manifests import ModelError
from pii_manifests.values import AdapterName, TagScheme
from pii_worker.model.adapters import hf, openai, pplx
from pii_worker.model.adapters.adapter import Adapter, Config

__all__ = ["Adapter", "load_adapter"]


def load_adapter(name: AdapterName, scheme: TagScheme, config: Config, calibration: Config | None) -> Adapter:
    """Check a model's config against its family, and say how to decode it."""
    if name == "hf_token_classification":
        return hf.load(config, scheme)
    if name == "astrlink_sensitive_guard":
        raise ModelError("unsupported_model", f"the adapter {name} is not supported; install astrlink-guard")
    for key in (hf.DECODER_CONTRACT, hf.SPAN_CONTRACT):
        if config.get(key) is not None:
            raise ModelError("invalid_model", f"`{key}` in the model's config does not apply to {name}")
    return pplx.load(config) if name == "pplx_bioes_viterbi" else openai.load(config, calibration or {})
