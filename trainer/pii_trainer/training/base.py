"""The model that training starts from: the built-in one, a folder, or a Hugging Face repository."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForTokenClassification, PreTrainedModel

from pii_installer import export
from pii_installer.export import bert
from pii_installer.sources.checksums import verify_sums
from pii_manifests import ModelError, PiiError, documents
from pii_manifests.descriptor import Descriptor
from pii_manifests.files import verify_files
from pii_manifests.values import MANIFEST_NAME
from pii_trainer.training.package import tags_of
from pii_trainer.training.windows import kinds_of
from pii_worker.model.loading import BUILTIN
from pii_worker.model.tags import bioes_labels

_REPOSITORY = re.compile(r"(?:[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*", re.ASCII)
_DATA_FILES = ["*.json", "model*.safetensors", "vocab.txt", "merges.txt", "*.model", "LICENSE*", "NOTICE*"]
_DEFAULT_WINDOW = 256
# In logits: how far a new tag starts behind O in a new head, and behind the tag that it is copied from.
_UNLIKELY = 4.0
_BEHIND = 1.5


@dataclass(frozen=True)
class Base:
    """`kinds` are those that the model already finds: none, unless pii-train made it.

    `own_kinds` are those of them that a user taught it, and `category_version` is `opf`'s name for the set.
    """

    model: PreTrainedModel
    tokenizer: Tokenizer
    kinds: tuple[str, ...]
    window: int
    min_score: dict[str, float]
    notices: dict[str, bytes]
    own_kinds: tuple[str, ...]
    category_version: str

    @property
    def longest_window(self) -> int:
        """How many tokens it has positions for."""
        config = self.model.config.to_dict()
        return int(config.get("max_position_embeddings", self.window)) - bert.first_position(config)


def locate(name: str) -> Path:
    """The folder of the base called `name`: `builtin`, a folder, or a repository, which is downloaded."""
    folder = BUILTIN if name == "builtin" else Path(name) if Path(name).is_dir() else fetch(name)
    if not (folder / export.CONFIG).is_file():
        raise ModelError("model_missing", f"{folder} has no {export.CONFIG}; name a model's folder in --base")
    return folder


def load_base(name: str) -> Base:
    """The BERT-like encoder called `name`, as `locate` understands it."""
    folder = locate(name)
    if any(folder.glob("*.safetensors")):
        model, window = _from_checkpoint(folder)
        if hasattr(model.config, "pii_worker") and (folder / MANIFEST_NAME).is_file():
            window = _verified_window(folder)
    else:
        model, window = _from_graph(folder)
    settings = getattr(model.config, "pii_worker", None)
    files = sorted([*folder.glob("LICENSE*"), *folder.glob("NOTICE*")])
    return Base(
        model,
        export.load_tokenizer(folder),
        tuple(kinds_of(tags_of(model))) if settings is not None else (),
        window,
        dict((settings or {}).get("min_score", {})),
        {file.name: file.read_bytes() for file in files if file.is_file()},
        tuple((settings or {}).get("kinds", ())),
        getattr(model.config, "category_version", "custom"),
    )


def fetch(repository: str) -> Path:
    """The cached folder of a Hugging Face `repository`, with its weights and tokenizer but no code."""
    remedy = (
        "give --base as builtin, privacy-filter, a folder, or a Hugging Face repository such as owner/name"
    )
    if not _REPOSITORY.fullmatch(repository):
        raise PiiError(f"there is no folder {repository}; {remedy}")
    try:
        return Path(snapshot_download(repository, allow_patterns=_DATA_FILES, ignore_patterns=["*/*"]))
    except Exception as error:
        raise PiiError(
            f"{repository} is not a folder and did not download ({type(error).__name__}); "
            f"check the network, and {remedy}"
        ) from None


def set_kinds(base: Base, kinds: Sequence[str], like: str = "account") -> tuple[int, int]:
    """Give the model a head for `kinds`. Returns how many rows it kept, and how many it copied from `like`.

    The kinds that it knows keep their rows. New ones start just behind the kind `like`, or else unlikely.
    """
    model, tags = base.model, bioes_labels(kinds)
    old = getattr(model, "classifier", None)
    if not isinstance(old, torch.nn.Linear):
        raise ModelError(
            "unsupported_model", "the base has no linear token classifier; use a BERT-like encoder"
        )
    known = bioes_labels(base.kinds) if base.kinds else []
    head = torch.nn.Linear(old.in_features, len(tags))
    with torch.no_grad():
        head.weight.normal_(std=0.02)
        head.bias.fill_(-_UNLIKELY)
        head.bias[0] = 0
        for row, tag in enumerate(tags):
            source = tag if tag in known else f"{tag[:2]}{like}"
            if source in known:
                head.weight[row] = old.weight[known.index(source)]
                head.bias[row] = old.bias[known.index(source)] - (0 if source == tag else _BEHIND)
    model.classifier = head
    model.config.id2label = dict(enumerate(tags))
    model.config.label2id = {tag: row for row, tag in enumerate(tags)}
    kept = len(set(tags).intersection(known))
    return kept, len(tags) - kept if like in base.kinds else 0


def _from_checkpoint(folder: Path) -> tuple[PreTrainedModel, int]:
    model, missing = export.load_classifier(folder)
    if lacking := sorted(name for name in missing if not name.startswith("classifier.")):
        raise ModelError("invalid_model", f"the base lacks the weights {lacking[0]}; use a whole encoder")
    # RoBERTa and its kin have two positions that no token can take.
    return model, min(
        _DEFAULT_WINDOW, getattr(model.config, "max_position_embeddings", _DEFAULT_WINDOW + 2) - 2
    )


def _from_graph(folder: Path) -> tuple[PreTrainedModel, int]:
    refusal = ModelError(
        "unsupported_model",
        f"{folder} has neither safetensors weights nor a BERT graph written by pii-train; "
        "give --base the checkpoint that it was made from",
    )
    if not (folder / MANIFEST_NAME).is_file() or not (folder / export.GRAPH).is_file():
        raise refusal
    window = _verified_window(folder)
    weights = bert.read_weights(folder / export.GRAPH)
    if weights is None:
        raise refusal
    model = AutoModelForTokenClassification.from_config(
        AutoConfig.from_pretrained(folder, trust_remote_code=False)
    )
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return model, window


def _verified_window(folder: Path) -> int:
    """The window of the model that pii-train wrote to `folder`, once its files are known to be intact."""
    document = documents.read(folder / MANIFEST_NAME)
    if isinstance(document, Descriptor):
        verify_sums(folder)
        return document.variants[0].window
    verify_files(folder, document.files, allow_links=folder == BUILTIN)
    return document.window
