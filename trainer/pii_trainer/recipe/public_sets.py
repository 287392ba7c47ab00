"""The public training sets, brought into line with our kinds, and with other names swapped in."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from pii_trainer.datasets import Example, read_examples
from pii_worker.spans import Span

PERSON = "private_person"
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


def swapped(example: Example, names: Sequence[str], rng: Random) -> Example:
    """Other people in the same sentence, so that the model learns the setting and not the celebrity."""
    edits = []
    for span in example.spans:
        old, new = example.text[span.start : span.end], rng.choice(names)
        if " " not in old:
            new = new.split()[rng.choice((0, 0, -1))]
        edits.append((span.start, span.end, new.lower() if old.islower() else new, span.label))
    return _edited(example, edits)


def recased(example: Example, rng: Random) -> Example:
    text = rng.choice((str.lower, str.lower, str.lower, str.upper))(example.text)
    return (
        Example(text, example.spans, example.id, example.kinds) if len(text) == len(example.text) else example
    )


def _tidied(example: Example) -> Example | None:
    edits: list[tuple[int, int, str, str | None]] = []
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
        if all(span.end <= clutter.start() or clutter.end() <= span.start for span in example.spans)
    ]
    result = _edited(example, sorted(edits, key=lambda edit: edit[0]))
    return result if result.text.strip() else None


def _edited(example: Example, edits: Sequence[tuple[int, int, str, str | None]]) -> Example:
    """Each edit replaces a range with a text, which becomes a span if it has a label."""
    text, spans, done = "", [], 0
    for start, end, new, label in edits:
        text += example.text[done:start]
        if label:
            spans.append(Span(len(text), len(text) + len(new), label))
        text, done = text + new, end
    return Example(text + example.text[done:], tuple(spans), example.id, example.kinds)


def full_names(examples: Sequence[Example]) -> Iterator[str]:
    for example in examples:
        for span in example.spans:
            name = example.text[span.start : span.end]
            if span.label == PERSON and re.fullmatch(r"[A-Z][^\W\d_A-Z]+ [A-Z][\w'-]*[a-z]", name):
                yield name
