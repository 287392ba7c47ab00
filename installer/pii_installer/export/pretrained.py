"""Loading a checkpoint with Transformers, which needs the `train` extra."""

import importlib.util
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pii_installer.export.files import TOKENIZER
from pii_manifests import ModelError, PiiError

if TYPE_CHECKING:
    from tokenizers import Tokenizer
    from transformers import PreTrainedModel


def require_extra() -> None:
    """Raise unless the `train` extra is installed."""
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers", "faker")):
        raise PiiError("this needs the `train` extra; run `pip install 'pii-worker[train]'`")


def load_classifier(folder: Path) -> tuple["PreTrainedModel", set[str]]:
    """The model in `folder`, and the names of the weights that it lacks. No code or pickle is loaded."""
    import torch
    from transformers import AutoModelForTokenClassification

    with failing_as("load the checkpoint as a token classifier"):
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
    """The tokenizer in `folder`, with truncation and padding turned off."""
    from tokenizers import Tokenizer
    from transformers import AutoTokenizer

    with failing_as("load the tokenizer"):
        if (folder / TOKENIZER).is_file():
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        else:
            wrapper = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
            tokenizer = wrapper.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def input_names(model: "PreTrainedModel") -> list[str]:
    """The names of the inputs that a graph of `model` takes."""
    has_types = getattr(model.config, "type_vocab_size", 0) > 1
    return ["input_ids", "attention_mask", *(["token_type_ids"] if has_types else [])]


@contextmanager
def failing_as(action: str) -> Iterator[None]:
    """Silence the libraries' advice, and turn any of their exceptions into "cannot `action`"."""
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
