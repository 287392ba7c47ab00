"""What is for people at a terminal: messages, colour, the prompt and the progress bar."""

import contextlib
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, NoReturn

from pii_manifests import KINDS
from pii_worker.files.plan import Task
from pii_worker.files.stream import Stretch
from pii_worker.masking.edits import Edit, apply_edits

if TYPE_CHECKING:
    from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30

_COLOURS = (36, 32, 33, 93, 96, 34, 31, 92, 94, 35)
_BOLD, _INVERSE = 1, 7
_EXIT_WORDS = {"/exit", "exit", "quit", ":q"}


def is_terminal(stream: IO[str] | None) -> bool:
    """Whether `stream`, which may be closed, is a terminal."""
    return stream is not None and stream.isatty()


def note(message: str) -> None:
    """Print `message` on stderr. It must not quote the input."""
    # On a terminal, a progress bar may hold the line.
    start = "\r" if is_terminal(sys.stderr) else ""
    print(f"{start}pii-redact: {message}".ljust(79 if start else 0), file=sys.stderr)


def wants_colour() -> bool:
    """Whether stdout shows colour, and the user has not turned it off."""
    if not is_terminal(sys.stdout) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escape codes as they are.
    return os.name != "nt" or "WT_SESSION" in os.environ or "TERM_PROGRAM" in os.environ


def coloured(stretches: Iterable[Stretch], *, with_values: bool) -> Iterator[str]:
    """The masked text, each placeholder in its kind's colour. `with_values` first shows the input, marked."""
    for stretch in stretches:
        if with_values and stretch.edits:
            marked = (_painted(edit, stretch.text[edit.start : edit.end], _INVERSE) for edit in stretch.edits)
            yield f"      {apply_edits(stretch.text, marked)}\n      "
        yield apply_edits(stretch.text, (_painted(edit, edit.replacement, _BOLD) for edit in stretch.edits))


def _painted(edit: Edit, shown: str, effect: int) -> Edit:
    number = KINDS.index(edit.label) if edit.label in KINDS else zlib.crc32(edit.label.encode())
    return edit._replace(replacement=f"\x1b[{effect};{_COLOURS[number % len(_COLOURS)]}m{shown}\x1b[0m")


def prompted() -> Iterator[Task]:
    """A task for each line that is typed."""
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (gives `input` line editing; no history file is written)
    print("Type or paste text. To leave, type exit.", file=sys.stderr)
    while True:
        try:
            line = input("text> ")
        except EOFError:
            print()
            return
        if line.strip().lower() in _EXIT_WORDS:
            return
        if line.strip():
            yield Task("<text>", text=line)


class Progress:
    """How far a run has come: a bar on a terminal, and elsewhere a line now and then.

    Args:
        tasks: The inputs.
        passes: How often each is read.
        to_stdout: The results go there.
    """

    def __init__(self, tasks: Sequence[Task], passes: int, *, to_stdout: bool) -> None:
        sizes = [task.path.stat().st_size for task in tasks if task.path and os.path.isfile(task.path)]  # noqa: PTH113
        self._total, self._read, self._said_at = passes * sum(sizes), 0, time.monotonic()
        self._bar: tqdm[NoReturn] | None = None
        # Either would be torn up by output that goes to the same screen.
        self._is_silent = to_stdout and is_terminal(sys.stdout)
        if is_terminal(sys.stderr) and not self._is_silent:
            from tqdm import tqdm as bar

            self._bar = bar(
                total=self._total or None, unit="B", unit_scale=True, leave=False, delay=0.5, miniters=0
            )

    def advance(self, count: int) -> None:
        """`count` more bytes were read."""
        self._read += count
        self.show("", count)

    def show(self, where: str, count: int = 0) -> None:
        """The work on a document has come to `where`, such as "page 3 of 40"."""
        if self._bar is not None:
            self._bar.set_postfix_str(where, refresh=False)
            self._bar.update(count)
        elif self._total and not self._is_silent and time.monotonic() - self._said_at > SECONDS_BETWEEN_LINES:
            self._said_at = time.monotonic()
            note(f"working: {min(99, 100 * self._read // self._total)}% read{f', {where}' * bool(where)}")

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar is not None:
            self._bar.close()
