"""Text in pieces that keep their labels, so that no step has to count offsets."""

from collections.abc import Callable, Iterable

from pii_worker.text.spans import Span

Piece = tuple[str, str | None]
Passage = list[Piece]


def concat(*parts: str | Passage) -> Passage:
    """`parts` in a row. A plain string has no label."""
    pieces: Passage = []
    for part in parts:
        pieces += [(part, None)] if isinstance(part, str) else part
    return pieces


def join(separator: str, parts: Iterable[str | Passage]) -> Passage:
    """`parts` with `separator` between them."""
    return concat(*(item for part in parts for item in (separator, part)))[1:]


def text_of(passage: Passage) -> str:
    """`passage` without its labels."""
    return "".join(text for text, _ in passage)


def rewrite(passage: Passage, change: Callable[[str], str]) -> Passage:
    """`passage` with `change` applied to the text of each piece."""
    return [(change(text), kind) for text, kind in passage]


def spans_of(passage: Passage) -> tuple[Span, ...]:
    """Where the labelled pieces of `passage` lie in its text."""
    spans = []
    position = 0
    for text, kind in passage:
        if kind:
            spans.append(Span(position, position + len(text), kind))
        position += len(text)
    return tuple(spans)
