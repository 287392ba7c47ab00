"""Labelled texts, read from and written to JSON Lines."""

from pii_trainer.datasets.examples import DatasetError, Example, split_messages
from pii_trainer.datasets.files import read_examples, read_rows, write_examples

__all__ = ["DatasetError", "Example", "read_examples", "read_rows", "split_messages", "write_examples"]
