"""The documented address of `pii_worker.spark.redact_column`."""

from pii_worker.spark import redact_column

__all__ = ["redact_column"]
