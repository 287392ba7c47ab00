"""Any Hugging Face token classifier with BIO or BIOES labels, AstrLink Guard among them."""

from pii_manifests import KINDS, ModelError
from pii_manifests.values import TagScheme
from pii_worker.model.adapters.adapter import Adapter, Config, config_labels
from pii_worker.model.tags import parse_tags

DECODER_CONTRACT = "astrlink_guard_decoder_contract"
SPAN_CONTRACT = "astrlink_guard_span_contract"
_CONTRACTS = {DECODER_CONTRACT: "bio-offset-consistency-v1", SPAN_CONTRACT: "existing-ip-and-dynamic-url-v1"}
ASTRLINK_CODES = {DECODER_CONTRACT: "invalid_decoder_contract", SPAN_CONTRACT: "invalid_span_contract"}
"""For each contract, the word that AstrLink prints when a model breaks it."""


def load(config: Config, scheme: TagScheme, calibration: Config) -> Adapter:
    """The adapter for a model with this `config` and tag `scheme`. It has no `calibration`."""
    tags = parse_tags(config_labels(config), scheme)
    for key, known in _CONTRACTS.items():
        if config.get(key) not in (None, known):
            message = f"`{key}` in the model's config must be {known} or null"
            raise ModelError("unsupported_model", message, ASTRLINK_CODES[key])
    if config.get(DECODER_CONTRACT) and (scheme != "bio" or set(tags.entities) != set(KINDS)):
        message = f"`{DECODER_CONTRACT}` needs the BIO labels of the ten kinds"
        raise ModelError("invalid_model", message, ASTRLINK_CODES[DECODER_CONTRACT])
    return Adapter(
        tags=tags,
        joins_split_characters=bool(config.get(DECODER_CONTRACT)),
        adjusts_ips_and_urls=bool(config.get(SPAN_CONTRACT)),
        reads_field_prefix=config.get("astrlink_guard_input_contract") == "tool-field-path-v1",
    )
