"""Reading Privacy Filter's tensors one at a time, from Transformers' layout or from `opf`'s.

Tensors are asked for by Transformers' names. `opf` names them otherwise, and differs in four more ways: it
joins q, k and v, keeps attention sinks as logarithms to base 2, has no bias in its head, and may interleave
each expert's gate and up columns.
"""

import math
import re
from pathlib import Path

import numpy as np

from pii_installer.export import files
from pii_installer.export.privacy_filter.config import architecture, is_opf_form, standard_config
from pii_installer.export.tensors import Tensors
from pii_installer.onnx.builder import Array
from pii_installer.sources.folder import flat_folder
from pii_installer.sources.source import Source, read_object

_OPF_NAMES = (
    (r"model\.embed_tokens", "embedding"),
    (r"model\.norm\.weight", "norm.scale"),
    (r"score", "unembedding"),
    (r"model\.layers", "block"),
    (r"input_layernorm\.weight", "attn.norm.scale"),
    (r"post_attention_layernorm\.weight", "mlp.norm.scale"),
    (r"self_attn\.[qkv]_proj", "attn.qkv"),
    (r"self_attn\.o_proj", "attn.out"),
    (r"self_attn", "attn"),
    (r"router", "gate"),
    (r"experts\.gate_up_proj_bias", "swiglu.bias"),
    (r"experts\.gate_up_proj", "swiglu.weight"),
    (r"experts\.down_proj_bias", "out.bias"),
    (r"experts\.down_proj", "out.weight"),
)


def weight_files(source: Source) -> list[str]:
    """The files of `source` that hold the weights. `opf` reads every safetensors file, with no index."""
    if is_opf_form(read_object(source, files.CONFIG)):
        return sorted(path for path in source.paths if path.endswith(".safetensors") and "/" not in path)
    return files.weight_files(source)


class Checkpoint(Tensors):
    """The checkpoint in `folder`, in either layout. Raises `ModelError` if it is not a valid one.

    Attributes:
        config: Its config, in Transformers' form.
        architecture: The sizes in that config.
    """

    def __init__(self, folder: Path) -> None:
        source = flat_folder(folder)
        stored = read_object(source, files.CONFIG)
        self.config = standard_config(stored)
        self.architecture = architecture(self.config)
        self._is_opf = is_opf_form(stored)
        self._interleaved = bool(stored.get("packed_geglu"))
        super().__init__(source, weight_files(source), self.architecture.num_hidden_layers)

    def tensor(self, name: str) -> Array:
        """The tensor that Transformers calls `name`, in the type in which it is stored."""
        if not self._is_opf:
            return super().tensor(name)
        if name == "score.bias":
            return np.zeros(len(self.architecture.id2label), np.float32)
        stored_name = name
        for pattern, replacement in _OPF_NAMES:
            stored_name = re.sub(pattern, replacement, stored_name)
        value = super().tensor(stored_name)
        if projection := re.search(r"([qkv])_proj", name):
            sizes = self.architecture
            ends = np.cumsum([sizes.num_attention_heads, sizes.num_key_value_heads]) * sizes.head_dim
            return np.split(value, ends)["qkv".index(projection[1])]
        if name.endswith("sinks"):
            return value.astype(np.float32) * np.float32(math.log(2))
        if "gate_up_proj" in name and self._interleaved:
            return np.concatenate([value[..., 0::2], value[..., 1::2]], axis=-1)
        return value
