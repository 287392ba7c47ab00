"""The metrics of `opf eval`. A span is right if it lies inside one on the other side, and sums are micro."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from pii_trainer.datasets import Example
from pii_trainer.evaluation.opf.readers import Reading
from pii_trainer.evaluation.opf.tagging import Tagged, tag_names
from pii_worker.model.tags import Tags
from pii_worker.text.spans import Span

_RECALL = "ground_truth_label_recall"


class Metrics:
    """Adds up readings with these `tags`. `typed` spans need equal labels. `by_token` is their unit.

    Attributes:
        confusion: How many tokens have each true tag (the row) and each predicted one.
    """

    def __init__(self, tags: Tags, *, typed: bool, by_token: bool) -> None:
        self._tags, self._typed, self._by_token = tags, typed, by_token
        self._examples = 0
        self.confusion = np.zeros((len(tags.letters),) * 2, np.int64)
        self._losses, self._has_losses = np.zeros(len(tags.letters)), False
        self._spans: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._characters: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, example: Example, truth: Tagged, reading: Reading) -> None:
        """Count the `reading` of `example`, whose spans give the tags in `truth`."""
        self._examples += 1
        np.add.at(self.confusion, (truth.path, reading.found.path), 1)
        if reading.log_probabilities is not None:
            self._has_losses = True
            np.subtract.at(
                self._losses, truth.path, reading.log_probabilities[np.arange(len(truth.path)), truth.path]
            )
        true, found = (one.tokens if self._by_token else one.characters for one in (truth, reading.found))
        for side, spans, others in (("precision", found, true), ("recall", true, found)):
            in_any = _inside(others)
            in_own = {
                label: _inside([one for one in others if one.label == label])
                for label in {s.label for s in spans}
            }
            for span in spans:
                is_right = in_own[span.label](span)
                self._spans[f"by_class.{span.label}.span"].update({side: is_right, f"{side}_of": 1})
                self._spans["detection.span"].update(
                    {side: is_right if self._typed else in_any(span), f"{side}_of": 1}
                )
        if not self._typed:
            covered = _marked(example.text, reading.found.characters)
            for label in {span.label for span in example.spans}:
                own = _marked(example.text, [span for span in example.spans if span.label == label])
                self._characters[label].update(recalled=int((own & covered).sum()), true=int(own.sum()))

    def result(self) -> dict[str, float]:
        """The metrics by their dotted names. One with nothing to divide by is left out."""
        return {name: float(value) for name, value in self._values() if value is not None}

    def _values(self) -> Iterator[tuple[str, float | None]]:
        confusion, is_value = self.confusion, ~self._tags.having("O")
        true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
        yield "n_examples", self._examples
        yield "n_tokens", confusion.sum()
        yield "loss", _share(self._losses.sum(), confusion.sum()) if self._has_losses else None
        yield "token_accuracy", _share(confusion.trace(), confusion.sum())
        both = confusion[is_value][:, is_value].sum()
        yield from _rates(
            "detection", _share(both, predicted[is_value].sum()), _share(both, true[is_value].sum())
        )
        for prefix, counts in sorted(self._spans.items()):
            yield from _rates(
                prefix, *(_share(counts[side], counts[f"{side}_of"]) for side in ("precision", "recall"))
            )
        for tag, name in enumerate(tag_names(self._tags)):
            if true[tag]:
                right = confusion[tag, tag]
                yield from _rates(f"by_class.{name}", _share(right, predicted[tag]), right / true[tag])
                yield f"by_class.{name}.loss", self._losses[tag] / true[tag] if self._has_losses else None
        for label, counts in sorted(self._characters.items()):
            yield f"{_RECALL}.recalled_chars.{label}", counts["recalled"]
            yield f"{_RECALL}.ground_truth_chars.{label}", counts["true"]
            yield f"{_RECALL}.recall.{label}", counts["recalled"] / counts["true"]


def _rates(prefix: str, precision: float | None, recall: float | None) -> Iterator[tuple[str, float | None]]:
    yield f"{prefix}.precision", precision
    yield f"{prefix}.recall", recall
    if precision is not None and recall is not None:
        yield f"{prefix}.f1", _share(2 * precision * recall, precision + recall)
        yield f"{prefix}.f2", _share(5 * precision * recall, 4 * precision + recall)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _inside(spans: Sequence[Span]) -> Callable[[Span], bool]:
    """The test of whether a span lies inside a single one of `spans`."""
    ordered = sorted((span.start, span.end) for span in spans)
    starts, reach = [start for start, _ in ordered], [0, *accumulate((end for _, end in ordered), max)]
    return lambda span: reach[bisect_right(starts, span.start)] >= span.end


def _marked(text: str, spans: Sequence[Span]) -> NDArray[np.bool_]:
    marks = np.zeros(len(text), np.bool_)
    for span in spans:
        marks[span.start : span.end] = True
    return marks
