"""What pii-redact can write in place of the redacted text."""
