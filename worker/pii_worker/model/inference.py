"""Getting windows through the graph: from the cache or in batches, taking turns with other requests."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pii_worker.cache import Cache
from pii_worker.model.graph import Graph, Output
from pii_worker.model.tokens import Ints
from pii_worker.watch import Watch

# A larger batch is no faster on a CPU, and keeps a short request waiting longer.
_BATCH_TOKENS = 512


class Inference:
    def __init__(self, graph: Graph, cache: Cache) -> None:
        self.tokens_inferred = 0
        self._graph = graph
        self._cache = cache
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    def outputs(self, windows: Iterable[Ints], watch: Watch) -> Iterator[Output]:
        """The output for each window, in order. Neighbours of one length share a batch."""
        batch: list[tuple[bytes, Ints]] = []
        length = 0
        for window in windows:
            key = self._cache.key(b"window", window.tobytes())
            known = self._cache.get(key, Output)
            own_length = self._graph.padded_length(len(window))
            if batch and (known is not None or own_length != length):
                yield from self._run(batch, watch)
                batch = []
            if known is not None:
                yield known
                continue
            batch.append((key, window))
            length = own_length
            if not self._graph.batching or (len(batch) + 1) * length > _BATCH_TOKENS:
                yield from self._run(batch, watch)
                batch = []
        if batch:
            yield from self._run(batch, watch)

    def _run(self, batch: list[tuple[bytes, Ints]], watch: Watch) -> list[Output]:
        windows = [window for _, window in batch]
        with self._turn():
            watch.check()
            outputs = self._graph.run(windows)
            self.tokens_inferred += sum(map(len, windows))
        for (key, _), output in zip(batch, outputs, strict=True):
            self._cache.put(key, output, output.logits.nbytes)
        return outputs

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """First come, first served: a plain lock would let a long request take it straight back."""
        ticket = object()
        with self._changed:
            self._waiting.append(ticket)
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting[0] is ticket)
            yield
        finally:
            with self._changed:
                self._waiting.remove(ticket)
                self._changed.notify_all()
