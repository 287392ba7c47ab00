"""Redacting inside other tools. Spark is the one that is supported."""
