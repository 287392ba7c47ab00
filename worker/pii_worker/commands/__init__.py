"""The commands `pii-worker` and `pii-redact`. This file imports nothing: see `process`."""
