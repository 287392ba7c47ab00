"""Going through a run's inputs, so that one that fails stops no other."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pii_manifests import PiiError, command
from pii_worker.commands.redact_options import Options
from pii_worker.commands.redact_summary import Summary
from pii_worker.commands.terminal import Progress, note
from pii_worker.files.inputs import Input, TextContent, open_input
from pii_worker.files.plan import Task, format_suffix
from pii_worker.files.stream import Warn
from pii_worker.files.vault_file import VaultFileError
from pii_worker.formats.context import Context
from pii_worker.formats.embedded import what_it_is
from pii_worker.formats.encoding import NotTextError

T = TypeVar("T")


class Batch:
    """The inputs of one run.

    Args:
        tasks: The inputs.
        options: Say how to read them.
        progress: Is told how far the run has come.
        before_waiting: Is called where the next input may be long in coming, as at a prompt.

    Attributes:
        errors: What was said of each input that failed.
        warnings: What else was said.
    """

    def __init__(
        self, tasks: Iterable[Task], options: Options, progress: Progress, before_waiting: Callable[[], None]
    ) -> None:
        self.tasks, self._options, self._progress = tasks, options, progress
        self._before_waiting = before_waiting
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.summary = Summary()

    def look_ahead(self, learn: Callable[[Input, Warn], None]) -> None:
        """Give `learn` each input that can be read twice. One that fails is reported when its turn comes."""
        for task in filter(_is_file, self.tasks):
            with contextlib.suppress(PiiError, OSError), self._open(task) as source:
                learn(source, functools.cache(functools.partial(self._warn, task)))

    def each(
        self, work: Callable[[Task, Input, Warn], Iterable[T]], copy: Callable[[Task], None] | None = None
    ) -> Iterator[T]:
        """What `work` yields for each input. Its third argument warns the user of something in that input.

        `copy` is given each file that is no text and no document, in place of an error.
        """
        for task in self.tasks:
            if not _is_file(task):
                self._before_waiting()
            try:
                yield from self._one(task, work, copy)
                self.summary.done += 1
            except (VaultFileError, BrokenPipeError):
                raise
            except (PiiError, OSError) as error:
                self.errors.append(f"{task.name}: {_explain(task, error)}")
                self.summary.add_failure(task.name, what_it_is(_explain(task, error)))
                note(self.errors[-1])
            if task.path is None:
                self._before_waiting()

    def _one(
        self,
        task: Task,
        work: Callable[[Task, Input, Warn], Iterable[T]],
        copy: Callable[[Task], None] | None,
    ) -> Iterator[T]:
        warn = functools.cache(functools.partial(self._warn, task))
        try:
            with self._open(task) as source:
                for message in (
                    source.content.encoding.notes if isinstance(source.content, TextContent) else ()
                ):
                    warn(message)
                yield from work(task, source, warn)
        except NotTextError as error:
            if self._options.check and task.path:
                warn(f"not checked: it is {what_it_is(error)}")
            elif copy and task.target and _is_file(task):
                copy(task)
                warn(f"copied unread: {what_it_is(error)}")
            else:
                raise
            self.summary.add_unread(task.name, what_it_is(error))

    def _open(self, task: Task) -> contextlib.AbstractContextManager[Input]:
        options = self._options
        context = Context(
            keep_unread=options.keep_unread,
            keep_names=options.keep_names,
            restores=options.restore,
            as_text=task.target is None or format_suffix(task.target) == ".txt",
            progress=self._progress.show,
        )
        return open_input(task, options.read_as, options.encoding, self._progress.advance, context)

    def _warn(self, task: Task, message: str) -> None:
        self.warnings.append(f"{task.name}: {message}")
        note(self.warnings[-1])


def _is_file(task: Task) -> bool:
    return bool(task.path and os.path.isfile(task.path))  # noqa: PTH113  (never raises)


def _explain(task: Task, error: PiiError | OSError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if task.path is not None and str(error.filename) == str(task.path):
        return f"cannot be read ({error.strerror}); check the path and its permissions"
    return f"not done ({command.describe(error)}); check the disk and where the output goes"
