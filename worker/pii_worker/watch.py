"""How a running request is cancelled, and how it tells of its progress."""

from collections.abc import Callable

from pii_worker.errors import CancelledError


class Watch:
    def __init__(self, report: Callable[[int, int], None] | None = None) -> None:
        self._report = report
        self._cancelled = False
        self._reported = False

    def cancel(self) -> None:
        self._cancelled = True

    def check(self) -> None:
        """Called between steps of the work."""
        if self._cancelled:
            raise CancelledError("the request was cancelled")

    def progress(self, done: int, total: int) -> None:
        self.check()
        if self._report is not None:
            self._reported = True
            self._report(done, total)

    def stop_reporting(self) -> None:
        """For work that follows the counted work."""
        self.complete()
        self._report = None

    def complete(self) -> None:
        """A request that needed no inference still reports its end."""
        if not self._reported:
            self.progress(1, 1)
