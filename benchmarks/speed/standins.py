"""Stand-ins for PII-Tracer INT4 and AstrLink Guard: their shapes and operators, with random weights.

They show speed and memory only. Each head leans towards `O`, as a trained one does on most text.
"""

import json
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.speed import texts
from benchmarks.speed.exporting import Tagger, export_int4, export_int8, save
from pii_manifests import KINDS

_GUARD_VOCABULARY = 40_000
_LEAN = 8.0


def tokenizer() -> Tokenizer:
    """XLM-R's, cut down to Guard's size. The benchmark's own pieces are kept first."""
    path = hf_hub_download("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "tokenizer.json")
    document = json.loads(Path(path).read_text(encoding="utf-8")) | {"truncation": None, "padding": None}
    whole = Tokenizer.from_str(json.dumps(document))
    used = {0, 1, 2, 3, *whole.encode(texts.conversation("mixed", 200_000, whole)).ids}
    pieces = document["model"]["vocab"]
    kept = sorted(range(len(pieces)), key=lambda index: (index not in used, index))[:_GUARD_VOCABULARY]
    document["model"]["vocab"] = [pieces[index] for index in sorted(kept)]
    document["added_tokens"] = [token for token in document["added_tokens"] if token["id"] < 4]
    return Tokenizer.from_str(json.dumps(document))


def write_tracer(folder: Path, words: Tokenizer, layers: int = 28) -> None:
    torch.manual_seed(0)
    backbone = transformers.Qwen3Config.from_dict(
        {
            "vocab_size": 151_936,
            "hidden_size": 1024,
            "intermediate_size": 3072,
            "num_hidden_layers": layers,
            "num_attention_heads": 16,
            "num_key_value_heads": 8,
            "head_dim": 128,
            "is_causal": False,
        }
    )
    head = torch.nn.Linear(1024, 37)
    head.bias.data[0] = _LEAN
    sample = words.encode(texts.conversation("mixed", 96, words, seed=1)).ids
    save(export_int4(Tagger(transformers.Qwen3Model(backbone), head), sample), folder / "model_int4.onnx")
    config = {
        "model_type": "pii_masking",
        "architectures": ["PiiMaskingModel"],
        "num_token_labels": 37,
        "max_seq_len": 4096,
        "viterbi_b_bias": 0.0,
        "viterbi_e_bias": 0.0,
        "backbone": backbone.to_dict(),
    }
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    # Qwen's tokenizer adds no special tokens.
    plain = json.loads(words.to_str()) | {"post_processor": None}
    (folder / "tokenizer.json").write_text(json.dumps(plain), encoding="utf-8")


def write_guard(folder: Path, words: Tokenizer, layers: int = 12) -> None:
    torch.manual_seed(0)
    labels = ["O", *(f"{tag}-{kind}" for kind in KINDS for tag in "BI")]
    config = transformers.BertConfig.from_dict(
        {
            "architectures": ["BertForTokenClassification"],
            "vocab_size": _GUARD_VOCABULARY,
            "hidden_size": 384,
            "intermediate_size": 1536,
            "num_hidden_layers": layers,
            "num_attention_heads": 12,
            "pad_token_id": 1,
            "id2label": dict(enumerate(labels)),
        }
    )
    model = transformers.BertForTokenClassification(config)
    model.classifier.bias.data[0] = _LEAN
    save(export_int8(model), folder / "model_int8.onnx")
    config.save_pretrained(folder)
    words.save(str(folder / "tokenizer.json"))
