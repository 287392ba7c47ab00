"""How a running request is cancelled, and how it tells of its progress."""

from collections.abc import Callable

from pii_worker.errors import CancelledError


class Monitor:
    """One request's link to its caller. `report` is called with the work done and the work in all."""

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

    def quiet(self) -> "Monitor":
        """A monitor that is cancelled with this one and reports nothing, for work around the counted work."""
        return _Quiet(self)

    def complete(self) -> None:
        """A request that needed no inference still reports its end."""
        if not self._reported:
            self.progress(1, 1)


class _Quiet(Monitor):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def check(self) -> None:
        self._monitor.check()
