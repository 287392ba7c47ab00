"""Export PyTorch models as the publishers of PII-Tracer and AstrLink Guard did."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pii_manifests  # noqa: F401  (turns telemetry off)

# isort: split
import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from benchmarks.tuning import int4


class Tagger(torch.nn.Module):
    """A decoder-style backbone under PII-Tracer's two heads."""

    def __init__(self, backbone: Any, head: torch.nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head
        self.sensitivity = torch.nn.Linear(backbone.config.hidden_size, 1)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        states = self.backbone(input_ids=input_ids, attention_mask=attention_mask, use_cache=False)[0]
        weights = attention_mask[..., None].float()
        states = states * weights
        return self.head(states), self.sensitivity(states.sum(1) / weights.sum(1)).squeeze(-1)


def export(model: torch.nn.Module, inputs: list[str], outputs: list[str], *, dynamo: bool) -> onnx.ModelProto:
    """Trace at batch 1 with dynamic axes: by `torch.export` at opset 18, or by TorchScript at 17."""
    example = tuple(torch.full((1, 9), int(name != "token_type_ids")) for name in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "model.onnx")
        program = torch.onnx.export(
            model.eval(),
            example,
            None if dynamo else path,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "batch", 1: "sequence"} for name in inputs},
            opset_version=18 if dynamo else 17,
            dynamo=dynamo,
            verbose=False,
        )
        if program is not None:
            program.save(path, external_data=True)
        return onnx.load(path)


def export_int4(model: Tagger, sample: list[int], *, dynamo: bool = True, rank: int = 64) -> onnx.ModelProto:
    """PII-Tracer's recipe. The residuals are fitted to the activations of the tokens in `sample`."""
    # The exporter renames weights, so they are known again by their first values.
    seen: dict[bytes, int4.Floats] = {}

    def record(layer: torch.nn.Linear, arguments: tuple[torch.Tensor, ...]) -> None:
        seen[layer.weight[0, :16].numpy().tobytes()] = arguments[0][0].numpy()

    layers = [layer for layer in model.backbone.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    model.eval().requires_grad_(False)(torch.tensor([sample]), torch.ones(1, len(sample), dtype=torch.long))
    for hook in hooks:
        hook.remove()

    graph = export(model, ["input_ids", "attention_mask"], ["logits", "sensitivity_logits"], dynamo=dynamo)
    activations = {}
    for tensor in graph.graph.initializer:
        if len(tensor.dims) == 2:
            start = np.ascontiguousarray(onnx.numpy_helper.to_array(tensor)[:16, 0]).tobytes()
            if start in seen:
                activations[tensor.name] = seen[start]
    assert len(activations) == len(layers)
    int4.quantise(graph, activations, rank)
    return graph


def export_int8(model: torch.nn.Module, *, per_channel: bool = True) -> onnx.ModelProto:
    """An encoder under ONNX Runtime's dynamic quantisation, which scales activations by tensor."""
    graph = export(model, ["input_ids", "attention_mask", "token_type_ids"], ["logits"], dynamo=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        logging.disable(logging.WARNING)
        try:
            # Seven bits, since products of full-range weights saturate on x86 without VNNI.
            quantize_dynamic(
                graph, path, per_channel=per_channel, reduce_range=True, weight_type=QuantType.QInt8
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(path)


def save(model: onnx.ModelProto, path: Path) -> None:
    """With the weights beside the graph, in `<name>.data`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = path.with_name(f"{path.name}.data")
    data.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=data.name)
