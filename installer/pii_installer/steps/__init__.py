"""The steps of an install. `pii_installer.install` calls them in order."""
