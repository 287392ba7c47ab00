"""The installer's own failures. Those that concern a model's files are `ModelError`."""

from pii_manifests import PiiError


class InstallError(PiiError):
    """The request cannot be carried out as it stands."""


class DownloadError(InstallError):
    """The Hub did not deliver. Trying again may work."""
