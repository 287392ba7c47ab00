"""The development set, on which the built-in model's thresholds are set. Never train on it.

The texts are invented and model-labelled, and share no wording with the generator.
"""

from importlib.resources import files

from pii_trainer.datasets import Example
from pii_trainer.recipe.development.markup import parse

__all__ = ["examples"]


def examples() -> list[Example]:
    """Every text. An id is its file's name and line, such as `clean_zh:12`."""
    sources = sorted((files(__name__) / "texts").iterdir(), key=lambda source: source.name)
    return [
        example
        for source in sources
        if source.name.endswith(".txt")
        for example in parse(source.read_text(encoding="utf-8"), source.name.removesuffix(".txt"))
    ]
