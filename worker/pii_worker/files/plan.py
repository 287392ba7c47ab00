"""Which inputs are read, and where each is written."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from pii_worker import formats
from pii_worker.errors import InputError
from pii_worker.files import exclusions
from pii_worker.files.identity import Identity, identity
from pii_worker.formats import Format, compressed, file_names

_VERSION_CONTROL = {".git", ".hg", ".svn"}


class Task(NamedTuple):
    """One input: a file at `path`, a given `text`, or else stdin.

    Attributes:
        name: What messages and reports call it.
        target: Where its output goes. None for stdout.
        in_folder: It was found in a folder, not named by the user.
        problem: Why it cannot be read.
        folders: The input folders that `target` mirrors, each with its copy, outermost first.
        names: The end of its path, which a copy in a folder gets too.
    """

    name: str
    path: Path | None = None
    text: str | None = None
    target: Path | None = None
    in_folder: bool = False
    problem: str | None = None
    folders: tuple[tuple[Path, Path], ...] = ()
    names: tuple[str, ...] = ()


class Selection(NamedTuple):
    """What to leave out.

    Attributes:
        own_files: The run's vault, key and the like, where a folder holds them.
        globs: The patterns of `--exclude`.
        gitignore: Leave out of folders what git ignores.
    """

    own_files: Sequence[Path] = ()
    globs: Sequence[str] = ()
    gitignore: bool = False


def names_folder(output: str) -> bool:
    """Whether `output`, the value of `-o`, means a folder."""
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


def is_compressed(path: PurePath) -> bool:
    """Whether the name of `path` says gzip."""
    return path.suffix.lower() == compressed.SUFFIX


def format_suffix(path: PurePath) -> str:
    """The suffix that tells the format of `path`: ".csv" for both `a.CSV` and `a.csv.gz`."""
    return formats.suffix_of(path.name)


def file_tasks(
    paths: Sequence[Path], output: str | None, selection: Selection, format: Format | None = None
) -> list[Task]:
    """A task for each file in or below `paths`.

    Args:
        paths: Files, folders, and `-` for stdin.
        output: A folder, unless there is just the one file. None for stdout.
        selection: What to leave out.
        format: What all are read as, if the user has said.
    """
    into_folder = output is not None and (len(paths) > 1 or paths[0].is_dir() or names_folder(output))
    if output is not None and into_folder and Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"{output} is not a folder; with several files, -o names a folder")
    tasks = []
    for path in paths:
        is_folder = str(path) != "-" and path.is_dir()
        for task, inner in _Walk(path, selection).files() if is_folder else _named_file(path, selection):
            own = Path(path.resolve().name if is_folder and len(paths) > 1 else "")
            if output is None:
                tasks.append(task._replace(names=(own / inner).parts if task.path else ()))
                continue
            if not into_folder:
                tasks.append(task._replace(target=Path(output)))
                continue
            top, name = output / own, _copy_name(task, inner, format)
            folders = [(path / above, top / above) for above in reversed(inner.parents)] if is_folder else []
            tasks.append(task._replace(target=top / name, folders=tuple(folders), names=(own / name).parts))
    return _without_earlier_copy(tasks, Path(output)) if output is not None and into_folder else tasks


def _named_file(path: Path, selection: Selection) -> Iterator[tuple[Task, Path]]:
    if str(path) == "-":
        yield Task("<stdin>"), Path("stdin")
        return
    # pre-commit names each file, and `--exclude vendor` should hold there too.
    near = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    folders = [] if near.is_absolute() else near.parents[:-1]
    if not any(exclusions.is_excluded([one], selection.globs) for one in (near, path, *folders)):
        yield Task(str(path), path), Path(path.name)


class _Walk:
    def __init__(self, root: Path, selection: Selection) -> None:
        self._root, self._globs = root, selection.globs
        self._own_files: set[Identity] = {identity(path) for path in selection.own_files}
        self._ignored = exclusions.ignored_by_git(root) if selection.gitignore else set()

    def files(self, inner: Path = Path()) -> Iterator[tuple[Task, Path]]:
        """A task for each file below `inner`, with its path from the root."""
        folder = self._root / inner
        try:
            names = sorted(entry.name for entry in folder.iterdir())
        except OSError as error:
            yield Task(str(folder), folder, problem=f"cannot be listed: {error.strerror}"), inner / "unlisted"
            return
        for name in names:
            path = folder / name
            if self._is_left_out(path, inner / name):
                continue
            problem = None
            # These two answer False where the path cannot be examined; opening it then gives the cause.
            if os.path.isdir(path):  # noqa: PTH112
                if not path.is_symlink():
                    yield from self.files(inner / name)
                    continue
                problem = "is a link to a folder, which is not followed; name it with -f, or --exclude it"
            elif os.path.exists(path) and not path.is_file():  # noqa: PTH110
                problem = "is not a regular file; leave it out with --exclude"
            yield Task(str(path), path, in_folder=True, problem=problem), inner / name

    def _is_left_out(self, path: Path, inner: Path) -> bool:
        return (
            path.name in _VERSION_CONTROL
            or path in self._ignored
            or exclusions.is_excluded([inner, path], self._globs)
            or identity(path) in self._own_files
        )


def _copy_name(task: Task, path: Path, format: Format | None) -> Path:
    """`a.msg.eml` for `a.msg`, whose copy is in another format. Most names stay."""
    named = formats.by_suffix(path.suffix)
    if format is None and named and named.output_suffix and task.path and not task.problem:
        with contextlib.suppress(OSError), task.path.open("rb") as file:
            format = formats.of_file(path.suffix.lower(), file.read(formats.HEAD))
    return path.with_name(path.name + format.output_suffix) if format else path


def _without_earlier_copy(tasks: list[Task], output: Path) -> list[Task]:
    """`tasks`, less the files of an `output` folder that lies in the input and holds an earlier copy.

    If it holds anything else, it is the user's own folder: it stays an input, and so cannot be overwritten.
    """
    folder = identity(output)
    holds_file = [
        task.in_folder and any(identity(source) == folder for source, _ in task.folders[1:]) for task in tasks
    ]
    outside = [task for task, inside in zip(tasks, holds_file, strict=True) if not inside]
    inside = [task.path for task, inside in zip(tasks, holds_file, strict=True) if inside and task.path]
    if not inside:
        return tasks
    copies = {identity(task.target) for task in outside if task.target}
    is_copy = (identity(path) in copies or _is_staged(path) or _is_masked(path, output) for path in inside)
    return outside if all(is_copy) else tasks


def _is_masked(path: Path, output: Path) -> bool:
    """Whether a name on the way from `output` to `path` shows a placeholder."""
    return file_names.PLACEHOLDER.search(os.path.relpath(path, output)) is not None


def _is_staged(path: Path) -> bool:
    """Whether `path` is an unfinished output, as a killed run leaves."""
    return path.match(".*.????????.tmp")
