"""Refusing a run that would write over something that it needs, before anything is written."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pii_worker.errors import InputError
from pii_worker.files.identity import Identity, file_behind, identity
from pii_worker.files.plan import Task


def check_safe(
    tasks: Sequence[Task], report: Path | None, written_vault: Path | None, settings: Sequence[Path]
) -> None:
    """Raise if anything written would land on an input, on a setting, or on another output.

    Args:
        tasks: The inputs, with their targets.
        report: The file that a report or a baseline goes to.
        written_vault: The vault, unless it is only read.
        settings: Other files that the run reads, such as the policy.
    """
    inputs = {identity(task.path): task for task in tasks if task.path is not None}
    piped = file_behind(sys.stdin)
    if piped and any(task.path is None and task.text is None for task in tasks):
        inputs[piped] = Task("the file on stdin")
    if written_vault is not None and identity(written_vault) in inputs:
        raise InputError(f"{written_vault} is both an input and the vault; name another file with --vault")
    names = {identity(path): str(path) for path in settings}
    names |= {key: task.name for key, task in inputs.items()}
    outputs = [(task.target, task.name) for task in tasks if task.target and not task.problem]
    outputs += [(report, "the report")] if report else []
    written: dict[Identity, str] = {}
    for target, source in outputs:
        if target.exists() and not target.is_file():
            continue
        key = identity(target)
        if key in names:
            raise InputError(f"writing {target} would overwrite {names[key]}; name another place with -o")
        if key in written:
            raise InputError(f"{written[key]} and {source} would both go to {target}; do them in two runs")
        written[key] = source
    shown = "" if outputs else file_behind(sys.stdout)
    if shown in names:
        # `--check -f . > findings.txt` finds its own, still empty, output.
        is_own = shown in inputs and inputs[shown].in_folder and os.fstat(sys.stdout.fileno()).st_size == 0
        if not is_own:
            raise InputError(f"stdout is {names[shown]}, which is an input; send it to another file")
