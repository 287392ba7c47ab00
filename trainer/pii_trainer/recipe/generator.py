"""Another name for `pii_trainer.synthetic`, which programs written for version 0.1 import."""

from pii_trainer.synthetic import default_clean_sources, generate

__all__ = ["default_clean_sources", "generate"]
