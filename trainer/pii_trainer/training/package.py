"""A trained model as a folder that pii-install takes: graph, descriptor and checksums."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from tokenizers import Tokenizer
from transformers import PreTrainedModel

from pii_installer import export
from pii_installer.sources.checksums import SUMS_FILE
from pii_manifests import KINDS, documents
from pii_manifests.descriptor import Descriptor, Variant
from pii_manifests.families import TOKEN_CLASSIFIER
from pii_manifests.files import sha256_file, write_atomically
from pii_manifests.values import MANIFEST_NAME, MAX_WINDOW, InputNames
from pii_trainer.training.windows import kinds_of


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
) -> None:
    """`notices` are licence files, by name. The descriptor is written last, so it marks a whole folder."""
    own_kinds = [kind for kind in kinds_of(tags_of(model)) if kind not in KINDS]
    model.config.pii_worker = {"min_score": dict(min_score), "kinds": own_kinds}
    export.write_model(model, tokenizer, folder)
    for file, content in notices.items():
        write_atomically(folder / file, content)
    write_sums(folder, [export.GRAPH, export.CONFIG, export.TOKENIZER, *notices])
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
