"""The untrained built-in model: the base's first layers, with a pruned vocabulary and narrower layers."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertConfig, BertForTokenClassification, BertModel

from pii_manifests import KINDS
from pii_trainer.datasets import Example
from pii_trainer.recipe import words
from pii_trainer.recipe.vocabulary import SPECIAL, Piece, build_tokenizer, choose_pieces
from pii_trainer.training.base import fetch
from pii_trainer.training.loop import predict
from pii_trainer.training.windows import Window, cut_windows
from pii_worker.model.tags import bioes_labels

LAYERS = 6
WIDTH = 768
WINDOW = 192

_VOCABULARY = 64_000
_REFITTING_EXAMPLES = 1_200
_DROPPED_AT_ONCE = 48


def untrained_model(
    sample: Sequence[Example], layers: int, width: int
) -> tuple[BertForTokenClassification, Tokenizer]:
    """`sample` shows the text that the model will read. The base is downloaded on first use."""
    base = fetch(words.BASE)
    corpus = [
        *(example.text for example in sample),
        *[" ".join(words.english())] * 3,
        " ".join(words.names()),
    ]
    pieces = choose_pieces((base / "tokenizer.json").read_text(encoding="utf-8"), corpus, _VOCABULARY)
    tokenizer, tags = build_tokenizer(pieces), bioes_labels(KINDS)
    torch.manual_seed(0)
    model = _first_layers(base, pieces, tags, layers)
    if width < model.config.intermediate_size:
        some = Random(0).sample(sample, min(_REFITTING_EXAMPLES, len(sample)))
        narrow(model, list(cut_windows(some, tokenizer, tags, WINDOW)), width)
    return model, tokenizer


def _first_layers(
    base: Path, pieces: Sequence[Piece], tags: Sequence[str], layers: int
) -> BertForTokenClassification:
    weights = BertModel.from_pretrained(base).state_dict()
    table = weights["embeddings.word_embeddings.weight"]
    weights["embeddings.word_embeddings.weight"] = torch.stack(
        [table[list(piece.rows)].mean(0) for piece in pieces]
    )
    weights["embeddings.token_type_embeddings.weight"] = weights["embeddings.token_type_embeddings.weight"][
        :1
    ]
    config = BertConfig.from_pretrained(base)
    config.type_vocab_size = 1
    config.num_hidden_layers = layers
    config.vocab_size = len(pieces)
    config.pad_token_id = SPECIAL.index("<pad>")
    config.id2label = dict(enumerate(tags))
    config.label2id = {tag: index for index, tag in enumerate(tags)}
    model = BertForTokenClassification(config)
    model.bert.load_state_dict({name: weights[name] for name in model.bert.state_dict()})
    # Most tokens are O; starting there saves the first steps.
    model.classifier.bias.data[0] = 5.0
    return model


def narrow(model: BertForTokenClassification, sample: Sequence[Window], width: int) -> None:
    """Keep `width` units in each feed-forward block, refitted to give the same output on `sample`."""
    layers = [layer for layer in model.modules() if type(layer).__name__ == "BertLayer"]
    blocks = [
        (layer.get_submodule("intermediate.dense"), layer.get_submodule("output.dense")) for layer in layers
    ]
    size = model.config.intermediate_size + 1
    grams = {down: torch.zeros(size, size) for _, down in blocks}

    def record(down: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = nn.functional.pad(inputs[0].flatten(0, 1), (0, 1), value=1.0)
        grams[down] += rows.T @ rows

    hooks = [down.register_forward_pre_hook(record) for _, down in blocks]
    for _ in predict(model, sample):
        pass
    for hook in hooks:
        hook.remove()
    for up, down in blocks:
        whole = torch.cat([down.get_parameter("weight"), down.get_parameter("bias")[:, None]], 1)
        kept, refitted = _least_missed(grams[down].double(), whole.detach().double(), width)
        _assign(up, up.get_parameter("weight")[kept], up.get_parameter("bias")[kept])
        _assign(down, refitted[:, :-1], refitted[:, -1])
    model.config.intermediate_size = width


def _least_missed(gram: Tensor, weight: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """Drop the units that the others can best stand in for. The last column, the bias, always stays."""
    inverse = torch.linalg.inv(gram + 0.01 * gram.diagonal().mean() * torch.eye(len(gram)))
    units = torch.arange(len(gram))
    while (excess := len(units) - 1 - width) > 0:
        cost = weight.square().sum(0) / inverse.diagonal()
        cost[-1] = torch.inf
        order = cost.argsort()
        count = min(excess, _DROPPED_AT_ONCE)
        drop, keep = order[:count], order[count:].sort().values
        stand_in = torch.linalg.solve(inverse[drop][:, drop], inverse[drop][:, keep])
        weight = weight[:, keep] - weight[:, drop] @ stand_in
        inverse = inverse[keep][:, keep] - inverse[keep][:, drop] @ stand_in
        units = units[keep]
    return units[:-1], weight


def _assign(linear: nn.Module, weight: Tensor, bias: Tensor) -> None:
    linear.weight = nn.Parameter(weight.detach().float().contiguous())
    linear.bias = nn.Parameter(bias.detach().float().contiguous())
