"""Reading Privacy Filter's tensors one at a time, from Transformers' layout or from `opf`'s.

Tensors are asked for by Transformers' names. `opf` names them otherwise, and differs in four more ways: it
joins q, k and v, keeps attention sinks as logarithms to base 2, has no bias in its head, and may interleave
each expert's gate and up columns.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from pii_installer.export import files
from pii_installer.export.privacy_filter.config import architecture, is_opf_form, standard_config
from pii_installer.onnx.builder import Array, Floats
from pii_installer.sources.folder import Folder
from pii_installer.sources.source import Source, read_object
from pii_manifests import ModelError

# Importing ml_dtypes is also what lets NumPy hold BF16.
_TYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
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


class Checkpoint:
    """The checkpoint in `folder`, in either layout. Raises `ModelError` if it is not a valid one.

    Attributes:
        config: Its config, in Transformers' form.
        architecture: The sizes in that config.
    """

    def __init__(self, folder: Path) -> None:
        source = Folder(folder, frozenset(path.name for path in folder.glob("[!.]*")))
        stored = read_object(source, files.CONFIG)
        self.config = standard_config(stored)
        self.architecture = architecture(self.config)
        self._is_opf = is_opf_form(stored)
        self._interleaved = bool(stored.get("packed_geglu"))
        self._files: dict[str, Path] = {}
        for file in [source.fetch(path) for path in weight_files(source) if path.endswith(".safetensors")]:
            with _opened(file) as tensors:
                names = tensors.keys()
            if repeated := self._files.keys() & names:
                other = self._files[min(repeated)].name
                raise ModelError(
                    "invalid_model",
                    f"{file.name} and {other} both hold {min(repeated)}; remove the older one",
                )
            self._files |= dict.fromkeys(names, file)
        if any(f".{self.architecture.num_hidden_layers}." in name for name in self._files):
            raise ModelError(
                "invalid_model",
                f"the weights have more layers than {files.CONFIG} says; use the config saved with them",
            )

    def tensor(self, name: str) -> Array:
        """The tensor that Transformers calls `name`, in the type in which it is stored."""
        if not self._is_opf:
            return self._read(name)
        if name == "score.bias":
            return np.zeros(len(self.architecture.id2label), np.float32)
        stored_name = name
        for pattern, replacement in _OPF_NAMES:
            stored_name = re.sub(pattern, replacement, stored_name)
        value = self._read(stored_name)
        if projection := re.search(r"([qkv])_proj", name):
            sizes = self.architecture
            ends = np.cumsum([sizes.num_attention_heads, sizes.num_key_value_heads]) * sizes.head_dim
            return np.split(value, ends)["qkv".index(projection[1])]
        if name.endswith("sinks"):
            return value.astype(np.float32) * np.float32(math.log(2))
        if "gate_up_proj" in name and self._interleaved:
            return np.concatenate([value[..., 0::2], value[..., 1::2]], axis=-1)
        return value

    def floats(self, name: str, *shape: int) -> Floats:
        """The tensor `name` in FP32. Raises unless it has this `shape` and only finite values."""
        value = self.tensor(name)
        if value.shape != shape:
            raise ModelError(
                "invalid_model",
                f"{name} has the shape {list(value.shape)}, but {files.CONFIG} gives it {list(shape)}; "
                "use the config that was saved with these weights",
            )
        result = value.astype(np.float32, copy=False)
        if not math.isfinite(result.sum(dtype=np.float32)):
            raise ModelError(
                "invalid_model", f"{name} holds values that are not finite; train the model again"
            )
        return result

    def _read(self, name: str) -> Array:
        if f"{name}.blocks" in self._files:
            raise ModelError(
                "unsupported_model", f"{name} is stored in MXFP4; save the model in BF16 or FP32"
            )
        if name not in self._files:
            raise ModelError(
                "invalid_model", f"the checkpoint lacks {name}; get the whole model and try again"
            )
        # Opened for each tensor, since all that has been read stays in memory until the file is closed.
        with _opened(self._files[name]) as tensors:
            stored_type = tensors.get_slice(name).get_dtype()
            if stored_type not in _TYPES:
                raise ModelError(
                    "unsupported_model", f"{name} is stored as {stored_type}; save the model in BF16 or FP32"
                )
            value: Array = tensors.get_tensor(name)
        return value


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        with safe_open(file, framework="numpy") as tensors:
            yield tensors
    except SafetensorError:
        raise ModelError(
            "invalid_model", f"{file.name} is not a safetensors file, or is cut short; get the file again"
        ) from None
