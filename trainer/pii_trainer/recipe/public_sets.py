"""The public training sets, brought into line with our kinds."""

import re
from pathlib import Path

from pii_trainer.datasets import Example, read_examples
from pii_trainer.synthetic.variation import PERSON, Edit, edited, is_outside

_TWEETS = ("btc.train.jsonl", "wnut17.train.jsonl")
_CHINESE = "pii_bench_zh.jsonl"
FILES = (*_TWEETS, _CHINESE)
_CHINESE_KINDS = (PERSON, "phone", "email", "private_address", "payment_card", "account")

# Links and handles are not labelled, so they would cost time and teach nothing.
_CLUTTER = re.compile(r"\s*https?://\S*|^(?:(?:RT )?@\w+:?\s*)+")
_HANDLE = re.compile(r"[@#_\d]|^\S*[a-z]{3}[A-Z]\S*$")
_NAME = re.compile(
    r"\W*(?:(?:Mr|Mrs|Ms|Miss|Dr|Sir|Lord|Lady|Dame|Prince|Princess|King|Queen|Pope|President|Senator|Sen|Gov"
    r"|Rev|Prof|Judge|Coach|Uncle|Aunt|PM|DJ)\.? )*(?P<name>.*?)(?:\s*['’]s)?\W*",
    re.IGNORECASE | re.DOTALL,
)
_NOT_A_NAME = re.compile(r"(?i)god|allah|lord|pope|queen|santa|mom|mum|dad|president|pm|")


def tweets(folder: Path) -> list[Example]:
    """Without those where a handle, a title or a deity is labelled as a person."""
    examples = read_examples([folder / name for name in _TWEETS], kinds=[PERSON])
    return [tidy for example in examples if (tidy := _tidied(example))]


def chinese(folder: Path) -> list[Example]:
    return list(read_examples(folder / _CHINESE, kinds=_CHINESE_KINDS))


def _tidied(example: Example) -> Example | None:
    edits: list[Edit] = []
    for span in example.spans:
        match = _NAME.fullmatch(example.text, span.start, span.end)
        if not match or _NOT_A_NAME.fullmatch(match["name"]):
            return None
        if _HANDLE.search(example.text[max(0, span.start - 1) : span.end].strip()):
            return None
        edits.append((*match.span("name"), match["name"], PERSON))
    edits += [
        (*clutter.span(), "", None)
        for clutter in _CLUTTER.finditer(example.text)
        if is_outside(example, *clutter.span())
    ]
    result = edited(example, edits)
    return result if result.text.strip() else None
