"""OpenAI's Privacy Filter: BIOES labels, and six biases from its calibration file."""

from pii_manifests import ModelError
from pii_manifests.families import TagScheme
from pii_worker.model.adapters.adapter import Adapter, Config, bias_value, config_labels
from pii_worker.model.tags import BIAS_NAMES, parse_tags

ENTITIES = (
    "account_number",
    "private_address",
    "private_date",
    "private_email",
    "private_person",
    "private_phone",
    "private_url",
    "secret",
)
_PLACES = (("operating_points", "default", "biases"), ("operating_point", "transition_biases"))


def load(config: Config, scheme: TagScheme, calibration: Config) -> Adapter:
    """The adapter for a model with this `config`, tag `scheme` and `calibration`.

    The published model has the labels in `ENTITIES`, and a fine-tuned one may have any.
    """
    return Adapter(tags=parse_tags(config_labels(config), scheme), biases=read_biases(calibration))


def read_biases(calibration: Config) -> dict[str, float]:
    """The six biases in `calibration`, the contents of a `viterbi_calibration.json`, by short name."""
    tables = [table for place in _PLACES if (table := _dig(calibration, place)) is not None]
    if len(tables) != 1 or not isinstance(tables[0], dict) or len(tables[0]) != len(BIAS_NAMES):
        places = " or ".join(".".join(place) for place in _PLACES)
        raise ModelError("invalid_model", f"the model's calibration file must hold six biases, at {places}")
    return {name: bias_value(tables[0], f"transition_bias_{name}", "calibration file") for name in BIAS_NAMES}


def _dig(value: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
