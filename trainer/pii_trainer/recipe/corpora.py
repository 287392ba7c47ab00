"""The public sets of real text, cut into short passages and brought into line with our kinds.

The sets disagree about what a name is, and some leave people under other labels. Wherever that would matter,
the words are marked as unknown, and teach nothing.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pii_manifests import EXTRA_KINDS
from pii_trainer.datasets import Example
from pii_trainer.datasets.files import read_rows
from pii_trainer.recipe.sets import HELD_OUT
from pii_trainer.synthetic.variation import PERSON, Edit, edited, is_outside, kept
from pii_trainer.training.windows import UNKNOWN
from pii_worker.text.spans import Span

# For the sets whose rows do not say. Any other such set labels names only.
_KINDS_OF = {"pii_bench_zh.jsonl": (PERSON, "phone", "email", "private_address", "payment_card", "account")}
_PASSAGE_BYTES = 130
_LONGEST_BYTES = 420
_BREAK = re.compile(r"(?<=[^\W\d_]{4}[.!?])\s+|(?<=[.!?][\"”»)])\s+|(?<=다\.)\s+|(?<=[。！？])|\n+")
_PAUSE = re.compile(r"(?<=[,;.])\s+|(?<=[，、；])")
_MAY_HOLD_PEOPLE = re.compile(
    r"other:(?:PETITIONER|RESPONDENT|PRECEDENT|Person|PER.*|person.*|Prs|name|handle|User_Name|OPTIONAL|obj|sub"
    r"|artist_name|\w+_author|song_name|podcast_name|email.*|FAMILIARES.*)"
)
# Links and opening handles in tweets are not labelled, so they would cost time and teach nothing.
_CLUTTER = re.compile(r"\s*https?://t\.co\S*|\s*http://bit\.ly\S*|^(?:(?:RT )?@\w+:?\s*)+")
_MENTION = re.compile(r"(?<![\w.])@\w+|[\w.+-]+@[\w.-]+|#[A-Za-z]\w+")
_HANDLE = re.compile(r"[@#_\d]|^\S*[a-z]{3}[A-Z]\S*$")
_NAME = re.compile(
    r"\W*(?:(?:Mr|Mrs|Ms|Miss|Dr|Dra|Sir|Lord|Lady|Dame|Prince|Princess|King|Queen|Pope|President|Senator|Sen"
    r"|Gov|Rev|Prof|Judge|Coach|Uncle|Aunt|Captain|Colonel|PM|DJ|Shri|Smt|MM|Mme|Mlle|Jhr|heer|Koning|Koningin"
    r"|de(?= (?-i:[a-z]+)$))\.? )*(?P<name>.*?)(?:\s*['’]s)?\W*",
    re.IGNORECASE | re.DOTALL,
)
_NOT_A_NAME = re.compile(r"(?i)god|allah|lord|pope|queen|santa|mom|mum|dad|president|pm|mademoiselle|madame|")


def labelled(path: Path, with_places: bool) -> list[Example]:
    """The passages of the labelled set at `path`. Each says which kinds its set labels."""
    found: list[Example] = []
    for _, row in read_rows(path):
        kinds = frozenset(row.get("kinds") or _KINDS_OF.get(path.name, [PERSON]))
        kinds |= frozenset(EXTRA_KINDS if with_places else ())
        text = _with_capitals(row) if "multiconer" in path.name and len(found) % 4 else row["text"]
        whole = Example(text, _disjoint(list(_spans(row, kinds))), path.name, kinds)
        found += (tidied for passage in passages(whole) if (tidied := _without_clutter(passage)).text.strip())
    return found


def unlabelled(path: Path) -> list[Example]:
    """The distinct passages of the unlabelled set at `path`."""
    rows = (row for _, row in read_rows(path) if not row.get("id", "").startswith(HELD_OUT))
    wholes = (Example(row["text"], (), path.name, frozenset()) for row in rows)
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


def _spans(row: dict[str, Any], kinds: frozenset[str]) -> Iterator[Span]:
    """What `row` says about `kinds`, the most trusted spans first."""
    text = row["text"]
    for given in (*row["spans"], *row.get("other", ())):
        span = Span(given["start"], given["end"], given["label"])
        if span.label == PERSON:
            yield _without_title(text, span)
        elif span.label == "location" and re.search(r"\d", text[span.start : span.end]):
            yield Span(span.start, span.end, UNKNOWN)  # It may be a street address.
        elif span.label in kinds:
            yield span
        elif _MAY_HOLD_PEOPLE.fullmatch(span.label):
            yield Span(span.start, span.end, UNKNOWN)
    yield from (Span(*mention.span(), UNKNOWN) for mention in _MENTION.finditer(text))


def _without_title(text: str, span: Span) -> Span:
    """Unknown, if a handle, a title or a deity is labelled as a person."""
    match = _NAME.fullmatch(text, span.start, span.end)
    is_handle = _HANDLE.search(text[span.start : span.end]) or text[span.start - 1 : span.start] == "@"
    if not match or is_handle or _NOT_A_NAME.fullmatch(match["name"]):
        return Span(span.start, span.end, UNKNOWN)
    return span.moved(*match.span("name"))


def _disjoint(spans: Sequence[Span]) -> tuple[Span, ...]:
    chosen: list[Span] = []
    for span in spans:
        if all(other.end <= span.start or span.end <= other.start for other in chosen):
            chosen.append(span)
    return tuple(sorted(chosen, key=lambda span: span.start))


def _without_clutter(example: Example) -> Example:
    clutter: list[Edit] = [(*match.span(), "", None) for match in _CLUTTER.finditer(example.text)]
    rest = [edit for edit in kept(example) if all(edit[1] <= cut[0] or cut[1] <= edit[0] for cut in clutter)]
    return edited(example, [*rest, *clutter]) if clutter else example
