"""The teacher: XLM-R, fine-tuned to find people, organisations and places.

It carries over to new kinds of text better than the built-in model does, and is too slow to ship. What it
knows reaches the built-in model through the text that it labels.
"""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import torch
from msgspec.structs import replace
from tokenizers import Tokenizer
from transformers import AutoModelForTokenClassification, PreTrainedModel

from pii_installer import export
from pii_manifests import EXTRA_KINDS
from pii_trainer.datasets import Example
from pii_trainer.recipe import mixture, sets, vocabulary
from pii_trainer.recipe.real_text import RealText
from pii_trainer.synthetic.sources import Excerpts, default_clean_sources
from pii_trainer.synthetic.variation import PERSON
from pii_trainer.training.base import fetch
from pii_trainer.training.loop import Schedule
from pii_trainer.training.windows import UNKNOWN, Window, cut_windows
from pii_worker.model.tags import bioes_labels

BASE = "FacebookAI/xlm-roberta-base"
KINDS = (PERSON, *EXTRA_KINDS)
WINDOW = 160
SCHEDULE = Schedule(learning_rate=7e-5, batch_tokens=1024, head_factor=10)

# The top layers serve the pretraining task, and the bottom ones hold what the languages share.
_LAYERS = 10
_FROZEN_LAYERS = 3
_TAGS = bioes_labels(KINDS)
_CODE_EXCERPTS = 300
# Only generated text has names that stand alone, as in a greeting, a signature or a list.
_GENERATED = 9_000


def cut_from_base() -> tuple[PreTrainedModel, Tokenizer]:
    """The base's first layers under a new head, and its tokenizer."""
    base = fetch(BASE)
    pieces = vocabulary.usable_pieces(export.load_tokenizer(base))
    tokenizer = vocabulary.build_tokenizer(pieces)
    torch.manual_seed(0)
    model = AutoModelForTokenClassification.from_pretrained(
        base, num_hidden_layers=_LAYERS, id2label=dict(enumerate(_TAGS))
    )
    vocabulary.set_embeddings(model, pieces)
    model.classifier.bias.data[0] = 3.0
    for frozen in (model.roberta.embeddings, model.roberta.encoder.layer[:_FROZEN_LAYERS]):
        frozen.requires_grad_(False)
    return model, tokenizer


def windows(data: Path, tokenizer: Tokenizer) -> list[Window]:
    """What the teacher trains on: the labelled sets in `data`, and some generated prose and code."""
    return list(cut_windows(map(_with_own_kinds, _lessons(data, tokenizer)), tokenizer, _TAGS, WINDOW))


def _with_own_kinds(example: Example) -> Example:
    """An address, for one, may hold a place or a name."""
    spans = (span if span.label in KINDS else replace(span, label=UNKNOWN) for span in example.spans)
    return replace(example, spans=tuple(spans))


def _lessons(data: Path, tokenizer: Tokenizer) -> Iterator[Example]:
    rng, real = Random(0), RealText(data, tokenizer)
    for name, use in sets.load().train.items():
        yield from real.draw(real.passages[name], use.language, 1_000 * use.teacher, rng)
    yield from filter(mixture.is_prose, mixture.generated(real, _GENERATED, 0, rng))
    excerpts = Excerpts(default_clean_sources())
    for _ in range(_CODE_EXCERPTS):
        yield Example("\n".join(excerpts.draw(rng) or ()), kinds=frozenset([PERSON]))
