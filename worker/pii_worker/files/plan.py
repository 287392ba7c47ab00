"""Which inputs are read and where each is written. Nothing starts unless every input is safe."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from pii_worker.errors import InputError

_VERSION_CONTROL = {".git", ".hg", ".svn"}

Identity = tuple[int, int] | str


class Task(NamedTuple):
    """One input: a file, a given `text`, or else stdin. With no `target` it goes to stdout."""

    name: str
    path: Path | None = None
    text: str | None = None
    target: Path | None = None
    in_folder: bool = False
    problem: str | None = None


def identity(path: Path) -> Identity:
    """The same for every name of one file, links included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def names_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


def file_tasks(paths: Sequence[Path], output: str | None, left_out: Sequence[Path]) -> list[Task]:
    """A task for each file, in or below `paths`. `output` is a folder unless there is just the one file."""
    skipped = {identity(path) for path in left_out}
    into_folder = output is not None and (len(paths) > 1 or paths[0].is_dir() or names_folder(output))
    if into_folder and Path(output or "").exists() and not Path(output or "").is_dir():
        raise InputError(f"{output} is not a folder; with several files, -o names a folder")
    tasks = []
    for path in paths:
        if str(path) == "-":
            below = [(Task("<stdin>"), Path("stdin"))]
        elif path.is_dir():
            top = Path(path.resolve().name if len(paths) > 1 else "")
            below = [(task, top / inner) for task, inner in _walk(path, Path(), skipped)]
        else:
            below = [(Task(str(path), path), Path(path.name))]
        for task, inner in below:
            target = None if output is None else Path(output, inner) if into_folder else Path(output)
            tasks.append(task._replace(target=target))
    return tasks


def _walk(root: Path, inner: Path, skipped: set[Identity]) -> Iterator[tuple[Task, Path]]:
    try:
        names = sorted(entry.name for entry in (root / inner).iterdir())
    except OSError as error:
        yield Task(str(root / inner), root / inner, problem=f"cannot be listed: {error.strerror}"), inner
        return
    for name in names:
        path = root / inner / name
        if name in _VERSION_CONTROL or identity(path) in skipped:
            continue
        problem = None
        # These two answer False where the path cannot be examined; opening it then gives the cause.
        if os.path.isdir(path):  # noqa: PTH112
            if not path.is_symlink():
                yield from _walk(root, inner / name, skipped)
                continue
            problem = "is a link to a folder, which is not followed; name it with -f"
        elif os.path.exists(path) and not path.is_file():  # noqa: PTH110
            problem = "is not a regular file; move it out of the folder"
        yield Task(str(path), path, in_folder=True, problem=problem), inner / name


def check_safe(
    tasks: Sequence[Task], report: Path | None, written_vault: Path | None, settings: Sequence[Path]
) -> None:
    """Raise if anything written would land on an input, on a file of `settings`, or on another output."""
    inputs = {identity(task.path): task for task in tasks if task.path is not None}
    if any(task.path is None and task.text is None for task in tasks) and (piped := file_behind(sys.stdin)):
        inputs[piped] = Task("the file on stdin")
    if written_vault is not None and identity(written_vault) in inputs:
        raise InputError(f"{written_vault} is both an input and the vault; name another file with --vault")
    names = {identity(path): str(path) for path in settings} | {
        key: task.name for key, task in inputs.items()
    }
    outputs = [(task.target, task.name) for task in tasks if task.target and not task.problem]
    written: dict[Identity, str] = {}
    for target, source in [*outputs, *([(report, "the report")] if report else [])]:
        if target.exists() and not target.is_file():
            continue
        key = identity(target)
        if key in names:
            raise InputError(f"writing {target} would overwrite {names[key]}; name another place with -o")
        if key in written:
            raise InputError(f"{written[key]} and {source} would both go to {target}; do them in two runs")
        written[key] = source
    shown = "" if outputs or report else file_behind(sys.stdout)
    if shown in names:
        # `--check -f . > findings.txt` finds its own, still empty, output.
        own = shown in inputs and inputs[shown].in_folder and os.fstat(sys.stdout.fileno()).st_size == 0
        if not own:
            raise InputError(f"stdout is {names[shown]}, which is an input; send it to another file")


def file_behind(stream: IO[str] | None) -> Identity:
    try:
        status = os.fstat(stream.fileno()) if stream else None
    except (OSError, ValueError):
        return ""
    return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else ""
