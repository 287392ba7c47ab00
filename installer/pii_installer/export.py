"""From a Hugging Face token classifier to an INT8 ONNX graph. Only this module needs the `train` extra."""

import importlib.util
import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pii_installer import bert_graph
from pii_manifests import ModelError, PiiError

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedModel

GRAPH = "model_int8.onnx"
CONFIG = "config.json"
TOKENIZER = "tokenizer.json"

# Protocol Buffers cannot hold a message of 2 GiB.
_MOST_GRAPH_BYTES = 2_000_000_000


def require_extra() -> None:
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers", "faker")):
        raise PiiError("this needs the `train` extra; run `pip install 'pii-worker[train]'`")


def export_int8(source_folder: Path, out_folder: Path) -> None:
    """Write graph, config and tokenizer for the safetensors checkpoint in `source_folder`."""
    require_extra()
    model, untrained = load_classifier(source_folder)
    if untrained:
        raise ModelError(
            "unsupported_model",
            f"the checkpoint lacks {min(untrained)}, so it is not a trained token classifier; "
            "train it with `pii-train --base`",
        )
    write_model(model, load_tokenizer(source_folder), out_folder)


def load_classifier(folder: Path) -> tuple["PreTrainedModel", set[str]]:
    """The model, and the names of the weights that the checkpoint lacks. No code or pickle is loaded."""
    import torch
    from transformers import AutoModelForTokenClassification

    with _failing_as("load the checkpoint as a token classifier"):
        model, report = AutoModelForTokenClassification.from_pretrained(
            folder,
            dtype=torch.float32,
            local_files_only=True,
            output_loading_info=True,
            trust_remote_code=False,
            use_safetensors=True,
        )
    return model, set(report["missing_keys"])


def load_tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer
    from transformers import AutoTokenizer

    with _failing_as("load the tokenizer"):
        if (folder / TOKENIZER).is_file():
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        else:
            wrapper = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
            tokenizer = wrapper.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def input_names(model: "PreTrainedModel") -> list[str]:
    has_types = getattr(model.config, "type_vocab_size", 0) > 1
    return ["input_ids", "attention_mask", *(["token_type_ids"] if has_types else [])]


def write_model(model: "PreTrainedModel", tokenizer: "Tokenizer", folder: Path) -> None:
    config = model.config.to_dict()
    is_bert = bert_graph.fits(config)
    if model.num_parameters() * (1 if is_bert else 4) > _MOST_GRAPH_BYTES:
        raise ModelError(
            "unsupported_model", "the model is too large to export here; use an ONNX export of it"
        )
    folder.mkdir(parents=True, exist_ok=True)
    model.cpu().eval()
    if is_bert:
        weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        (folder / GRAPH).write_bytes(
            bert_graph.build(config, weights, input_names(model)).SerializeToString()
        )
    else:
        _trace(model, folder / GRAPH)
    # The name would be a path on the exporting machine.
    config.pop("_name_or_path", None)
    config["architectures"] = [type(model).__name__]
    text = json.dumps(config, indent=2, sort_keys=True) + "\n"
    (folder / CONFIG).write_text(text, encoding="utf-8", newline="\n")
    tokenizer.save(str(folder / TOKENIZER), pretty=False)


def _trace(model: "PreTrainedModel", path: Path) -> None:
    """Any other architecture: PyTorch's exporter, then ONNX Runtime's quantiser."""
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
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, _failing_as("export this architecture"):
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


@contextmanager
def _failing_as(action: str) -> Iterator[None]:
    """Silence the libraries' advice, and turn their many exceptions into one of ours."""
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    previous = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error).strip().partition("\n")[0][:200]
        raise ModelError(
            "unsupported_model",
            f"cannot {action} ({type(error).__name__}: {cause}); "
            "use a model that Transformers loads from safetensors without custom code",
        ) from None
    finally:
        logging.disable(previous)
