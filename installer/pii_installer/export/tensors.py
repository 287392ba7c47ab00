"""Reading a checkpoint's tensors one at a time, without torch, with errors that name the tensor."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets NumPy hold BF16)
import numpy as np
from safetensors import SafetensorError, safe_open

from pii_installer.export.files import CONFIG
from pii_installer.onnx.builder import Array, Floats
from pii_installer.sources.source import Source
from pii_manifests import ModelError

_TYPES = ("F32", "F16", "BF16", "BOOL")


class Tensors:
    """The tensors in the safetensors files among `paths` of `source`, for a model of this many `layers`."""

    def __init__(self, source: Source, paths: Iterable[str], layers: int) -> None:
        self._files: dict[str, Path] = {}
        for file in [source.fetch(path) for path in paths if path.endswith(".safetensors")]:
            with _opened(file) as tensors:
                names = tensors.keys()
            if repeated := self._files.keys() & names:
                other = self._files[min(repeated)].name
                raise ModelError(
                    "invalid_model",
                    f"{file.name} and {other} both hold {min(repeated)}; remove the older one",
                )
            self._files |= dict.fromkeys(names, file)
        if beyond := [name for name in self._files if f".{layers}." in name]:
            raise ModelError(
                "invalid_model",
                f"the weights have more layers than {CONFIG} says ({min(beyond)}); "
                "use the config saved with them",
            )

    def tensor(self, name: str) -> Array:
        """The tensor `name`, in the type in which it is stored."""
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

    def floats(self, name: str, *shape: int) -> Floats:
        """The tensor `name` in FP32. Raises unless it has this `shape` and only finite values."""
        value = self.tensor(name)
        if value.shape != shape:
            raise ModelError(
                "invalid_model",
                f"{name} has the shape {list(value.shape)}, but {CONFIG} gives it {list(shape)}; "
                "use the config that was saved with these weights",
            )
        result = value.astype(np.float32, copy=False)
        if not math.isfinite(result.sum(dtype=np.float32)):
            raise ModelError(
                "invalid_model", f"{name} holds values that are not finite; train the model again"
            )
        return result


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        with safe_open(file, framework="numpy") as tensors:
            yield tensors
    except SafetensorError:
        raise ModelError(
            "invalid_model", f"{file.name} is not a safetensors file, or is cut short; get the file again"
        ) from None
