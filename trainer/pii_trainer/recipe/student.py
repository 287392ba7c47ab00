"""The model that the rounds start from: an earlier built-in model, with pieces for more languages."""

from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from transformers import PreTrainedModel

from pii_installer import export
from pii_trainer.recipe import vocabulary, words
from pii_trainer.training.base import fetch, load_base

WINDOW = 192

# Each piece adds 388 bytes to the graph, which must stay under 50 MiB, and some time to start-up.
_VOCABULARY = 104_000


def extended(start: Path, corpus: Iterable[str]) -> tuple[PreTrainedModel, Tokenizer]:
    """The model in the folder `start`, with the pieces that `corpus` needs most added to its vocabulary.

    Training never changes an embedding, so the rows that the base has for the new pieces fit the old ones.
    """
    earlier, base = load_base(str(start)), fetch(words.BASE)
    known = vocabulary.pieces_of(earlier.tokenizer)
    offered = vocabulary.pieces_of(export.load_tokenizer(base))
    rows = vocabulary.choose_additions(known, offered, corpus, _VOCABULARY - len(known))
    with safe_open(base / "model.safetensors", "pt") as weights:
        added = weights.get_tensor("embeddings.word_embeddings.weight")[rows]
    model = earlier.model
    table = torch.cat([model.get_input_embeddings().get_parameter("weight").detach(), added])
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table))
    model.config.vocab_size = len(table)
    return model, vocabulary.build_tokenizer([*known, *(offered[row] for row in rows)])
