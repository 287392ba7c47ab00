"""One labelled text."""

import re

import msgspec

from pii_manifests import PiiError
from pii_worker.text.spans import Span

_TURN = re.compile(r"(?:\A|\n\n)(?:user|assistant): ")


class DatasetError(PiiError):
    """A data set cannot be read. The message gives the file and line, and never the text."""


class Example(msgspec.Struct, frozen=True):
    """A text and its true spans.

    Attributes:
        text: The text.
        spans: Sorted and non-empty. They may overlap.
        id: What names the example in reports.
        kinds: The kinds that were labelled, None meaning all. Nothing is known about any other kind.
    """

    text: str
    spans: tuple[Span, ...] = ()
    id: str = ""
    kinds: frozenset[str] | None = None


def split_messages(example: Example, *, keep_crossing: bool = True) -> list[Example]:
    """Each `user: ` or `assistant: ` turn of `example`, as an example of its own.

    A span that crosses turns is cut between them, or without `keep_crossing` is dropped. A text without turns
    is returned as it is.
    """
    turns = list(_TURN.finditer(example.text))
    if not turns:
        return [example]
    starts = [0, *(turn.end() for turn in turns)]
    ends = [*(turn.start() for turn in turns), len(example.text)]
    bodies = [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
    return [
        Example(
            example.text[start:end],
            tuple(
                span.moved(max(span.start, start) - start, min(span.end, end) - start)
                for span in example.spans
                if span.start < end and start < span.end
                if keep_crossing or start <= span.start <= span.end <= end
            ),
            f"{example.id}#{number}",
            example.kinds,
        )
        for number, (start, end) in enumerate(bodies, 1)
    ]
