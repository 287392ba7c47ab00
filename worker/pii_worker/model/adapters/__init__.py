"""How each family of models is decoded. `pii_manifests.families` names each family's module.

A module has one function, `load(config, scheme, calibration)`, which returns an `Adapter`.
"""

from importlib import import_module

from pii_manifests import ModelError, families
from pii_manifests.families import AdapterName, TagScheme
from pii_worker.model.adapters import hf
from pii_worker.model.adapters.adapter import Adapter, Config

__all__ = ["Adapter", "load_adapter"]


def load_adapter(name: AdapterName, scheme: TagScheme, config: Config, calibration: Config | None) -> Adapter:
    """How to decode a model of the family `name`, whose tags follow `scheme`.

    `config` and `calibration` are the contents of its files. Raises `ModelError` if they do not fit.
    """
    family = families.named(name)
    family.require_supported()
    for key, code in hf.ASTRLINK_CODES.items():
        if config.get(key) is not None and not family.takes_guard_settings:
            message = f"`{key}` in the model's config does not apply to {name}"
            raise ModelError("invalid_model", message, f"{code}_adapter")
    adapter: Adapter = import_module(f"{__name__}.{family.module}").load(config, scheme, calibration or {})
    return adapter
