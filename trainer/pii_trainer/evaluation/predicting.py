"""Running a detector over examples, against the clock."""

import time
from collections.abc import Iterator, Sequence

import msgspec
from tqdm import tqdm

from pii_trainer.datasets import DatasetError, Example
from pii_worker import Detector
from pii_worker.errors import LimitError
from pii_worker.text.spans import Span

_BATCH_TEXTS = 64
_BATCH_CHARACTERS = 32_000


class Run(msgspec.Struct, frozen=True):
    """The `predictions` for each example, the texts' size in UTF-8 `bytes`, and the `seconds` taken."""

    predictions: Sequence[Sequence[Span]]
    bytes: int
    seconds: float


def predict(detector: Detector, examples: Sequence[Example], *, progress: bool = True) -> Run:
    """Run `detector` on all `examples`. With `progress`, a bar shows if stderr is a terminal."""
    predictions: list[Sequence[Span]] = []
    seconds = 0.0
    with tqdm(total=len(examples), unit="text", leave=False, disable=None if progress else True) as bar:
        for batch in batches(examples):
            started = time.perf_counter()
            predictions += _detect(detector, batch)
            seconds += time.perf_counter() - started
            bar.update(len(batch))
    return Run(predictions, size_of(examples), seconds)


def size_of(examples: Sequence[Example]) -> int:
    """The size of the texts of `examples`, in UTF-8 bytes."""
    return sum(len(example.text.encode("utf-8", "surrogatepass")) for example in examples)


def _detect(detector: Detector, batch: Sequence[Example]) -> list[list[Span]]:
    try:
        return detector.detect_many([example.text for example in batch])
    except LimitError as error:
        if len(batch) == 1:
            raise DatasetError(f"example {batch[0].id}: {error}") from None
    # Alone, each text either fits or is named.
    return [spans for example in batch for spans in _detect(detector, [example])]


def batches(examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    """`examples` in order, in parts that are small enough for one request."""
    start = size = 0
    for end, example in enumerate(examples, 1):
        size += len(example.text)
        if end - start == _BATCH_TEXTS or size >= _BATCH_CHARACTERS or end == len(examples):
            yield examples[start:end]
            start, size = end, 0
