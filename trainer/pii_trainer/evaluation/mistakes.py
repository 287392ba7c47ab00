"""Where predictions differ from the true spans."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from pii_trainer.datasets import Example
from pii_trainer.evaluation.scoring import scored
from pii_worker.text.spans import Span

Fault = Literal["missed", "false_alarm", "wrong_kind", "wrong_bounds"]


class Mistake(msgspec.Struct, frozen=True):
    """A true span with the predictions that touch it, or a prediction that touches no true span."""

    fault: Fault
    example: Example
    expected: Span | None
    predicted: tuple[Span, ...]


def mistakes(
    examples: Iterable[Example], predictions: Iterable[Sequence[Span]], kinds: Collection[str] | None = None
) -> Iterator[Mistake]:
    """Every mistake that `score` counts, text by text.

    Args:
        examples: The labelled texts.
        predictions: The spans found in each, in the same order.
        kinds: The kinds to look at. The default is every kind that an example labels.
    """
    for example, predicted in zip(examples, predictions, strict=True):
        expected = scored(example.spans, example, kinds)
        exact = {(span.start, span.end, span.label) for span in predicted}
        for span in expected:
            if (span.start, span.end, span.label) not in exact:
                touching = _touching(span, predicted)
                yield Mistake(_fault(span, touching), example, span, touching)
        true = {(span.start, span.end, span.label) for span in expected}
        for span in scored(predicted, example, kinds):
            if (span.start, span.end, span.label) not in true and not _touching(span, expected):
                yield Mistake("false_alarm", example, None, (span,))


def _touching(span: Span, others: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(other for other in others if other.start < span.end and span.start < other.end)


def _fault(expected: Span, touching: Sequence[Span]) -> Fault:
    if not touching:
        return "missed"
    return "wrong_bounds" if any(span.label == expected.label for span in touching) else "wrong_kind"
