"""What a run says at its end: the files that are done, the values by kind, and what was left out and why."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pii_worker.files.stream import Stretch

_MOST_NAMED = 3


class Summary:
    """The counts of a run, or of one of its inputs.

    Attributes:
        values: By kind.
        unread: For each cause, the inputs of which a part was not read, with how many parts.
        failed: For each cause, the inputs that were not done.
    """

    def __init__(self) -> None:
        self.done = 0
        self.values: Counter[str] = Counter()
        self.unread: dict[str, Counter[str]] = {}
        self.failed: dict[str, Counter[str]] = {}

    def counted(self, name: str, stretches: Iterable[Stretch]) -> Iterator[Stretch]:
        """The `stretches` of the input `name`. They count only once all of them have been taken."""
        values, causes = Counter[str](), list[str]()
        for stretch in stretches:
            values.update(edit.label for edit in stretch.edits)
            causes += [one.rpartition(": ")[2] for one in stretch.document.unread] if stretch.document else []
            yield stretch
        self.values += values
        for cause in causes:
            self.add_unread(name, cause)

    def add_unread(self, name: str, cause: str) -> None:
        """Count a part of the input `name`, or all of it, that was not read."""
        self.unread.setdefault(cause, Counter())[name] += 1

    def add_failure(self, name: str, cause: str) -> None:
        """Count the input `name`, which was not done."""
        self.failed.setdefault(cause, Counter())[name] += 1

    def lines(self, values_were: str | None, unread_was: str) -> Iterator[str]:
        """The summary. The arguments say what became of the values, if they were counted, and of the rest."""
        total = self.done + sum(names.total() for names in self.failed.values())
        done = f"{self.done:,} of {total:,} file{'s' * (total != 1)} done"
        count = self.values.total()
        yield f"{done}, {count:,} value{'s' * (count != 1)} {values_were}" if values_were else done
        if self.values:
            yield "  " + ", ".join(f"{kind} {count:,}" for kind, count in self.values.most_common())
        for heading, causes in (("not done", self.failed), (unread_was, self.unread)):
            for cause, names in causes.items():
                more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
                named = ", ".join(list(names)[:_MOST_NAMED])
                yield f"  {heading} ({names.total():,}): {cause}: {named}{more}"
