"""A name or secret found once is found wherever it recurs."""

import re
from collections.abc import Sequence

from pii_worker.text.characters import UNSPACED
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span

REPEATED_KINDS = frozenset({"private_person", "common_secret"})

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_distinctive(value: str, kind: str) -> bool:
    """Whether another occurrence of `value` is surely the same thing: not `Li`, not `1234`, not `will`."""
    if _HAS_UNSPACED.search(value):
        return len(value) >= 2
    if value.isdigit():
        return len(value) >= 6 and len(set(value)) > 2
    if value.isalpha() and value.islower():
        return len(value) >= (5 if kind == "private_person" else 9)
    return len(value) >= (3 if kind == "private_person" else 6) and any(map(str.isalnum, value))


def repeats(text: str, spans: Sequence[Span]) -> list[Span]:
    """Spans for the other places where a found name or secret stands."""
    best: dict[str, Span] = {}
    for span in spans:
        if span.label in REPEATED_KINDS:
            value = text[span.start : span.end]
            if (value not in best or span.score > best[value].score) and is_distinctive(value, span.label):
                best[value] = span
    if not best:
        return []
    known = {(span.start, span.end) for span in spans}
    return [
        Span(start, end, (first := best[text[start:end]]).label, first.score, "repeat")
        for start, end in Finder(best).find(text)
        if (start, end) not in known
    ]
