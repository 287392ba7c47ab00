"""What pii-redact makes of its inputs: copies, a report, a list of findings, or a baseline."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from pii_worker.commands import terminal
from pii_worker.commands.redact_batch import Batch
from pii_worker.commands.redact_options import Options
from pii_worker.files import copies
from pii_worker.files.inputs import Input, TextContent
from pii_worker.files.outputs import Outputs
from pii_worker.files.permissions import PRIVATE, Permissions, of_input
from pii_worker.files.plan import Task
from pii_worker.files.redactor import Redactor
from pii_worker.files.reports import check, opf
from pii_worker.files.reports.baseline import Baseline
from pii_worker.files.reports.findings import Finding, findings
from pii_worker.files.reports.page import Page
from pii_worker.files.reports.spool import Spool
from pii_worker.files.stream import Warn
from pii_worker.files.vault_file import VaultFile
from pii_worker.formats.encoding import Encoding, encode

# For reports and the screen, whatever the input's encoding.
_UTF8 = Encoding(errors="backslashreplace")

_Copier = Callable[[Task, Input, Warn, Encoding | None], Iterator[bytes]]


class _NothingReadError(Exception):
    """Every input failed, so an earlier report is not replaced by an empty one."""


def mask(batch: Batch, redactor: Redactor, outputs: Outputs, options: Options, *, at_prompt: bool) -> None:
    """Write a masked copy of each input. `at_prompt`: they are typed, and are also shown marked."""

    def masked(task: Task, source: Input, warn: Warn, encoding: Encoding | None) -> Iterator[bytes]:
        if at_prompt:
            redactor.start_turn()
        stretches = batch.summary.counted(task.name, redactor.stretches(source, warn))
        if encoding and terminal.wants_colour() and isinstance(source.content, TextContent):
            return encode(terminal.coloured(stretches, with_values=at_prompt), encoding)
        return copies.masked(source, stretches, encoding)

    _write_copies(batch, masked, outputs, options)


def restore(batch: Batch, vault: VaultFile, outputs: Outputs, options: Options) -> None:
    """Write a copy of each input with the values of `vault` put back."""
    _write_copies(
        batch,
        lambda _task, source, warn, encoding: copies.restored(source, vault, warn, encoding),
        outputs,
        options,
    )


def report(batch: Batch, redactor: Redactor, outputs: Outputs, options: Options, *, at_prompt: bool) -> None:
    """Write one report, which holds the values, in JSON or HTML. `at_prompt`: the inputs are typed."""

    def entry(task: Task, source: Input, warn: Warn) -> Iterable[str]:
        if at_prompt:
            redactor.start_turn()
        stretches = batch.summary.counted(task.name, redactor.stretches(source, warn))
        if options.format == "json":
            typed = options.style != "redacted"
            return opf.json_report(stretches, typed=typed, path=task.name if task.path else None)
        page.add(task.name, stretches)
        return ()

    def parts() -> Iterator[str]:
        yield from batch.each(entry)
        if options.format == "html" and (batch.summary.done or not batch.errors):
            yield from page.render(batch.errors, batch.warnings)

    with Spool() as body:
        page = Page(body)
        _write_report(batch, parts(), outputs, options, PRIVATE)


def list_findings(
    batch: Batch,
    redactor: Redactor,
    outputs: Outputs,
    options: Options,
    known: Baseline,
    in_names: Iterable[Finding],
) -> int:
    """List the findings that are not among the `known` ones, and return how many those are.

    `in_names` are those in the names of the inputs.
    """
    count = 0

    def new_findings() -> Iterator[Finding]:
        nonlocal count
        for finding in chain(in_names, _findings(batch, redactor, options)):
            if not known.take(finding):
                count += 1
                yield finding

    parts = check.WRITERS[options.format](new_findings(), batch.errors, batch.warnings)
    _write_report(batch, parts, outputs, options, Permissions())
    return count


def write_baseline(
    batch: Batch,
    redactor: Redactor,
    outputs: Outputs,
    options: Options,
    path: Path,
    in_names: Iterable[Finding],
) -> None:
    """Set all findings aside in the file at `path`, unless an input fails."""
    baseline = Baseline()
    for finding in chain(in_names, _findings(batch, redactor, options)):
        baseline.add(finding)
    if batch.errors:
        terminal.note(f"{path} was not written; mend the inputs above, or leave them out with --exclude")
        return
    with outputs.open(path, Permissions()) as write:
        write(baseline.encoded())
    terminal.note(f"{path} sets aside {len(baseline):,} finding{'' if len(baseline) == 1 else 's'}")


def _findings(batch: Batch, redactor: Redactor, options: Options) -> Iterator[Finding]:
    def in_input(task: Task, source: Input, warn: Warn) -> Iterator[Finding]:
        stretches = batch.summary.counted(task.name, redactor.stretches(source, warn))
        return findings(task.name, stretches, with_unread=not options.keep_unread)

    return batch.each(in_input)


def _write_copies(batch: Batch, copier: _Copier, outputs: Outputs, options: Options) -> None:
    def write_copy(task: Task, source: Input, warn: Warn) -> Iterable[None]:
        on_screen = task.target is None and terminal.is_terminal(sys.stdout)
        blocks = copier(task, source, warn, _UTF8 if on_screen else None)
        blocks = copies.packed(blocks, task, source, on_screen=on_screen, alone=len(options.files) <= 1)
        allowed = source.permissions.for_owner() if options.restore else source.permissions
        with outputs.open(task.target, allowed, task.folders) as write:
            for block in blocks:
                write(block)
        return ()

    def copy_unread(task: Task) -> None:
        assert task.path is not None
        with outputs.open(task.target, of_input(task.path), task.folders) as write:
            for block in copies.unchanged(task.path):
                write(block)

    list(batch.each(write_copy, copy_unread if options.keep_unread else None))


def _write_report(
    batch: Batch, parts: Iterable[str], outputs: Outputs, options: Options, allowed: Permissions
) -> None:
    target = None if options.output is None else Path(options.output)
    with contextlib.suppress(_NothingReadError), outputs.open(target, allowed) as write:
        for block in encode(parts, _UTF8):
            write(block)
        if batch.errors and not batch.summary.done:
            raise _NothingReadError
