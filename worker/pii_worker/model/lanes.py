"""Running native calls side by side. ONNX Runtime releases the interpreter while it works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_LANE = 4


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item], lanes: int) -> Iterator[Result]:
    """Like `map(function, items)`, with up to `lanes` calls running at once."""
    rest = iter(items)
    opening = list(islice(rest, 2 if lanes > 1 else 0))
    if len(opening) < 2:
        yield from map(function, chain(opening, rest))
        return
    # Threads that outlived the call would be missing in a forked child.
    pool = ThreadPoolExecutor(lanes)
    queued: deque[Future[Result]] = deque()
    try:
        for item in chain(opening, rest):
            queued.append(pool.submit(function, item))
            if len(queued) >= _QUEUED_PER_LANE * lanes:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
