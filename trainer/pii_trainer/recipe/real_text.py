"""Drawing passages of real text, varied so that a model learns where a name stands and memorises nobody."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

from msgspec.structs import replace
from opencc import OpenCC
from tokenizers import Tokenizer

from pii_manifests import EXTRA_KINDS
from pii_trainer.datasets import Example
from pii_trainer.recipe import corpora, sets
from pii_trainer.recipe.name_lists import listed_names
from pii_trainer.synthetic import variation
from pii_trainer.training.windows import UNKNOWN
from pii_worker.text.view import without_surrogates

# A set in which fewer passages than this hold a value gives those first.
_LEAST_WITH_VALUES = 0.45
_LISTED_NAMES = 12_000
# Of the passages with names: when they are first drawn, and when a small set is repeated.
_SWAPPED, _SWAPPED_IN_REPEATS = 0.15, 0.8
_RECASED = 0.08
_TRADITIONAL = 0.3
_TO_TRADITIONAL = OpenCC("s2tw")


class RealText:
    """The sets that people labelled, in the folder `data`, and names for each language."""

    def __init__(self, data: Path, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        table = sets.load().train
        self.passages: Mapping[str, list[Example]] = {
            name: corpora.labelled(data / "train" / name, use.places) for name, use in table.items()
        }
        pools: dict[str, list[Example]] = {}
        for name, use in table.items():
            # Misread letters should not spread to other sets.
            pools.setdefault(use.language, []).extend(() if "europeana" in name else self.passages[name])
        self.names = {
            language: variation.Names(
                [*pool, *listed_names(data / "lists", language, _LISTED_NAMES, Random(language))]
            )
            for language, pool in pools.items()
        }

    def draw(self, passages: Sequence[Example], language: str, tokens: int, rng: Random) -> Iterator[Example]:
        """About that many `tokens` of `passages`, which are in `language`."""
        is_repeat = False
        while tokens > 0 and passages:
            for passage in _order(passages, rng):
                varied = self.varied(passage, language, is_repeat, rng)
                yield varied
                tokens -= len(self._tokenizer.encode(without_surrogates(varied.text)))
                if tokens <= 0:
                    break
            is_repeat = True

    def varied(self, passage: Example, language: str, is_repeat: bool, rng: Random) -> Example:
        """`passage`, at times with other names, in other letter case or in traditional characters."""
        if rng.random() < (_SWAPPED_IN_REPEATS if is_repeat else _SWAPPED):
            passage = self.names[language].swapped(passage, rng)
        if language == "zh" and rng.random() < _TRADITIONAL:
            passage = in_traditional_script(passage)
        return variation.recased(passage, rng) if rng.random() < _RECASED else passage


def in_traditional_script(passage: Example) -> Example:
    """Nearly all of the Chinese text is in simplified characters, but a user's need not be."""
    text = _TO_TRADITIONAL.convert(without_surrogates(passage.text))
    return replace(passage, text=text) if len(text) == len(passage.text) else passage


def _order(passages: Sequence[Example], rng: Random) -> list[Example]:
    """Shuffled, with enough values in any opening part for as long as they last."""
    with_values: list[Example] = []
    without: list[Example] = []
    for passage in rng.sample(passages, len(passages)):
        labels = {span.label for span in passage.spans} - {UNKNOWN, *EXTRA_KINDS}
        (with_values if labels else without).append(passage)
    share = max(_LEAST_WITH_VALUES, len(with_values) / len(passages))
    order = []
    while with_values or without:
        source = with_values if with_values and (not without or rng.random() < share) else without
        order.append(source.pop())
    return order
