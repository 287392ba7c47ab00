"""Install PII-Tracer at full size, and measure its cost and its distance from Transformers. It runs on Linux.

python -m benchmarks.pii_tracer [--checkpoint DIR]

With no checkpoint the weights are random, and the tokenizer is the built-in model's.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.privacy_filter.costs import install, peak_gib
from pii_installer.export.files import CONFIG, TOKENIZER, WEIGHTS
from pii_installer.probes import PROBES
from pii_installer.tuning.labelled import labelled_texts
from pii_manifests.documents import load_runtime, read_json
from pii_worker import Client, Policy
from pii_worker.model.adapters.pplx import LABELS
from pii_worker.model.loading import BUILTIN
from pii_worker.model.session import open_session
from pii_worker.model.tags import biased_moves, parse_tags
from pii_worker.model.tokens import Tokenizer
from pii_worker.monitor import Monitor

_BACKBONE = {
    "vocab_size": 151_936,
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1_000_000},
    "is_causal": False,
}
_COMPARED_TOKENS = 256


def main() -> None:
    """Print the measurements as a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, help="a folder in Perplexity's layout")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cache", type=Path, default=Path("build/pii_tracer"), help="for the two models")
    options = parser.parse_args()
    checkpoint, installed = options.checkpoint or options.cache / "random", options.cache / "model"
    if options.checkpoint is None and not (checkpoint / CONFIG).exists():
        _write_random(checkpoint)
    print("| What | Measured |\n|---|---|")
    for rows in (
        install(checkpoint, installed),
        _costs(installed, options.threads),
        _error(checkpoint, installed),
    ):
        for row in rows:
            print(f"| {row} |", flush=True)


def _write_random(folder: Path) -> None:
    import torch
    from safetensors.torch import save_file
    from transformers import Qwen3Config, Qwen3Model

    torch.manual_seed(0)
    with torch.device("meta"):
        backbone = Qwen3Model(Qwen3Config.from_dict(dict(_BACKBONE)))
    weights = {
        f"backbone.{name}": torch.normal(float("norm" in name), 0.02, value.shape).bfloat16()
        for name, value in backbone.state_dict().items()
    }
    for head, outputs in (("token_cls_head", len(LABELS)), ("sensitivity_head", 1)):
        weights[f"{head}.weight"] = torch.normal(0, 0.02, (outputs, backbone.config.hidden_size))
        weights[f"{head}.bias"] = torch.zeros(outputs)
    weights |= {f"viterbi.{name}": torch.zeros(1) for name in ("b_bias", "e_bias")}
    weights["viterbi.transition_mask"] = torch.tensor(
        biased_moves(parse_tags(LABELS, "bioes"), {})
    ).isfinite()
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / WEIGHTS, {"format": "pt"})
    shutil.copyfile(BUILTIN / TOKENIZER, folder / TOKENIZER)
    config = {"model_type": "pii_masking", "architectures": ["PiiMaskingModel"], "backbone": _BACKBONE}
    (folder / CONFIG).write_text(json.dumps(config | {"num_token_labels": len(LABELS), "max_seq_len": 4096}))


def _costs(installed: Path, threads: int) -> Iterator[str]:
    window = load_runtime(installed).window
    text = _text(installed, window - 8)
    with Client(installed, policy=Policy(rules=False), threads=threads, cache_mb=0) as client:
        worker, spent = psutil.Process(client.pid), 0.0
        for name, one in (
            ("Start to first answer", PROBES[1]),
            ("One sentence", PROBES[0]),
            (f"One window of {window:,} tokens", text),
        ):
            client.detect(one)
            before, spent = spent, sum(worker.cpu_times()[:2])
            yield f"{name} | {spent - before:.2f} s of CPU"
        yield f"The worker's peak memory | {peak_gib(client.pid):.2f} GiB"
    yield f"On disk | {sum(file.size for file in load_runtime(installed).files) / 1e6:.0f} MB"


def _error(checkpoint: Path, installed: Path) -> Iterator[str]:
    import torch
    from safetensors.torch import load_file
    from transformers import Qwen3Config, Qwen3Model

    (tokens,) = Tokenizer(installed / TOKENIZER).encode([_text(installed, _COMPARED_TOKENS)], Monitor())
    ids = tokens.ids[None].astype(np.int64)
    session = open_session(installed / load_runtime(installed).model_path)
    (rounded,) = session.run(["logits"], {"input_ids": ids, "attention_mask": np.ones_like(ids)})

    weights = {name: value.float() for name, value in load_file(checkpoint / WEIGHTS).items()}
    sizes = read_json(checkpoint / CONFIG)["backbone"] | {"model_type": "qwen3"}
    with torch.device("meta"):
        backbone = Qwen3Model(Qwen3Config.from_dict(sizes))
    backbone.load_state_dict(
        {name: weights[f"backbone.{name}"] for name in backbone.state_dict()}, assign=True
    )
    backbone.rotary_emb = type(backbone.rotary_emb)(backbone.config)
    with torch.inference_mode():
        full = {"full_attention": torch.zeros(1, 1, ids.size, ids.size)}
        hidden = backbone(torch.tensor(ids), full).last_hidden_state
        exact = (hidden @ weights["token_cls_head.weight"].T + weights["token_cls_head.bias"]).numpy()
    error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
    yield f"Relative error of the logits, against Qwen3 in FP32 with a full mask | {error:.1%}"


def _text(installed: Path, tokens: int) -> str:
    """Text of this many `tokens`, to which the export's rounding was not fitted."""
    text = "\n".join(one.text for one in labelled_texts())
    (encoded,) = Tokenizer(installed / TOKENIZER).encode([text], Monitor())
    return text[: encoded.ends[tokens - 1]]


if __name__ == "__main__":
    main()
