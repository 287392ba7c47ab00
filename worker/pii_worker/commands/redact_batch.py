"""Going through a run's inputs, so that one that fails stops no other."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pii_manifests import PiiError, command
from pii_worker.commands.redact_options import Options
from pii_worker.commands.terminal import note
from pii_worker.files.inputs import Advance, Input, NotTextError, open_input
from pii_worker.files.plan import Task
from pii_worker.files.stream import Warn
from pii_worker.files.vault_file import VaultFileError

T = TypeVar("T")


class Batch:
    """The inputs of one run.

    Args:
        tasks: The inputs.
        options: Say how to read them.
        advance: Is told of the progress.
        before_waiting: Is called where the next input may be long in coming, as at a prompt.

    Attributes:
        errors: What was said of each input that failed.
        warnings: What else was said.
        done: How many inputs did not fail.
    """

    def __init__(
        self, tasks: Iterable[Task], options: Options, advance: Advance, before_waiting: Callable[[], None]
    ) -> None:
        self._tasks, self._options, self._advance = tasks, options, advance
        self._before_waiting = before_waiting
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.done = 0

    def each(self, work: Callable[[Task, Input, Warn], Iterable[T]]) -> Iterator[T]:
        """What `work` yields for each input. Its third argument warns the user of something in that input."""
        for task in self._tasks:
            if not (task.path and os.path.isfile(task.path)):  # noqa: PTH113  (never raises)
                self._before_waiting()
            warn = functools.cache(functools.partial(self._warn, task))
            try:
                with open_input(task, self._options.read_as, self._options.encoding, self._advance) as source:
                    yield from work(task, source, warn)
                self.done += 1
            except (VaultFileError, BrokenPipeError):
                raise
            except (PiiError, OSError) as error:
                if self._options.check and task.path and isinstance(error, NotTextError):
                    warn("not checked: it is a binary file")
                    self.done += 1
                else:
                    self.errors.append(f"{task.name}: {_explain(task, error)}")
                    note(self.errors[-1])
            if task.path is None:
                self._before_waiting()

    def _warn(self, task: Task, message: str) -> None:
        self.warnings.append(f"{task.name}: {message}")
        note(self.warnings[-1])


def _explain(task: Task, error: PiiError | OSError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if task.path is not None and str(error.filename) == str(task.path):
        return f"cannot be read ({error.strerror}); check the path and its permissions"
    return f"not done ({command.describe(error)}); check the disk and where the output goes"
