"""Any other architecture: PyTorch's exporter, then the INT8 conversion that ONNX Runtime ships."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from pii_installer.export.pretrained import failing_as, input_names

if TYPE_CHECKING:
    from transformers import PreTrainedModel


def write_graph(model: "PreTrainedModel", path: Path) -> None:
    """Trace `model`, and write its INT8 graph to `path`."""
    import torch
    from onnxruntime.quantization import quantize_dynamic

    names = input_names(model)

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            logits: torch.Tensor = self.model(**dict(zip(names, inputs, strict=True))).logits
            return logits

    # With no padding in the sample, the trace would leave the mask out.
    mask = torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
    sample = (mask * 5, mask, mask * 0)[: len(names)]
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, failing_as("export this architecture"):
        traced = Path(scratch) / "model.onnx"
        model.set_attn_implementation("eager")
        torch.onnx.export(
            Logits().eval(),
            sample,
            traced,
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in (*names, "logits")},
            opset_version=17,
            dynamo=False,
        )
        # Seven bits, since products of eight saturate on x86 without VNNI.
        quantize_dynamic(traced, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
