"""Running native calls side by side. ONNX Runtime releases the interpreter while it works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_WORKER = 4


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map(function, items)`, with up to `workers` calls running at once."""
    rest = iter(items)
    opening = list(islice(rest, 2 if workers > 1 else 0))
    if len(opening) < 2:
        yield from map(function, chain(opening, rest))
        return
    # Threads that outlived the call would be missing in a forked child.
    pool = ThreadPoolExecutor(workers)
    queued: deque[Future[Result]] = deque()
    try:
        for item in chain(opening, rest):
            queued.append(pool.submit(function, item))
            if len(queued) >= _QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
