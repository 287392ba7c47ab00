"""The entry points of `pii-worker`, `pii-redact` and `pii-gateway`."""

from pii_manifests.launch import launch


def worker() -> int:
    return launch("pii_worker.commands.worker")


def redact() -> int:
    return launch("pii_worker.commands.redact")


def gateway() -> int:
    return launch("pii_worker.commands.gateway")
