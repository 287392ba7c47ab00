"""The teacher: XLM-R, fine-tuned to find names and nothing else.

It is far better than the built-in model's base at languages for which there are few labels, and too slow to
ship. What it knows reaches the built-in model through the text that it labels.
"""

from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForTokenClassification, PreTrainedModel

from pii_installer import export
from pii_trainer.datasets import Example
from pii_trainer.recipe import corpora
from pii_trainer.synthetic.variation import PERSON, recased
from pii_trainer.training.base import fetch
from pii_trainer.training.loop import Schedule, fit
from pii_trainer.training.windows import cut_windows
from pii_worker.model.tags import bioes_labels

BASE = "FacebookAI/xlm-roberta-base"
TAGS = bioes_labels([PERSON])

# The top layers serve the pretraining task, and the bottom ones hold what the languages share.
_LAYERS = 9
_FROZEN_LAYERS = 3
_WINDOW = 128
_SCHEDULE = Schedule(learning_rate=8e-5, batch_tokens=384, head_factor=10)
_WITH_A_NAME = 0.7
_RECASED = 0.05

# How many passages each labelled set gives.
LESSONS = {
    "btc.train.jsonl": 400,
    "wnut17.train.jsonl": 350,
    "en_gum.jsonl.gz": 400,
    "en_masc.jsonl.gz": 450,
    "en_tab.jsonl.gz": 130,
    "en_litbank.jsonl.gz": 130,
    "en_inlegalner.jsonl.gz": 130,
    "en_sec_filings.jsonl.gz": 30,
    "de_germeval2014.jsonl.gz": 550,
    "es_meddocan.jsonl.gz": 60,
    "es_multiconer.jsonl.gz": 200,
    "nl_multiconer.jsonl.gz": 100,
    "fr_europeana.jsonl.gz": 80,
    "pt_lener_br.jsonl.gz": 170,
    "ru_factrueval.jsonl.gz": 400,
    "ko_multiconer.jsonl.gz": 350,
    "zh_multiconer.jsonl.gz": 300,
    "zh_massive.jsonl.gz": 200,
    "zh_massive_tw.jsonl.gz": 60,
    "ja_massive.jsonl.gz": 250,
    "ko_massive.jsonl.gz": 120,
    "it_massive.jsonl.gz": 60,
    "fr_massive.jsonl.gz": 60,
}


def train(labelled: Path, checkpoint: Path, device: str) -> tuple[PreTrainedModel, Tokenizer]:
    """Train on the sets in the folder `labelled`, on `device`, keeping progress in the file `checkpoint`."""
    base = fetch(BASE)
    tokenizer = export.load_tokenizer(base)
    torch.manual_seed(0)
    model = AutoModelForTokenClassification.from_pretrained(
        base, num_hidden_layers=_LAYERS, id2label=dict(enumerate(TAGS))
    )
    model.classifier.bias.data[0] = 3.0
    for frozen in (model.roberta.embeddings, model.roberta.encoder.layer[:_FROZEN_LAYERS]):
        frozen.requires_grad_(False)
    windows = list(cut_windows(_lessons(labelled), tokenizer, TAGS, _WINDOW))
    fit(model.to(device), [windows], _SCHEDULE, checkpoint)
    return model, tokenizer


def _lessons(folder: Path) -> list[Example]:
    rng = Random(0)
    lessons = []
    for name, count in LESSONS.items():
        named: list[Example] = []
        plain: list[Example] = []
        for passage in corpora.labelled(folder / name):
            names = tuple(span for span in passage.spans if span.label == PERSON)
            (named if names else plain).append(Example(passage.text, names))
        named = rng.sample(named, min(len(named), round(count * _WITH_A_NAME)))
        lessons += named + rng.sample(plain, min(len(plain), count - len(named)))
    return [recased(lesson, rng) if rng.random() < _RECASED else lesson for lesson in lessons]
