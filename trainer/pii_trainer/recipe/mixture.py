"""What the student trains on besides the teacher's labels: labelled real text, generated text and code."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from pii_manifests import KINDS
from pii_trainer.datasets import Example
from pii_trainer.recipe import sets, words
from pii_trainer.recipe.code import clean_code
from pii_trainer.recipe.real_text import RealText, in_traditional_script
from pii_trainer.synthetic import default_clean_sources, generate, variation
from pii_trainer.synthetic.sources import Excerpts
from pii_trainer.synthetic.variation import PERSON

# For a share of 1, which also has about 5.3 million tokens of real text.
_GENERATED = 85_000
_CODE_EXCERPTS = 5_000

_SWAPPED = 0.2
_UNFAMILIAR = 0.1
_RESTYLED = 0.04
_REWORDED = 0.3
_RECASED = 0.06
_TRADITIONAL = 0.2
_JOINED = 0.3
_PROSE = ("-sentence", "-request", "-paragraph", "-mail", "-chat", "-topic")
_MAYBE_ANY_KIND = re.compile(r"\d{5}|\d[-. ]\d{3}|@|://|www\.|[A-Za-z]\d|\d[A-Za-z]{3}|(?i:passw)|密码")
_FULL_NAME = re.compile(r"([A-Z]\w+(?: [A-Z]\.)?) ((?:[a-z]{2,3} ){0,2}[A-Z][\w'-]+)")


def draw(real: RealText, share: float, seed: int) -> Iterator[Example]:
    """That `share` of the amounts in `sets.toml`, and generated text and code in proportion."""
    rng = Random(seed)
    for name, use in sets.load().train.items():
        drawn = real.draw(real.passages[name], use.language, round(1_000 * share * use.student), rng)
        yield from _some_joined([_varied_real(passage, use.language, rng) for passage in drawn], rng)
    yield from _some_joined(generated(real, round(share * _GENERATED), seed, rng), rng)
    excerpts = Excerpts(default_clean_sources())
    yield from clean_code(round(share * _CODE_EXCERPTS), excerpts, words.ordinary_english(), rng)


def generated(real: RealText, count: int, seed: int, rng: Random) -> list[Example]:
    """That many of the generator's examples, its prose varied with the names in `real` text."""
    examples = generate(count, seed, default_clean_sources())
    return [_varied_generated(example, real, rng) for example in examples]


def is_prose(example: Example) -> bool:
    """Whether the generated `example` is made of sentences."""
    return example.id.endswith(_PROSE)


def absent_kinds(text: str) -> frozenset[str]:
    """The kinds that real `text` plainly lacks, which it can teach against though nobody labelled them."""
    if _MAYBE_ANY_KIND.search(text):
        return frozenset()
    possible = {PERSON, "private_date", "private_address"} if re.search(r"\d", text) else {PERSON}
    return frozenset(KINDS) - possible


def _varied_real(passage: Example, language: str, rng: Random) -> Example:
    passage = replace(passage, kinds=absent_kinds(passage.text) | (passage.kinds or frozenset()))
    # A place that is swapped in has no label, so the set must not claim to label places.
    if language == "en" and "location" not in (passage.kinds or ()) and rng.random() < _UNFAMILIAR:
        passage = variation.unfamiliar(passage, words.places(), rng)
    return _restyled(passage, rng) if rng.random() < _RESTYLED else passage


def _restyled(example: Example, rng: Random) -> Example:
    """`example` with its names in lower case, or with the surname first."""
    style = rng.choice((str.lower, lambda name: _FULL_NAME.sub(r"\2, \1", name)))
    kept = variation.kept(example)
    edits = [(start, end, style(old) if kind == PERSON else old, kind) for start, end, old, kind in kept]
    return variation.edited(example, edits)


def _varied_generated(example: Example, real: RealText, rng: Random) -> Example:
    # The generator does not label organisations and places.
    example = replace(example, kinds=frozenset(KINDS))
    if not is_prose(example):
        return example
    language = example.id.split("-")[3]
    if rng.random() < _SWAPPED:
        example = real.names[language].swapped(example, rng)
    if language in ("en", "zh") and rng.random() < _REWORDED:
        example = variation.reworded(example, words.ordinary_english(), words.ordinary_chinese(), rng)
    if language == "zh" and rng.random() < _TRADITIONAL:
        example = in_traditional_script(example)
    # A secret in another case would be another secret, with other odds of being one.
    only_names = all(span.label == PERSON for span in example.spans)
    return variation.recased(example, rng) if only_names and rng.random() < _RECASED else example


def _some_joined(examples: Sequence[Example], rng: Random) -> list[Example]:
    """The examples, some run together, so that every position in a window is trained."""
    waiting = rng.sample(examples, len(examples))
    result = [waiting.pop() for _ in range(round((1 - _JOINED) * len(examples)))]
    while waiting:
        parts = [waiting.pop() for _ in range(min(len(waiting), rng.randint(2, 6)))]
        text, spans = "", []
        for part in parts:
            spans += [span.moved(span.start + len(text), span.end + len(text)) for span in part.spans]
            text += part.text + rng.choice(("\n", "\n\n", "\n" if "\n" in part.text else " "))
        kinds = frozenset.intersection(*(part.kinds or frozenset() for part in parts))
        result.append(Example(text.rstrip(), tuple(spans), parts[0].id, kinds))
    return result
