"""Find, redact and restore personal data and credentials in text."""
