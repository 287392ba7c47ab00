"""A Privacy Filter checkpoint with random weights, small enough for tests, in either layout."""

import json
import math
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

import standins
from pii_worker.model.adapters.openai import ENTITIES
from pii_worker.model.tags import bioes_labels

WIDTH, INNER, LAYERS, HEADS, KEY_HEADS, DEPTH, EXPERTS, PER_TOKEN, REACH = 48, 32, 2, 6, 2, 16, 8, 2, 20
VOCABULARY = 320
_SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KEY_HEADS,
    "head_dim": DEPTH,
    "max_position_embeddings": 131072,
}


def build(folder, layout="transformers", *, classes=ENTITIES, dtype="BF16", shards=1, config=None, edit=None):
    """Write a checkpoint with a tokenizer to `folder`, and return the folder.

    `layout` is "transformers" or "opf"; both hold the same model. `config` adds to its config.json, and
    `edit` may change the dictionary of tensors before it is saved.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    labels = bioes_labels(classes)
    settings = (_opf_config(classes) if layout == "opf" else _config(labels)) | (config or {})
    tensors = _tensors(len(labels))
    if layout == "opf":
        tensors = _as_opf(tensors, settings.get("packed_geglu"))
    stored_type = {"BF16": ml_dtypes.bfloat16, "F32": np.float32}[dtype]
    tensors = {
        name: value if "sinks" in name else value.astype(stored_type) for name, value in tensors.items()
    }
    if edit:
        edit(tensors)
    files = [f"model-{n}.safetensors" for n in range(shards)] if shards > 1 else ["model.safetensors"]
    places = {name: files[index % shards] for index, name in enumerate(tensors)}
    for file in files:
        own = {name: np.ascontiguousarray(value) for name, value in tensors.items() if places[name] == file}
        save_file(own, folder / file, {"format": "pt"})
    if shards > 1 and layout != "opf":
        (folder / "model.safetensors.index.json").write_text(
            json.dumps({"metadata": {}, "weight_map": places})
        )
    (folder / "config.json").write_text(json.dumps(settings))
    standins.byte_level_tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def _config(labels):
    return _SIZES | {
        "model_type": "openai_privacy_filter",
        "architectures": ["OpenAIPrivacyFilterForTokenClassification"],
        "id2label": dict(enumerate(labels)),
        "num_local_experts": EXPERTS,
        "num_experts_per_tok": PER_TOKEN,
        "sliding_window": REACH,
        "pad_token_id": 0,
        "eos_token_id": 0,
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 150000.0,
            "factor": 32.0,
            "original_max_position_embeddings": 4096,
            "beta_fast": 32.0,
            "beta_slow": 1.0,
            "truncate": False,
        },
    }


def _opf_config(classes):
    return _SIZES | {
        "model_type": "privacy_filter",
        "encoding": "o200k_base",
        "num_labels": 1 + 4 * len(classes),
        **({} if classes == ENTITIES else {"span_class_names": ["O", *classes]}),
        "num_experts": EXPERTS,
        "experts_per_token": PER_TOKEN,
        "sliding_window": 2 * REACH + 1,
        "bidirectional_left_context": REACH,
        "bidirectional_right_context": REACH,
        "rope_theta": 150000,
        "rope_scaling_factor": 32.0,
        "initial_context_length": 4096,
        "rope_ntk_alpha": 1.0,
        "rope_ntk_beta": 32.0,
    }


def _tensors(labels):
    """Large enough that sinks, clipping and positions all show in the logits. BF16 holds each exactly."""
    random = np.random.RandomState(0)

    def normal(spread, *shape, mean=0):
        return random.normal(mean, spread, shape).astype(ml_dtypes.bfloat16).astype(np.float32)

    tensors = {"model.embed_tokens.weight": normal(1, VOCABULARY, WIDTH)}
    for layer in range(LAYERS):
        block = f"model.layers.{layer}"
        for name, outputs, inputs in (
            ("self_attn.q_proj", HEADS * DEPTH, WIDTH),
            ("self_attn.k_proj", KEY_HEADS * DEPTH, WIDTH),
            ("self_attn.v_proj", KEY_HEADS * DEPTH, WIDTH),
            ("self_attn.o_proj", WIDTH, HEADS * DEPTH),
            ("mlp.router", EXPERTS, WIDTH),
        ):
            tensors[f"{block}.{name}.weight"] = normal(inputs**-0.5, outputs, inputs)
            tensors[f"{block}.{name}.bias"] = normal(0.3, outputs)
        tensors |= {
            f"{block}.self_attn.sinks": normal(1.5, HEADS, mean=3),
            f"{block}.input_layernorm.weight": normal(0.2, WIDTH, mean=1),
            f"{block}.post_attention_layernorm.weight": normal(0.2, WIDTH, mean=1),
            f"{block}.mlp.experts.gate_up_proj": normal(0.6, EXPERTS, WIDTH, 2 * INNER),
            f"{block}.mlp.experts.gate_up_proj_bias": normal(1, EXPERTS, 2 * INNER),
            f"{block}.mlp.experts.down_proj": normal(0.01, EXPERTS, INNER, WIDTH),
            f"{block}.mlp.experts.down_proj_bias": normal(0.3, EXPERTS, WIDTH),
        }
    return tensors | {
        "model.norm.weight": normal(0.2, WIDTH, mean=1),
        "score.weight": normal(0.5, labels, WIDTH),
        "score.bias": np.zeros(labels, np.float32),
    }


def _as_opf(tensors, interleaved):
    def paired(value):
        return np.stack(np.split(value, 2, axis=-1), axis=-1).reshape(value.shape) if interleaved else value

    result = {
        "embedding.weight": tensors["model.embed_tokens.weight"],
        "norm.scale": tensors["model.norm.weight"],
        "unembedding.weight": tensors["score.weight"],
    }
    for layer in range(LAYERS):
        old, new = f"model.layers.{layer}", f"block.{layer}"
        for part, suffix in (("weight", ""), ("bias", "_bias")):
            joined = np.concatenate([tensors[f"{old}.self_attn.{letter}_proj.{part}"] for letter in "qkv"])
            result |= {
                f"{new}.attn.qkv.{part}": joined,
                f"{new}.attn.out.{part}": tensors[f"{old}.self_attn.o_proj.{part}"],
                f"{new}.mlp.gate.{part}": tensors[f"{old}.mlp.router.{part}"],
                f"{new}.mlp.swiglu.{part}": paired(tensors[f"{old}.mlp.experts.gate_up_proj{suffix}"]),
                f"{new}.mlp.out.{part}": tensors[f"{old}.mlp.experts.down_proj{suffix}"],
            }
        result |= {
            f"{new}.attn.sinks": tensors[f"{old}.self_attn.sinks"] / np.float32(math.log(2)),
            f"{new}.attn.norm.scale": tensors[f"{old}.input_layernorm.weight"],
            f"{new}.mlp.norm.scale": tensors[f"{old}.post_attention_layernorm.weight"],
        }
    return result
