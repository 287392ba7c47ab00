"""The entry points of `pii-eval` and `pii-train`."""

from pii_manifests.launch import launch


def evaluate() -> int:
    return launch("pii_trainer.evaluation.cli")


def train() -> int:
    return launch("pii_trainer.training.cli")
