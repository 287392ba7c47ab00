"""One run of pii-redact, from its options to its exit status: plan, load, then go through the inputs."""

import sys
from contextlib import ExitStack
from pathlib import Path

from pii_worker import Policy
from pii_worker.commands import redact_modes, terminal
from pii_worker.commands.redact_batch import Batch
from pii_worker.commands.redact_options import Options
from pii_worker.engine import Engine
from pii_worker.errors import InputError
from pii_worker.files import overwrites, plan
from pii_worker.files.identity import identity
from pii_worker.files.key_file import read_key
from pii_worker.files.names import Names
from pii_worker.files.outputs import Outputs
from pii_worker.files.plan import Task
from pii_worker.files.redactor import Redactor
from pii_worker.files.reports import opf
from pii_worker.files.reports.baseline import Baseline
from pii_worker.files.reports.findings import Finding
from pii_worker.files.vault_file import VaultFile, lock_path, unfinished_saves
from pii_worker.masking.edits import replacements
from pii_worker.masking.restoring import restore_document

_FAILED, _FOUND = 1, 3


def run(options: Options) -> int:
    """Do what `options` ask, and return the exit status."""
    tasks = _safe_tasks(options)
    known = Baseline.load(options.baseline) if options.baseline else Baseline()
    vault = VaultFile(options.vault, terminal.note) if options.vault else None
    if vault:
        vault.remove_leftovers()
    redactor = None if options.restore else _redactor(options, vault, len(tasks) if options.files else 0)
    reads_names = not options.keep_names and (options.check or (options.output and not options.is_report))
    names = Names(tasks if reads_names else [])
    looks_ahead = redactor is not None and (len(tasks) > 1 or bool(names.document.text))

    is_typed = not options.files and options.text is None and terminal.is_terminal(sys.stdin)
    at_prompt = is_typed and options.output is None and options.format != "html"
    found = 0
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs(vault.after_save) if vault else Outputs())
        to_stdout = is_typed or (options.output is None and not options.write_baseline)
        progress = terminal.Progress([] if is_typed else tasks, 1 + looks_ahead, to_stdout=to_stdout)
        stack.callback(progress.close)
        save = redactor.save if redactor else lambda: None
        # Even a run that is stopped shows the results that it has finished.
        stack.callback(save)
        batch = Batch(terminal.prompted() if at_prompt else tasks, options, progress, save)
        if redactor and looks_ahead:
            batch.look_ahead(redactor.learn)
        in_names = _read_names(names, batch, redactor, vault, options) if names.document.text else []
        if redactor is None:
            assert vault is not None
            redact_modes.restore(batch, vault, outputs, options)
        elif options.write_baseline:
            redact_modes.write_baseline(batch, redactor, outputs, options, options.write_baseline, in_names)
        elif options.check:
            found = redact_modes.list_findings(batch, redactor, outputs, options, known, in_names)
        elif options.is_report:
            redact_modes.report(batch, redactor, outputs, options, at_prompt=at_prompt)
        else:
            redact_modes.mask(batch, redactor, outputs, options, at_prompt=at_prompt)
    if options.files and not tasks:
        terminal.note("found no files to read")
    elif options.files and (options.output or terminal.is_terminal(sys.stderr)):
        values_were = None if options.restore else "found" if options.is_report else "masked"
        terminal.note("\n".join(batch.summary.lines(values_were, options.unread_was)))
    return _FAILED if batch.errors else _FOUND if found else 0


def _read_names(
    names: Names, batch: Batch, redactor: Redactor | None, vault: VaultFile | None, options: Options
) -> list[Finding]:
    """Give the targets of `batch` their masked or restored names. Returns what was found in the names."""
    edits = redactor.edits(names.document) if redactor else []
    restored = restore_document(names.document, vault.read())[0] if vault and not redactor else []
    batch.tasks = tasks = names.renamed(restored or replacements(edits))
    _check_safe(tasks, options)
    in_names = list(names.findings(edits))
    batch.summary.values.update(finding.kind for finding in in_names)
    return in_names


def _safe_tasks(options: Options) -> list[Task]:
    """The run's inputs, once it is certain that no output lands on a file that it needs."""
    output = None if options.output is None else Path(options.output)
    if options.output and plan.names_folder(options.output) and (options.is_report or not options.files):
        raise InputError(f"{options.output} is a folder; here -o names a file")
    if options.files:
        selection = plan.Selection(_own_files(options), options.exclude, options.gitignore)
        copies_to = None if options.is_report else options.output
        tasks = plan.file_tasks(options.files, copies_to, selection, options.read_as)
    else:
        name = "<stdin>" if options.text is None else "<text>"
        tasks = [Task(name, text=options.text, target=None if options.is_report else output)]
    if options.write_baseline and options.write_baseline.is_file():
        Baseline.load(options.write_baseline)  # Only a baseline may be replaced.
    baseline = options.baseline or options.write_baseline
    if baseline:
        # Also where it is named, as pre-commit does when it has changed.
        tasks = [task for task in tasks if task.path is None or identity(task.path) != identity(baseline)]
    _check_safe(tasks, options)
    return tasks


def _own_files(options: Options) -> list[Path]:
    own = [path for path in (options.vault, options.key_file, options.baseline) if path]
    return [*own, lock_path(options.vault), *unfinished_saves(options.vault)] if options.vault else own


def _check_safe(tasks: list[Task], options: Options) -> None:
    report = options.write_baseline or (
        Path(options.output) if options.output and options.is_report else None
    )
    settings = _own_files(options) + [path for path in (options.manifest, options.policy) if path]
    overwrites.check_safe(tasks, report, None if options.restore else options.vault, settings)


def _redactor(options: Options, vault: VaultFile | None, files: int) -> Redactor:
    # What fails quickly comes before the model.
    key = read_key(options.key_file) if options.key_file else None
    if vault:
        vault.read(missing_ok=True)
    engine = Engine(options.manifest, Policy.load(options.policy) if options.policy else None, cache_mb=4)
    labels = opf.LABELS if options.labels == "opf" else {}
    return Redactor(
        engine, options.style, key, vault, labels, list(opf.LABELS.values()), files, options.unread_was
    )
