"""The model that ships: its shape, how it is cut from the public base, and its two passes of training."""

import itertools
from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForTokenClassification, PreTrainedModel

from pii_installer import export
from pii_manifests import EXTRA_KINDS, KINDS
from pii_trainer.datasets.files import read_rows
from pii_trainer.recipe import sets, vocabulary, words
from pii_trainer.synthetic import default_clean_sources, generate
from pii_trainer.training.base import fetch
from pii_trainer.training.loop import Schedule
from pii_worker.model.tags import bioes_labels
from pii_worker.text.view import without_surrogates

TAGS = bioes_labels([*KINDS, *EXTRA_KINDS])
WINDOW = 128

_LAYERS = 6
# Each piece adds 388 bytes to the graph and 40 to the screen, and some time to start-up.
_VOCABULARY = 92_000
_CHARACTERS_A_SET = 300_000
_GENERATED_FOR_VOCABULARY = 15_000


class Pass(NamedTuple):
    """One pass of training.

    Attributes:
        share: How much of the mixture it draws.
        kept: The share of that which it trains on, mostly what the model gets wrong.
    """

    share: float
    kept: float
    schedule: Schedule


FIRST = Pass(0.7, 1.0, Schedule(3e-4, batch_tokens=1024, seed=1, final_share=0.3, head_factor=5))
SECOND = Pass(1.6, 0.35, Schedule(2.5e-4, batch_tokens=2048, seed=2, head_factor=2))


def cut_from_base(data: Path) -> tuple[PreTrainedModel, Tokenizer]:
    """The base's first layers under a new head, with the pieces that the text in `data` needs most."""
    base = fetch(words.BASE)
    table = sets.load()
    paths = [
        *(data / "train" / name for name in table.train),
        *(data / "unlabelled" / name for name in table.unlabelled),
    ]
    corpus = itertools.chain(
        ("\n".join(row["text"] for _, row in read_rows(path))[:_CHARACTERS_A_SET] for path in paths),
        (example.text for example in generate(_GENERATED_FOR_VOCABULARY, 0, default_clean_sources())),
        [" ".join(words.names())],
    )
    offered = vocabulary.usable_pieces(export.load_tokenizer(base))
    pieces = vocabulary.pruned(offered, map(without_surrogates, corpus), _VOCABULARY)
    torch.manual_seed(0)
    model = AutoModelForTokenClassification.from_pretrained(
        base,
        num_hidden_layers=_LAYERS,
        id2label=dict(enumerate(TAGS)),
        pad_token_id=vocabulary.SPECIAL.index("<pad>"),
    )
    vocabulary.set_embeddings(model, pieces)
    model.classifier.bias.data[0] = 5.0  # Nearly every token is outside any value.
    return model, vocabulary.build_tokenizer(pieces)
