"""One class for each failure that a caller would handle differently. None quotes the text being read."""

from pii_manifests import PiiError


class InputError(PiiError):
    """An argument is wrong; the message names it."""


class PolicyError(InputError):
    """A policy has a bad key, kind or pattern, or leaves no detector."""


class LimitError(PiiError):
    """The request is over the limit named `limit`, which is `max`. Nothing was truncated."""

    def __init__(self, limit: str, maximum: int, message: str) -> None:
        super().__init__(limit, maximum, message)
        self.limit = limit
        self.max = maximum

    def __str__(self) -> str:
        return str(self.args[2])


class InferenceError(PiiError):
    """The model failed on this request. Treat the text as unread."""


class CancelledError(PiiError):
    """The request was cancelled before it was finished."""


class BusyError(PiiError):
    """The worker has too much waiting. Send the request again later."""


class WorkerError(PiiError):
    """The child process could not start, or died. The next call starts a new one."""


class WorkerTimeoutError(WorkerError):
    """No reply came in time, and the request was cancelled."""
