"""The entry points of `pii-eval` and `pii-train`."""

from pii_manifests.launch import launch


def evaluate() -> int:
    """Run `pii-eval` and return its exit status."""
    return launch("pii_trainer.evaluation.cli")


def train() -> int:
    """Run `pii-train` and return its exit status."""
    return launch("pii_trainer.training.cli")
