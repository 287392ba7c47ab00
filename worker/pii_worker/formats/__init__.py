"""Formats cut a document into segments, and say how a masked value is written back."""
