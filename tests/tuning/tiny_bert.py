"""A BERT with seeded weights, for the graphs that `bert.build` writes and that it used to write."""

import numpy as np

WIDTH = 16
CONFIG = {"model_type": "bert", "num_hidden_layers": 2, "num_attention_heads": 2, "layer_norm_eps": 1e-12}
INPUTS = ["input_ids", "attention_mask"]


def weights():
    tables = {"word_embeddings": 256, "position_embeddings": 64, "token_type_embeddings": 1}
    shapes = {f"bert.embeddings.{name}.weight": (rows, WIDTH) for name, rows in tables.items()}
    parts = {"classifier": (5, WIDTH), "bert.embeddings.LayerNorm": (WIDTH,)}
    for layer in range(CONFIG["num_hidden_layers"]):
        block = f"bert.encoder.layer.{layer}"
        parts |= {f"{block}.attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")}
        for name in ("attention.output", "intermediate", "output"):
            parts[f"{block}.{name}.dense"] = (WIDTH, WIDTH)
        parts |= {f"{block}.{name}.LayerNorm": (WIDTH,) for name in ("attention.output", "output")}
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.RandomState(0)
    return {
        name: random.normal(name.endswith("LayerNorm.weight"), 0.3, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
