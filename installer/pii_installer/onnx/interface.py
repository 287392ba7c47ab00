"""What an ONNX graph says about itself, read without running it or loading its external data."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import onnx

from pii_manifests import ModelError
from pii_manifests.values import InputNames, is_inner_path


@dataclass(frozen=True)
class Interface:
    """What the graph at `path` takes and gives, and which files it reads."""

    path: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    """Those that can hold a row of scores for each token."""
    fixed_length: int | None
    external_data: dict[str, int]
    """Each file that holds weights, and the least size that it must have."""


def read_interface(file: Path, path: str) -> Interface:
    """The graph in `file`, which is at `path` in its model's folder."""
    model = onnx.ModelProto()
    try:
        model.ParseFromString(file.read_bytes())
    except (OSError, MemoryError):
        raise
    except Exception:  # Each protobuf backend has its own error.
        model.Clear()
    if not model.graph.output:
        raise ModelError("invalid_model", f"{path} is not an ONNX graph, or is cut short; get the file again")
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    lengths = [dims[1].dim_value for value in inputs if len(dims := value.type.tensor_type.shape.dim) == 2]
    return Interface(
        path=path,
        inputs=tuple(value.name for value in inputs),
        outputs=tuple(v.name for v in model.graph.output if len(v.type.tensor_type.shape.dim) in (0, 3)),
        fixed_length=next((length for length in lengths if length > 0), None),
        external_data=_external_data(model, path),
    )


def input_names(graph: Interface) -> InputNames:
    """The role of each input of `graph`, told by its name. Raises if one cannot be fed."""
    roles: dict[str, str] = {}
    for name in graph.inputs:
        role = _role(name.lower())
        if role is None or roles.setdefault(role, name) != name:
            _refuse(graph, f"takes the input {name!r}, which is not token ids, a mask or token types")
    if not {"input_ids", "attention_mask"} <= roles.keys():
        _refuse(graph, "does not take both token ids and an attention mask")
    return InputNames(**roles)


def output_name(graph: Interface) -> str:
    """The output of `graph` that holds the logits. Raises if that is unclear."""
    if "logits" in graph.outputs:
        return "logits"
    if len(graph.outputs) != 1:
        _refuse(graph, "has no single output of shape [batch, tokens, labels]")
    return graph.outputs[0]


def _role(name: str) -> str | None:
    if "mask" in name:
        return "attention_mask"
    if "type" in name or "segment" in name:
        return "token_type_ids"
    if "position" not in name and any(word in name for word in ("ids", "token", "input")):
        return "input_ids"
    return None


def _refuse(graph: Interface, fault: str) -> NoReturn:
    raise ModelError(
        "unsupported_model",
        f"{graph.path} {fault}; export it as a token classifier, or name its tensors in astrlink-model.json",
    )


def _external_data(model: onnx.ModelProto, path: str) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for tensor in _tensors(model):
        numbers = [entry.value for entry in tensor.external_data if entry.key in ("offset", "length")]
        end = sum(int(number) for number in numbers if number.isdecimal())
        for entry in tensor.external_data:
            if entry.key != "location":
                continue
            if not isinstance(entry.value, str) or not is_inner_path(entry.value.removeprefix("./")):
                raise ModelError(
                    "invalid_model",
                    f"{path} reads external data from {entry.value!r}, which leads outside its folder; "
                    "get the model from a source that you trust",
                )
            location = posixpath.join(posixpath.dirname(path), entry.value.removeprefix("./"))
            sizes[location] = max(sizes.get(location, 0), end)
    return sizes


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Every tensor, wherever it is: initialisers, attributes, subgraphs, functions, sparse values."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)
