"""Model folders with real weights, quantised as published models are."""

import json
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

from benchmarks.tuning import exporting
from pii_installer import export
from pii_manifests import KINDS
from pii_trainer.datasets import Example
from pii_trainer.synthetic import generate

LABELS = ["O", *(f"{tag}-{kind}" for kind in KINDS for tag in "BI")]
_TRAINING_TOKENS = 30_000
_LONGEST_EXAMPLE = 64


def write_bert(folder: Path) -> None:
    """dslim/bert-base-NER as most INT8 graphs are made: PyTorch's exporter, then ONNX Runtime's quantiser."""
    source = _download("dslim/bert-base-NER")
    model, _ = export.load_classifier(source)
    exporting.save(exporting.export_int8(model), folder / "model_int8.onnx")
    model.config.save_pretrained(folder)
    export.load_tokenizer(source).save(str(folder / "tokenizer.json"))


def write_smollm(folder: Path) -> None:
    """SmolLM2 in INT4 with residuals. Its weights are as published; only a tagging head is trained."""
    source = _download("HuggingFaceTB/SmolLM2-135M-Instruct")
    backbone = transformers.AutoModel.from_pretrained(source, dtype=torch.float32).eval()
    tokenizer = export.load_tokenizer(source)
    model = exporting.Tagger(backbone, _train_head(backbone, tokenizer))
    sample = tokenizer.encode("\n".join(example.text for example in generate(40, seed=2))).ids[:512]
    exporting.save(exporting.export_int4(model, sample), folder / "model_int4.onnx")
    config = {"architectures": ["LlamaForTokenClassification"], "id2label": dict(enumerate(LABELS))}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    tokenizer.save(str(folder / "tokenizer.json"))


def _download(repo_id: str) -> Path:
    return Path(snapshot_download(repo_id, allow_patterns=["*.json", "*.safetensors", "*.txt"]))


class _Head(torch.nn.Module):
    """It reads a few tokens each way, since a causal backbone cannot tell what a value is from its start."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Dropout(0.2),
            torch.nn.Conv1d(width, 128, 7, padding=3),
            torch.nn.ReLU(),
            torch.nn.Conv1d(128, len(LABELS), 1),
        )

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.layers(states.transpose(1, 2))
        return logits.transpose(1, 2)


def _train_head(backbone: torch.nn.Module, tokenizer: Tokenizer) -> _Head:
    torch.manual_seed(0)
    with torch.no_grad():
        batches = [(backbone(ids, use_cache=False)[0], tags) for ids, tags in _batches(tokenizer)]
    head = _Head(batches[0][0].shape[-1])
    optimiser = torch.optim.AdamW(head.parameters(), 5e-4)
    for _ in range(12):
        for index in torch.randperm(len(batches)):
            states, tags = batches[index]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(head(states).flatten(0, 1), tags.flatten()).backward()
            optimiser.step()
    return head.eval()


def _batches(tokenizer: Tokenizer) -> Iterator[tuple[torch.Tensor, ...]]:
    """Token ids and tags of generated examples, stacked by length."""
    by_length: dict[int, list[tuple[list[int], list[int]]]] = {}
    count = 0
    for example in generate(_TRAINING_TOKENS, seed=0):
        encoding = tokenizer.encode(example.text)
        if 0 < len(encoding) <= _LONGEST_EXAMPLE:
            by_length.setdefault(len(encoding), []).append((encoding.ids, _tags(example, encoding.offsets)))
            if (count := count + len(encoding)) >= _TRAINING_TOKENS:
                break
    for length, rows in by_length.items():
        for batch in torch.tensor(rows).split(384 // length):
            yield batch.unbind(1)


def _tags(example: Example, offsets: list[tuple[int, int]]) -> list[int]:
    tags = [0] * len(offsets)
    for span in example.spans:
        inside = [
            index for index, (start, end) in enumerate(offsets) if start < span.end and end > span.start
        ]
        for index in inside:
            tags[index] = LABELS.index(f"{'B' if index == inside[0] else 'I'}-{span.label}")
    return tags
