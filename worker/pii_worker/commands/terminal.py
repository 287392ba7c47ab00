"""What is only for people at a terminal: colour, the prompt and the progress bar."""

import contextlib
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from pii_manifests import KINDS
from pii_worker.files.plan import Task
from pii_worker.files.stream import Stretch
from pii_worker.redact.edits import Edit, apply_edits

_COLOURS = (36, 32, 33, 93, 96, 34, 31, 92, 94, 35)
_EXIT_WORDS = {"/exit", "exit", "quit", ":q"}


def is_terminal(stream: IO[str] | None) -> bool:
    return stream is not None and stream.isatty()


def wants_colour() -> bool:
    if not is_terminal(sys.stdout) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escape codes as they are.
    return os.name != "nt" or "WT_SESSION" in os.environ or "TERM_PROGRAM" in os.environ


def coloured(stretch: Stretch, *, values: bool = False) -> str:
    """The redacted text, or with `values` the input, with each span in its kind's colour."""

    def painted(edit: Edit) -> Edit:
        number = KINDS.index(edit.label) if edit.label in KINDS else zlib.crc32(edit.label.encode())
        shown = stretch.text[edit.start : edit.end] if values else edit.replacement
        code = f"{7 if values else 1};{_COLOURS[number % len(_COLOURS)]}"
        return edit._replace(replacement=f"\x1b[{code}m{shown}\x1b[0m")

    return apply_edits(stretch.text, map(painted, stretch.edits))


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


@contextlib.contextmanager
def progress(tasks: Sequence[Task], *, to_stdout: bool) -> Iterator[Callable[[int], object]]:
    """A function to call with each number of bytes read."""
    # A bar would be torn up by output that goes to the same screen.
    if not is_terminal(sys.stderr) or (to_stdout and is_terminal(sys.stdout)):
        yield lambda _count: None
        return
    from tqdm import tqdm

    sizes = [task.path.stat().st_size for task in tasks if task.path and os.path.isfile(task.path)]  # noqa: PTH113
    with tqdm(total=sum(sizes) or None, unit="B", unit_scale=True, leave=False, delay=0.5) as bar:
        yield bar.update
