"""Where results go: stdout, a device, or a file that appears whole or not at all."""

import errno
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from pii_worker.errors import InputError
from pii_worker.files import permissions, staging
from pii_worker.files.identity import file_behind, identity
from pii_worker.files.permissions import Permissions

Write = Callable[[bytes], None]
Action = Callable[[], None]

_SHARED = 0o077


class Outputs:
    """The outputs of one run. Leaving the `with` block removes the files that never appeared.

    Args:
        release: Runs, now or later and in order, each action that shows a result. A vault uses it to hold
            results back until their placeholders are saved.
    """

    def __init__(self, release: Callable[[Action], None] = lambda action: action()) -> None:
        self._release = release
        self._staged: set[Path] = set()
        self._leftovers = staging.Leftovers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        for staged in self._staged:
            staged.unlink(missing_ok=True)

    @contextmanager
    def open(
        self, target: Path | None, allowed: Permissions, folders: Sequence[tuple[Path, Path]] = ()
    ) -> Iterator[Write]:
        """A function that writes to `target`, or to stdout if that is None.

        Args:
            target: A file there is replaced only if the block ends well.
            allowed: The most that the file may allow.
            folders: The input folders that it mirrors, each with its copy.
        """
        if target is None:
            yield lambda block: self._release(partial(_send, sys.stdout.buffer, block))
        elif _cannot_be_replaced(target):
            device = target.open("ab")
            try:
                yield lambda block: self._release(partial(_send, device, block))
            finally:
                self._release(device.close)
        else:
            allowed = permissions.replacing(target, permissions.mirror_folders(folders, allowed))
            with self._stage(target.resolve() if target.is_symlink() else target, allowed) as file:
                yield partial(_send, file)

    @contextmanager
    def _stage(self, target: Path, allowed: Permissions) -> Iterator[BinaryIO]:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        self._leftovers.remove(target)
        staged = staging.name_beside(target)
        with ExitStack() as stack:
            try:
                # What holds real values, as a restored copy or a report does, is for its owner alone.
                file = stack.enter_context(staging.create(staged, is_private=not allowed.mode & _SHARED))
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from None
            self._staged.add(staged)
            yield file
        permissions.grant(staged, allowed)
        self._release(partial(self._publish, staged, target))

    def _publish(self, staged: Path, target: Path) -> None:
        staged.replace(target)
        self._staged.remove(staged)


def _cannot_be_replaced(target: Path) -> bool:
    """A device or a pipe cannot be, and the file behind /dev/stdout must not be."""
    if not target.exists():
        return False
    return not target.is_file() or identity(target) in map(file_behind, (sys.stdout, sys.stderr))


def _send(file: BinaryIO, block: bytes) -> None:
    """A write may take only part of a block, or none if another program has made the pipe non-blocking."""
    unbuffered, rest = getattr(file, "raw", file), memoryview(block)
    try:
        file.flush()
        while rest:
            count = unbuffered.write(rest)
            if count is None:
                select.select([], [file], [])
            rest = rest[count:]
    except OSError as error:
        if error.errno == errno.EBADF:
            raise InputError("stdout is closed; name a file with -o") from None
        # This is how Windows says that the reader of a pipe has gone.
        if error.errno == errno.EINVAL and file is sys.stdout.buffer:
            raise BrokenPipeError from None
        raise
