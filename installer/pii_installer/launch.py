"""The entry point of `pii-install`."""

from pii_manifests.launch import launch


def install() -> int:
    return launch("pii_installer.cli")
