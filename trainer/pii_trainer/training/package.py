"""A trained model as a folder that pii-install takes: graph, descriptor and checksums."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from tokenizers import Tokenizer
from transformers import PreTrainedModel

from pii_installer import export
from pii_installer.export.files import WEIGHTS
from pii_installer.sources.checksums import SUMS_FILE
from pii_manifests import EXTRA_KINDS, KINDS, PiiError, documents
from pii_manifests.descriptor import Descriptor, Variant
from pii_manifests.families import TOKEN_CLASSIFIER
from pii_manifests.files import sha256_file, write_atomically
from pii_manifests.values import MANIFEST_NAME, MAX_WINDOW, InputNames
from pii_trainer.training.options import ParamDtype
from pii_trainer.training.windows import kinds_of
from pii_worker.model.tags import bioes_labels

_DTYPES = {"bf16": torch.bfloat16, "fp32": torch.float32}


@dataclass(frozen=True)
class Saving:
    """How pii-train saves a model.

    Attributes:
        category_version: `opf`'s name for its set of classes.
        dtype: The type of `model.safetensors`. With None, weights keep theirs, and an encoder gets none.
        reported: The kinds that are on by default.
    """

    category_version: str
    dtype: ParamDtype | None
    reported: frozenset[str]

    def write(self, tensors: Mapping[str, torch.Tensor], inherited: torch.dtype, folder: Path) -> None:
        """Write `tensors` to `folder`, which has the model's config. `inherited` is the base's type."""
        dtype = self.dtype and _DTYPES.get(self.dtype, inherited)
        try:
            save_file(
                {name: one.to(dtype or one.dtype).contiguous() for name, one in tensors.items()},
                folder / WEIGHTS,
                {"format": "pt"},
            )
        except SafetensorError as error:
            raise PiiError(
                f"cannot write {folder / WEIGHTS} ({error}); free some disk space, and add --resume"
            ) from None
        shutil.copymode(folder / export.CONFIG, folder / WEIGHTS)  # The library leaves its file private.

    def config(self, classes: Sequence[str], inherited: torch.dtype) -> dict[str, object]:
        """The keys that `opf train` sets in the config of a model with these `classes`."""
        tags = bioes_labels(classes)
        return {
            "param_dtype": str(_DTYPES.get(self.dtype or "inherit", inherited)).removeprefix("torch."),
            "num_labels": len(tags),
            "category_version": self.category_version,
            "span_class_names": ["O", *classes],
            "ner_class_names": tags,
        }


def tags_of(model: PreTrainedModel) -> list[str]:
    """The names of `model`'s tags, in the order of its logits."""
    names = {int(index): name for index, name in (model.config.id2label or {}).items()}
    return [names[index] for index in sorted(names)]


def write_sums(folder: Path, files: Iterable[str]) -> None:
    """Write the checksum file for these `files` in `folder`."""
    sums = "".join(f"{sha256_file(folder / file)}  {file}\n" for file in sorted(files))
    write_atomically(folder / SUMS_FILE, sums.encode())


def write_package(
    model: PreTrainedModel,
    tokenizer: Tokenizer,
    folder: Path,
    *,
    name: str,
    window: int,
    min_score: Mapping[str, float],
    notices: Mapping[str, bytes],
    license: str | None = None,
    saving: Saving | None = None,
    dither: bool = False,
) -> None:
    """`notices` are licence files, by name. The descriptor is written last, so it marks a whole folder."""
    kinds = kinds_of(tags_of(model))
    reported = saving.reported if saving else set(kinds) - set(EXTRA_KINDS)
    own_kinds = [kind for kind in kinds if kind in reported and kind not in KINDS]
    model.config.pii_worker = {"min_score": dict(min_score), "kinds": own_kinds}
    export.write_model(model, tokenizer, folder, dither=dither)
    for file, content in notices.items():
        write_atomically(folder / file, content)
    files = [export.GRAPH, export.CONFIG, export.TOKENIZER, *notices]
    if saving:
        config = documents.read_json(folder / export.CONFIG, documents.MAX_CONFIG_BYTES)
        config |= saving.config(kinds, model.dtype)
        write_atomically(
            folder / export.CONFIG, json.dumps(config, indent=2, sort_keys=True).encode() + b"\n"
        )
        if saving.dtype:
            saving.write(model.state_dict(), model.dtype, folder)
            files.append(WEIGHTS)
    write_sums(folder, files)
    has_types = "token_type_ids" in export.input_names(model)
    variant = Variant(
        id="cpu_int8",
        name="CPU INT8",
        quantization="int8",
        recommended=True,
        model_path=export.GRAPH,
        tokenizer_path=export.TOKENIZER,
        config_path=export.CONFIG,
        tag_scheme="bioes",
        window=window,
        stride=window // 6,
        max_request_tokens=MAX_WINDOW,
        input_names=InputNames(token_type_ids="token_type_ids" if has_types else None),
        output_name="logits",
    )
    descriptor = Descriptor(
        version=1, name=name, license=license, adapter=TOKEN_CLASSIFIER.adapter, variants=(variant,)
    )
    write_atomically(folder / MANIFEST_NAME, documents.encode(descriptor))
