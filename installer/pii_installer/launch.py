"""The entry point of `pii-install`."""

from pii_manifests.launch import launch


def install() -> int:
    """Run the command, and return its exit code."""
    return launch("pii_installer.cli")
