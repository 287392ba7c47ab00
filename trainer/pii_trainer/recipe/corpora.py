"""The public sets of real text, cut into short passages and brought into line with our kinds.

The sets disagree about what a name is, and some leave people under other labels. A passage in which that
would matter is dropped: there is more text than there is time to train on.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pii_trainer.datasets import Example
from pii_trainer.datasets.files import read_rows
from pii_trainer.synthetic.variation import PERSON, Edit, edited, is_outside
from pii_worker.text.spans import Span

# For the sets whose rows do not say. Any other such set labels names only.
_KINDS_OF = {"pii_bench_zh.jsonl": (PERSON, "phone", "email", "private_address", "payment_card", "account")}
_PASSAGE_BYTES = 130
_LONGEST_BYTES = 420
_BREAK = re.compile(r"(?<=[^\W\d_]{4}[.!?])\s+|(?<=[.!?][\"”»)])\s+|(?<=다\.)\s+|(?<=[。！？])|\n+")
_PAUSE = re.compile(r"(?<=[,;.])\s+|(?<=[，、；])")
_UNSURE = re.compile(
    r"other:(?:PETITIONER|RESPONDENT|Person|PER.*|artist_name|\w+_author|song_name|podcast_name|email_address)"
)
# Links and handles in tweets are not labelled, so they would cost time and teach nothing.
_CLUTTER = re.compile(r"\s*https?://t\.co\S*|\s*http://bit\.ly\S*|^(?:(?:RT )?@\w+:?\s*)+")
_HANDLE = re.compile(r"[@#_\d]|^\S*[a-z]{3}[A-Z]\S*$")
_NAME = re.compile(
    r"\W*(?:(?:Mr|Mrs|Ms|Miss|Dr|Dra|Sir|Lord|Lady|Dame|Prince|Princess|King|Queen|Pope|President|Senator|Sen"
    r"|Gov|Rev|Prof|Judge|Coach|Uncle|Aunt|Captain|Colonel|PM|DJ|Shri|Smt|MM|Mme|Mlle|Jhr|heer|Koning|Koningin"
    r"|de(?= (?-i:[a-z]+)$))\.? )*(?P<name>.*?)(?:\s*['’]s)?\W*",
    re.IGNORECASE | re.DOTALL,
)
_NOT_A_NAME = re.compile(r"(?i)god|allah|lord|pope|queen|santa|mom|mum|dad|president|pm|mademoiselle|madame|")


def labelled(path: Path) -> list[Example]:
    """The passages of the labelled set at `path`. Each says which kinds its set labels."""
    found: list[Example] = []
    for _, row in read_rows(path):
        kinds = frozenset(row.get("kinds") or _KINDS_OF.get(path.name, [PERSON]))
        spans = [Span(span["start"], span["end"], span["label"]) for span in row["spans"]]
        spans = [span for span in spans if span.label in kinds]
        spans += [
            Span(span["start"], span["end"], "unsure")
            for span in row.get("other", ())
            if _UNSURE.fullmatch(span["label"])
        ]
        text = _with_capitals(row) if "multiconer" in path.name and len(found) % 4 else row["text"]
        whole = Example(text, tuple(sorted(spans, key=lambda span: span.start)), path.name, kinds)
        found += filter(None, map(_tidied, passages(whole)))
    return found


def unlabelled(path: Path) -> list[Example]:
    """The distinct passages of the unlabelled set at `path`."""
    wholes = (Example(row["text"], (), path.name, frozenset()) for _, row in read_rows(path))
    return list(dict.fromkeys(passage for whole in wholes for passage in passages(whole)))


def passages(example: Example) -> Iterator[Example]:
    """`example` in parts of a sentence or two. No span is cut."""
    for part in _cut(example, _BREAK):
        parts = _cut(part, _PAUSE) if len(part.text.encode()) > _LONGEST_BYTES else [part]
        yield from (part for part in parts if len(part.text.encode()) <= _LONGEST_BYTES)


def _cut(example: Example, breaks: re.Pattern[str]) -> Iterator[Example]:
    start, size = 0, len(example.text)
    for end, following in [*(match.span() for match in breaks.finditer(example.text)), (size, size)]:
        text = example.text[start:end]
        is_due = end == size or len(text.encode()) >= _PASSAGE_BYTES
        if is_due and text.strip() and is_outside(example, end, following):
            inside = (span for span in example.spans if start <= span.start < end)
            spans = tuple(span.moved(span.start - start, span.end - start) for span in inside)
            yield Example(text, spans, example.id, example.kinds)
            start = following


def _with_capitals(row: dict[str, Any]) -> str:
    """MultiCoNER is all in lower case. Its entities show where most of the capitals were."""
    letters = list(row["text"])
    entities: Sequence[dict[str, Any]] = [*row["spans"], *row.get("other", ())]
    starts = {0}
    for entity in entities:
        if entity["label"] != "other:PROD":
            later = re.compile(r"\b\w(?=\w{3}|\.)").finditer(row["text"], entity["start"], entity["end"])
            starts |= {entity["start"], *(word.start() for word in later)}
    for start in starts:
        letters[start] = letters[start].upper()[0]
    return "".join(letters)


def _tidied(example: Example) -> Example | None:
    """Names without their titles. None if a handle, a title or a deity is labelled as a person."""
    edits: list[Edit] = []
    for span in example.spans:
        if span.label == "unsure" or (edits and span.start < edits[-1][1]):
            return None
        if span.label != PERSON:
            edits.append((span.start, span.end, example.text[span.start : span.end], span.label))
            continue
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
