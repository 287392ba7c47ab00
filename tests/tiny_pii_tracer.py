"""A PII-Tracer checkpoint in its makers' layout, with random weights, small enough for tests."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

import standins

LABELS = standins.labels_of("pplx")
# As in the real model, the heads together are wider than the hidden state.
BACKBONE = {
    "vocab_size": 320,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "rms_norm_eps": 1e-6,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1_000_000},
    "hidden_act": "silu",
    "attention_bias": False,
}
REVISIONS = {
    "earlier": {"model_type": "bidirectional_pplx_qwen3", "use_bidirectional_attention": True},
    "later": {"model_type": "qwen3", "is_causal": False},
}


def build(folder, revision="later", *, backbone=None, config=None, edit=None):
    """Write a checkpoint with a tokenizer to `folder`, and return the folder.

    `backbone` and `config` add to its config.json, and `edit` may change the tensors before they are saved.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    stored = tensors()
    if edit:
        edit(stored)
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    settings = {
        "model_type": "pii_masking",
        "architectures": ["PiiMaskingModel"],
        "auto_map": {"AutoModel": "modeling_pii_masking.PiiMaskingModel"},
        "id2label": {"0": "LABEL_0", "1": "LABEL_1"},
        "num_token_labels": 37,
        "max_seq_len": 4096,
        "viterbi_b_bias": 0.0,
        "viterbi_e_bias": 0.0,
        "backbone": BACKBONE | REVISIONS[revision] | (backbone or {}),
    }
    (folder / "config.json").write_text(json.dumps(settings | (config or {})))
    (folder / "modeling_pii_masking.py").write_text("raise SystemExit('remote code was run')\n")
    standins.byte_level_tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def tensors(sizes=BACKBONE):
    """The tensors of a model of these `sizes`. As in trained models, a few channels are far too large."""
    random = np.random.default_rng(0)
    width, inner, depth = sizes["hidden_size"], sizes["intermediate_size"], sizes["head_dim"]
    queries, keys = sizes["num_attention_heads"] * depth, sizes["num_key_value_heads"] * depth

    def normal(spread, *shape, mean=0, dtype=ml_dtypes.bfloat16):
        return (random.standard_normal(shape, np.float32) * spread + mean).astype(dtype)

    result = {"backbone.embed_tokens.weight": normal(1, sizes["vocab_size"], width)}
    for layer in range(sizes["num_hidden_layers"]):
        block = f"backbone.layers.{layer}"
        for name, outputs, inputs in (
            ("self_attn.q_proj", queries, width),
            ("self_attn.k_proj", keys, width),
            ("self_attn.v_proj", keys, width),
            ("self_attn.o_proj", width, queries),
            ("mlp.gate_proj", inner, width),
            ("mlp.up_proj", inner, width),
            ("mlp.down_proj", width, inner),
        ):
            result[f"{block}.{name}.weight"] = normal(inputs**-0.5, outputs, inputs)
        for name in ("q_norm", "k_norm"):
            result[f"{block}.self_attn.{name}.weight"] = normal(0.3, depth, mean=1.2)
        for name in ("input_layernorm", "post_attention_layernorm"):
            result[f"{block}.{name}.weight"] = normal(0.2, width, mean=1)
        result[f"{block}.post_attention_layernorm.weight"][layer] *= 64
        for name in ("gate_proj", "up_proj"):
            result[f"{block}.mlp.{name}.weight"][:, layer] /= 64
    moves = [[_may_follow(first, second) for second in LABELS] for first in LABELS]
    return result | {
        "backbone.norm.weight": normal(0.2, width, mean=1),
        "token_cls_head.weight": normal(0.5, 37, width, dtype=np.float32),
        "token_cls_head.bias": normal(1, 37, dtype=np.float32),
        "sensitivity_head.weight": normal(0.2, 1, width, dtype=np.float32),
        "sensitivity_head.bias": np.float32([-1.5]),
        "viterbi.b_bias": np.float32([0]),
        "viterbi.e_bias": np.float32([0]),
        "viterbi.transition_mask": np.array(moves),
    }


def _may_follow(first, second):
    return second[0] in "IE" and first[1:] == second[1:] if first[0] in "BI" else second[0] in "OBS"
