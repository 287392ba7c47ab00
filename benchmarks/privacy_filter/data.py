"""The labelled sets that the benchmark reads, and long texts made of them."""

from pathlib import Path

from pii_manifests import KINDS
from pii_trainer.datasets import Example, read_examples
from pii_worker.model.tokens import Tokenizer
from pii_worker.monitor import Monitor

_NAMES = ("private_person",)
# For sets whose rows do not say which kinds they label.
_KINDS = {"kiji_e2e": tuple(kind for kind in KINDS if kind != "ip_address"), "uner_zh_gsdsimp.dev": _NAMES}
_PROSE = ("en_gum", "kiji_e2e", "en_tab", "en_masc_news", "en_wikigold", "en_gentle")


def examples(folder: Path, name: str) -> list[Example]:
    """The set `name`, from its JSON Lines file in `folder`, which may be gzipped."""
    file = next(folder.glob(f"{name}.jsonl*"), None)
    if file is None:
        raise SystemExit(f"{folder} has no {name}.jsonl; docs/models.md lists the sets that are needed")
    return list(read_examples(file, kinds=_KINDS.get(name)))


def long_text(folder: Path, tokenizer: Tokenizer, tokens: int) -> str:
    """English from the sets in `folder`, without repeats, of this many `tokens` by `tokenizer`."""
    text = ""
    for name in _PROSE:
        text += "".join(f"{example.text}\n" for example in examples(folder, name))
        (encoded,) = tokenizer.encode([text], Monitor())
        if len(encoded.ids) >= tokens:
            return text[: encoded.ends[tokens - 1]]
    raise SystemExit(f"the English sets in {folder} hold fewer than {tokens} tokens")
