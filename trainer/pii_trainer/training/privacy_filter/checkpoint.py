"""Reading Privacy Filter as a base, and writing it back as a checkpoint in Transformers' layout.

Training speaks of kinds, and the checkpoint of classes. The eight published classes stand for our kinds, as
`secret` does for `common_secret`, and get their own names back when the model is written, so that its output
still suits a script written for `opf`. Any other class is a kind of its own.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import ml_dtypes
import numpy as np
import torch

from pii_installer import export
from pii_installer.export import CONFIG, TOKENIZER
from pii_installer.export.files import CALIBRATION, WEIGHTS
from pii_installer.export.privacy_filter import Checkpoint
from pii_installer.sources import checksums, hub
from pii_manifests import ModelError, PiiError, catalog
from pii_manifests.files import write_atomically
from pii_trainer.training.base import Base
from pii_trainer.training.labels import kind_of_class
from pii_trainer.training.package import Saving, tags_of, write_sums
from pii_trainer.training.windows import kinds_of
from pii_worker.model.adapters.openai import ENTITIES
from pii_worker.model.tags import bioes_labels, parse_tags

if TYPE_CHECKING:
    from pii_trainer.training.privacy_filter.network import Network

PUBLISHED_NAMES = ("privacy-filter", "openai/privacy-filter")

# Four times the reach of a layer's attention. Transformers computes attention densely, so more costs more.
_WINDOW = 512


@dataclass(frozen=True)
class _Loaded(Base):
    """`config` is the checkpoint's, in Transformers' form. `classes` gives each kind's name in it."""

    config: dict[str, Any]
    classes: dict[str, str]


def load_published() -> Base:
    """OpenAI's weights, downloaded to the Hugging Face cache if need be and checked against the catalog."""
    return load(hub.cached_files(catalog.default(PUBLISHED_NAMES[0])))


def load(folder: Path) -> Base:
    """The checkpoint in `folder`, which may be in Transformers' layout or in `opf`'s."""
    try:
        from transformers import OpenAIPrivacyFilterConfig

        from pii_trainer.training.privacy_filter.network import Network
    except ImportError:
        raise PiiError(
            "this base needs Transformers 5.6 or later; run `pip install -U transformers`"
        ) from None
    if not any(folder.glob("*.safetensors")):
        raise ModelError(
            "unsupported_model",
            f"{folder} has no safetensors weights, and a Privacy Filter graph cannot be trained; "
            "give --base privacy-filter, or the checkpoint that the graph was made from",
        )
    checksums.verify_sums(folder)
    stored = Checkpoint(folder)
    config = OpenAIPrivacyFilterConfig.from_dict(dict(stored.config))
    names = {int(row): tag for row, tag in (config.id2label or {}).items()}
    tags = [names[row] for row in sorted(names)]
    entities = parse_tags(tags, "bioes").entities
    classes = {kind_of_class(name): name for name in entities}
    if len(classes) < len(entities):
        raise ModelError("unsupported_model", f"two classes in {folder / CONFIG} are one kind; rename one")
    rows = [tags.index(tag) for tag in bioes_labels(entities)]

    def read(name: str) -> torch.Tensor:
        value = stored.tensor(name)
        value = np.ascontiguousarray(value[rows] if name.startswith("score.") else value)
        if value.dtype == ml_dtypes.bfloat16:  # PyTorch does not know NumPy's form of it.
            return torch.from_numpy(value.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(value)

    has_tokenizer = (folder / TOKENIZER).is_file()
    tokenizer = export.load_tokenizer(
        folder if has_tokenizer else hub.cached_files(catalog.default(PUBLISHED_NAMES[0]), [TOKENIZER])
    )
    if tokenizer.get_vocab_size() > config.vocab_size:
        raise ModelError(
            "invalid_model",
            f"the tokenizer has more tokens than the base; put its own {TOKENIZER} in {folder}",
        )
    tokenizer.encode_special_tokens = True  # As in the worker, `<|endoftext|>` in a text is only text.
    carried = sorted([*folder.glob("LICENSE*"), *folder.glob("NOTICE*"), folder / CALIBRATION])
    return _Loaded(
        model=Network(config, read),
        tokenizer=tokenizer,
        kinds=tuple(classes),
        window=_WINDOW,
        min_score=dict((stored.config.get("pii_worker") or {}).get("min_score", {})),
        notices={file.name: file.read_bytes() for file in carried if file.is_file()},
        own_kinds=tuple(kind for kind, name in classes.items() if name not in ENTITIES),
        category_version=stored.config.get("category_version")
        or ("v2" if entities == ENTITIES else "custom"),
        config=stored.config,
        classes=classes,
    )


def write(base: Base, folder: Path, saving: Saving) -> None:
    """Save `base`, which `load` made, in `folder`, as `saving` asks."""
    assert isinstance(base, _Loaded)
    names = {kind_of_class(name): name for name in ENTITIES} | base.classes
    classes = [names.get(kind, kind) for kind in kinds_of(tags_of(base.model))]
    tags = bioes_labels(classes)
    # Unless a type is asked for, trained weights stay in FP32: BF16 would round away their smaller changes.
    tensors = cast("Network", base.model).tensors()
    inherited = tensors["model.embed_tokens.weight"].dtype
    base.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    for name, content in base.notices.items():
        write_atomically(folder / name, content)
    config = {
        **base.config,
        **saving.config(classes, inherited),
        "id2label": dict(enumerate(tags)),
        "label2id": {tag: row for row, tag in enumerate(tags)},
        "pii_worker": {
            "min_score": base.min_score,
            "kinds": [name for name in classes if name not in ENTITIES and name == kind_of_class(name)],
        },
    }
    write_atomically(folder / CONFIG, json.dumps(config, indent=2).encode() + b"\n")
    saving.write(tensors, inherited, folder)
    write_sums(folder, [CONFIG, TOKENIZER, WEIGHTS, *base.notices])
