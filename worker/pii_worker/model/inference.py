"""Getting windows through the graph: from the cache or in batches, taking turns with other requests."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from pii_worker.cache import Cache
from pii_worker.model.graph import Graph, Output
from pii_worker.model.parallel import parallel_map
from pii_worker.model.tokens import Ints
from pii_worker.monitor import Monitor

# A larger batch is no faster on a CPU, and keeps a short request waiting longer.
_BATCH_TOKENS = 512

_Batch = list[tuple[bytes, Ints]]


class Inference:
    """Runs `graph`, at most `workers` batches at a time, and keeps each window's output in `cache`.

    Attributes:
        tokens_inferred: How many tokens have gone through the graph.
    """

    def __init__(self, graph: Graph, cache: Cache, workers: int = 1) -> None:
        self.tokens_inferred = 0
        self.workers = workers
        self.graph = graph
        self._cache = cache
        self._batch_tokens = _BATCH_TOKENS if workers == 1 else _BATCH_TOKENS // 2  # A worker has one thread.
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    def outputs(self, windows: Iterable[Ints], monitor: Monitor, most: int | None = None) -> Iterator[Output]:
        """The output for each of `windows`, in order. Up to `most` neighbours of one length share a batch."""
        for outputs in parallel_map(
            partial(self._run, monitor=monitor), self._batches(windows, most), self.workers
        ):
            yield from outputs

    def _batches(self, windows: Iterable[Ints], most: int | None) -> Iterator[_Batch | Output]:
        batch: _Batch = []
        batch_key = None
        for window in windows:
            key = self._cache.key(b"window", window.tobytes())
            known = self._cache.get(key, Output)
            length, _ = own_key = self.graph.batch_key(len(window))
            if batch and (known is not None or own_key != batch_key):
                yield batch
                batch = []
            if known is not None:
                yield known
                continue
            batch.append((key, window))
            batch_key = own_key
            if (
                not self.graph.batching
                or len(batch) == most
                or (len(batch) + 1) * length > self._batch_tokens
            ):
                yield batch
                batch = []
        if batch:
            yield batch

    def _run(self, batch: _Batch | Output, monitor: Monitor) -> list[Output]:
        if isinstance(batch, Output):
            return [batch]
        windows = [window for _, window in batch]
        with self._turn():
            monitor.check()
            outputs = self.graph.run(windows)
            with self._changed:
                self.tokens_inferred += sum(map(len, windows))
        for (key, _), output in zip(batch, outputs, strict=True):
            self._cache.put(key, output, output.logits.nbytes)
        return outputs

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """First come, first served: a plain semaphore would let a long request take it straight back."""
        ticket = object()
        with self._changed:
            self._waiting.append(ticket)
        try:
            with self._changed:
                self._changed.wait_for(lambda: ticket in islice(self._waiting, self.workers))
            yield
        finally:
            with self._changed:
                self._waiting.remove(ticket)
                self._changed.notify_all()
