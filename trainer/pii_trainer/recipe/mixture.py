"""What one round trains on: generated examples, real text labelled by people, and the teacher's labels."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

from msgspec.structs import replace
from opencc import OpenCC

from pii_manifests import KINDS
from pii_trainer.datasets import Example, read_examples
from pii_trainer.recipe import corpora, words
from pii_trainer.recipe.code import clean_code
from pii_trainer.recipe.drills import drills
from pii_trainer.recipe.rounds import Round
from pii_trainer.synthetic import default_clean_sources, generate, variation
from pii_trainer.synthetic.sources import Excerpts, may_be_personal

# How many passages each set gives to a round whose `real` is 1.
# fmt: off
LABELLED = {
    "btc.train.jsonl": 300, "wnut17.train.jsonl": 300, "en_gum.jsonl.gz": 400, "en_masc.jsonl.gz": 650,
    "en_tab.jsonl.gz": 200, "en_litbank.jsonl.gz": 170, "en_inlegalner.jsonl.gz": 170,
    "en_sec_filings.jsonl.gz": 50,
    "zh_massive.jsonl.gz": 200, "zh_massive_tw.jsonl.gz": 120, "zh_multiconer.jsonl.gz": 100,
    "zh_crosswoz.jsonl.gz": 30, "pii_bench_zh.jsonl": 80,
    "de_germeval2014.jsonl.gz": 400, "de_multiconer.jsonl.gz": 150, "de_massive.jsonl.gz": 80,
    "fr_europeana.jsonl.gz": 70, "fr_massive.jsonl.gz": 130,
    "es_multiconer.jsonl.gz": 250, "es_meddocan.jsonl.gz": 100, "es_massive.jsonl.gz": 80,
    "pt_lener_br.jsonl.gz": 200, "pt_massive.jsonl.gz": 80,
    "it_massive.jsonl.gz": 80,
    "nl_multiconer.jsonl.gz": 220, "nl_europeana.jsonl.gz": 40, "nl_massive.jsonl.gz": 80,
    "ru_factrueval.jsonl.gz": 280, "ru_multiconer.jsonl.gz": 60, "ru_massive.jsonl.gz": 80,
    "ja_massive.jsonl.gz": 220,
    "ko_multiconer.jsonl.gz": 400, "ko_massive.jsonl.gz": 220,
}
TAUGHT = {
    "en_enron_forge.jsonl.gz": 180, "en_oasst1.jsonl.gz": 220, "en_masc.jsonl.gz": 200,
    "en_ssla_complaints.jsonl.gz": 60,
    "zh_commonvoice_wiki.jsonl.gz": 2_600, "zh_kdconv.jsonl.gz": 220, "zh_cold_comments.jsonl.gz": 250,
    "de_eltec.jsonl.gz": 60, "fr_wikinews.jsonl.gz": 380, "es_parlamint.jsonl.gz": 60,
    "pt_eltec.jsonl.gz": 100, "it_eltec.jsonl.gz": 260, "it_commonvoice.jsonl.gz": 100,
    "nl_openboek.jsonl.gz": 60, "ru_wikinews.jsonl.gz": 280, "ja_wikinews.jsonl.gz": 1_000,
    "ko_wikinews.jsonl.gz": 550, "ko_assemblylibrary_reviews.jsonl.gz": 80, "ko_nsmc.jsonl.gz": 80,
}
# fmt: on
# Technical text, taken to hold no names wherever it does not seem to.
NAMELESS = {"zh_dolphinscheduler_docs.jsonl.gz": 50}

# Its names are mostly the famous subjects of questions, which are not personal data. The rest is kept.
_REQUESTS = "en_oasst1.jsonl.gz"
_MOST_REPEATS = 2
_SWAPPED = 0.45
_UNFAMILIAR = 0.15
_REWORDED = 0.3
_RECASED = 0.07
_TRADITIONAL = 0.3
_JOINED = 0.12
_SHORT = ("-en-sentence", "-zh-sentence", "-en-request", "-topic")
_PROSE = ("-sentence", "-request", "-paragraph", "-mail", "-chat")
_MAYBE_ANY_KIND = re.compile(r"\d{5}|\d[-. ]\d{3}|@|://|www\.|[A-Za-z]\d|\d[A-Za-z]{3}|(?i:passw)|密码")
_TO_TRADITIONAL = OpenCC("s2tw")

Pool = tuple[list[Example], int]


class Mixture:
    """The real text in the folder `data`, and the teacher's labels in the folder `taught`."""

    def __init__(self, data: Path, taught: Path) -> None:
        self._pools: list[Pool] = [
            (corpora.labelled(data / "train" / name), count) for name, count in LABELLED.items()
        ]
        for name, count in NAMELESS.items():
            passages = corpora.unlabelled(data / "unlabelled" / name)
            kinds = frozenset([variation.PERSON])
            self._pools.append(
                ([replace(p, kinds=kinds) for p in passages if not may_be_personal(p.text)], count)
            )
        for name, count in TAUGHT.items():
            passages = list(read_examples(taught / name))
            self._pools.append(([p for p in passages if not (name == _REQUESTS and p.spans)], count))

    def draw(self, plan: Round, seed: int) -> tuple[list[Example], list[Example]]:
        """The examples for a round's `plan`, the same for the same `seed`.

        Real text in languages other than English comes apart, as the second list.
        """
        rng = Random(seed)
        stream = generate(plan.generated + plan.short, seed, default_clean_sources())
        generated = list(itertools.islice(stream, plan.generated))
        # Real text pushes the model to take every product and celebrity for a person. These push back.
        generated += [example for example in stream if example.id.endswith(_SHORT)]
        names = self._names(generated)
        drawn = _some_joined([_varied_generated(example, rng) for example in generated], rng)
        excerpts = Excerpts(default_clean_sources() if plan.code else ())
        drawn += clean_code(plan.code, excerpts, words.ordinary_english(), rng)
        english = [example for example in generated if "-en-" in example.id and example.id.endswith(_PROSE)]
        drawn += drills(plan.drills, english, rng)
        foreign: list[Example] = []
        for passages, count in self._pools:
            language = _language(passages[0])
            chosen = _sample(passages, round(plan.real * count), plan.named, rng)
            group = drawn if language == "en" else foreign
            group += _some_joined([_varied(passage, names[language], rng) for passage in chosen], rng)
        return drawn, foreign

    def _names(self, generated: Sequence[Example]) -> Mapping[str, variation.Names]:
        by_language: dict[str, list[Example]] = {}
        for passages, _ in self._pools:
            # Misread letters should not spread to other sets.
            if "europeana" not in passages[0].id:
                by_language.setdefault(_language(passages[0]), []).extend(passages)
        for example in generated:
            by_language[example.id.split("-")[3]].append(example)
        return {language: variation.Names(examples) for language, examples in by_language.items()}


def _language(passage: Example) -> str:
    """From the name of its set, which is its id."""
    found = re.search(r"(?:^|_)([a-z]{2})[_.]", passage.id)
    return found[1] if found else "en"


def _sample(passages: Sequence[Example], count: int, named: float, rng: Random) -> list[Example]:
    with_values = [passage for passage in passages if passage.spans]
    without = [passage for passage in passages if not passage.spans]
    chosen = list(_repeated(with_values, round(count * named), rng))
    chosen += rng.sample(without, min(len(without), count - len(chosen)))
    rng.shuffle(chosen)
    return chosen


def _repeated(passages: Sequence[Example], count: int, rng: Random) -> Iterator[Example]:
    for _ in range(_MOST_REPEATS):
        yield from rng.sample(passages, min(len(passages), max(0, count)))
        count -= len(passages)


def _varied(passage: Example, names: variation.Names, rng: Random) -> Example:
    passage = with_absent_kinds(passage)
    if rng.random() < _SWAPPED:
        passage = names.swapped(passage, rng)
    if _language(passage) == "en" and rng.random() < _UNFAMILIAR:
        passage = variation.unfamiliar(passage, words.places(), rng)
    if _language(passage) == "zh" and rng.random() < _TRADITIONAL:
        passage = in_traditional_script(passage)
    return variation.recased(passage, rng) if rng.random() < _RECASED else passage


def in_traditional_script(passage: Example) -> Example:
    """Nearly all of the Chinese text is in simplified characters, but a user's need not be."""
    text = _TO_TRADITIONAL.convert(passage.text)
    return replace(passage, text=text) if len(text) == len(passage.text) else passage


def with_absent_kinds(passage: Example) -> Example:
    """`passage`, also labelled for the kinds that it plainly lacks, to teach against false alarms."""
    if passage.kinds is None or _MAYBE_ANY_KIND.search(passage.text):
        return passage
    possible = {variation.PERSON}
    if re.search(r"\d", passage.text):
        possible |= {"private_date", "private_address"}
    return replace(passage, kinds=passage.kinds | (set(KINDS) - possible))


def _varied_generated(example: Example, rng: Random) -> Example:
    has_lists = example.id.split("-")[3] in ("en", "zh")
    if has_lists and example.id.endswith(_PROSE) and rng.random() < _REWORDED:
        return variation.reworded(example, words.ordinary_english(), words.ordinary_chinese(), rng)
    # A secret in another case would be another secret, with other odds of being one.
    only_names = all(span.label == variation.PERSON for span in example.spans)
    if only_names and example.id.endswith(_PROSE) and rng.random() < _RECASED:
        return variation.recased(example, rng)
    return example


def _some_joined(examples: Sequence[Example], rng: Random) -> list[Example]:
    """The examples, some run together, so that every position in a window is trained."""
    count = round(_JOINED * len(examples))
    result, waiting = list(examples[count:]), list(examples[:count])
    while waiting:
        text, spans, kinds = "", [], frozenset(KINDS)
        size = rng.randint(3, 8)
        for part in waiting[-size:]:
            spans += [span.moved(span.start + len(text), span.end + len(text)) for span in part.spans]
            text += part.text + rng.choice(("\n", "\n\n", " " if part.kinds else "\n"))
            kinds &= kinds if part.kinds is None else part.kinds
        result.append(Example(text.rstrip(), tuple(spans), waiting[-1].id, kinds))
        del waiting[-size:]
    return result
