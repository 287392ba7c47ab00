"""The entry points of `pii-worker` and `pii-redact`."""

from pii_manifests.launch import launch


def worker() -> int:
    return launch("pii_worker.commands.worker")


def redact() -> int:
    return launch("pii_worker.commands.redact")
