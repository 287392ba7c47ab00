"""The names of a run's files and folders, which are masked, restored and checked as their contents are."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pii_worker.files.plan import Task
from pii_worker.files.reports.findings import Finding
from pii_worker.formats.file_names import Paths
from pii_worker.formats.syntax import Replacement
from pii_worker.masking.edits import Edit


class Names:
    """The names that the copies of `tasks` would get from their inputs, as a `document`."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._paths = Paths(task.names for task in tasks)
        self.document = self._paths.document

    def renamed(self, replacements: Sequence[Replacement]) -> list[Task]:
        """The tasks, with `replacements` made in their targets."""
        renamed = self._paths.renamed(replacements)

        def moved(path: Path, old: tuple[str, ...]) -> Path:
            return Path(path.parents[len(old) - 1], *renamed[old]) if old else path

        tasks = []
        for task in self._tasks:
            if task.target and task.names:
                # The folders are those above the target, innermost last.
                depths = range(len(task.names) - len(task.folders), len(task.names))
                pairs = zip(task.folders, depths, strict=True)
                folders = tuple((source, moved(copy, task.names[:depth])) for (source, copy), depth in pairs)
                task = task._replace(target=moved(task.target, task.names), folders=folders)
            tasks.append(task)
        return tasks

    def findings(self, edits: Sequence[Edit]) -> Iterator[Finding]:
        """The findings for `edits`, once for each file or folder that has the name."""
        by_name: dict[str, list[Edit]] = {}
        for edit in edits:
            by_name.setdefault(self._paths.name_at(edit.start), []).append(edit)
        places = {
            place: name
            for task in self._tasks
            if task.path
            for place, name in zip([task.path, *task.path.parents], reversed(task.names), strict=False)
        }
        for place, name in places.items():
            for edit in by_name.get(name, ()):
                value = self.document.text[edit.start : edit.end]
                yield Finding(str(place), "its name", edit.label, 1, 1, 1, 1, value)
