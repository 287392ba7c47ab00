"""One run of pii-redact: each input through redacting or restoring, to its output."""

import codecs
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec

from pii_manifests import PiiError, command
from pii_worker import Policy
from pii_worker.commands import terminal
from pii_worker.detect.pipeline import Detection
from pii_worker.engine import Engine
from pii_worker.errors import InputError
from pii_worker.files import plan
from pii_worker.files.access import PRIVATE, Input, open_input, open_output
from pii_worker.files.encoding import Encoding, encode
from pii_worker.files.plan import Task
from pii_worker.files.reports import opf
from pii_worker.files.reports.page import Page
from pii_worker.files.reports.places import check_lines
from pii_worker.files.reports.spool import Spool
from pii_worker.files.stream import WINDOW, Chunks, Stretch, choose_format, mask_stream, restore_stream
from pii_worker.files.vault_file import VaultFile, VaultFileError, lock_path
from pii_worker.formats.document import Document
from pii_worker.redact.edits import apply_edits
from pii_worker.redact.masker import Masker
from pii_worker.redact.placeholders import Style
from pii_worker.text.spans import Span

# Without a vault, this many characters of the latest values are masked where they recur.
_REMEMBERED = 1 << 16
_REPORT = Encoding(errors="backslashreplace")


@dataclass(frozen=True)
class Options:
    text: str | None
    files: list[Path]
    output: str | None
    manifest: Path | None
    policy: Path | None
    style: Style
    format: Literal["text", "json", "html"]
    labels: Literal["kinds", "opf"]
    vault: Path | None
    key_file: Path | None
    restore: bool
    check: bool
    encoding: str | None


def note(message: str) -> None:
    # On a terminal, a progress bar may hold the line.
    start = "\r" if terminal.is_terminal(sys.stderr) else ""
    print(f"{start}pii-redact: {message}".ljust(79 if start else 0), file=sys.stderr)


def run(options: Options) -> int:
    is_report = options.check or options.format != "text"
    output = None if options.output is None else Path(options.output)
    report = output if is_report else None
    if options.output and plan.names_folder(options.output) and (is_report or not options.files):
        raise InputError(f"{options.output} is a folder; here -o names a file")
    secrets = [path for path in (options.vault, options.key_file) if path]
    secrets += [lock_path(options.vault)] if options.vault else []
    if options.files:
        tasks = plan.file_tasks(options.files, None if is_report else options.output, secrets)
    else:
        name = "<stdin>" if options.text is None else "<text>"
        tasks = [Task(name, text=options.text, target=None if is_report else output)]
    settings = secrets + [path for path in (options.manifest, options.policy) if path]
    plan.check_safe(tasks, report, None if options.restore else options.vault, settings)

    job = _Job(options)
    typed = not options.files and options.text is None and terminal.is_terminal(sys.stdin)
    if typed and output is None and options.format != "html":
        job.interactive = True
        inputs: Iterable[Task] = terminal.prompted()
    else:
        inputs = tasks
    with terminal.progress([] if typed else tasks, to_stdout=output is None or typed) as job.advance:
        if is_report:
            job.report(inputs, report)
        else:
            job.each(inputs, job.write_text)
    if options.files and not tasks:
        note("found no files to read")
    return 1 if job.failures else 3 if options.check and job.found else 0


class _NothingReadError(Exception):
    """Every input failed, so an earlier report is not replaced by an empty one."""


class _Job:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.interactive = False
        self.advance: Callable[[int], object] = lambda _count: None
        self.failures: list[str] = []
        self.found = self._done = 0
        self._vault = VaultFile(options.vault) if options.vault else None
        if options.restore:
            return
        self._key = _read_key(options.key_file) if options.key_file else None
        if self._vault:
            self._vault.read(missing_ok=True)
        policy = Policy.load(options.policy) if options.policy else None
        self._engine = Engine(options.manifest, policy, cache_mb=4)
        self._names = opf.LABELS if options.labels == "opf" else {}
        self._masker = self._new_masker()

    def each(self, tasks: Iterable[Task], work: Callable[[Task, Input], None]) -> None:
        """One input's failure is reported, and the rest go on."""
        for task in tasks:
            try:
                with open_input(task, self.options.encoding, self.advance) as source:
                    work(task, source)
                self._done += 1
            except (VaultFileError, BrokenPipeError):
                raise
            except (PiiError, OSError) as error:
                self.failures.append(_explain(task, error))
                note(self.failures[-1])

    def write_text(self, task: Task, source: Input) -> None:
        on_screen = task.target is None and terminal.is_terminal(sys.stdout)
        if self.options.restore:
            parts = self._restored(task, source)
        elif on_screen and terminal.wants_colour():
            parts = self._coloured(self._stretches(task, source))
        else:
            parts = (apply_edits(stretch.text, stretch.edits) for stretch in self._stretches(task, source))
        if task.text is not None:
            parts = chain(parts, ["\n"])
        with open_output(task.target, source.mode & 0o700 if self.options.restore else source.mode) as file:
            _write(file, parts, _REPORT if on_screen else source.encoding)

    def report(self, tasks: Iterable[Task], target: Path | None) -> None:
        try:
            with open_output(target, 0o666 if self.options.check else PRIVATE) as file, Spool() as body:
                page = Page(body)
                self.each(tasks, lambda task, source: _write(file, self._entry(task, source, page), _REPORT))
                if self.failures and not self._done:
                    raise _NothingReadError
                if self.options.format == "html":
                    _write(file, page.render(self.failures), _REPORT)
        except _NothingReadError:
            pass

    def _entry(self, task: Task, source: Input, page: Page) -> Iterable[str]:
        stretches = self._stretches(task, source)
        if self.options.check:
            return check_lines(task.name, stretches)
        if self.options.format == "json":
            typed = self.options.style != "redacted"
            return opf.json_report(stretches, typed=typed, path=task.name if task.path else None)
        page.add(task.name, stretches)
        return ()

    def _new_masker(self) -> Masker:
        memory = None if self._vault else _REMEMBERED
        return self._engine.masker(
            self.options.style, self._key, other_kinds=opf.LABELS.values(), memory=memory
        )

    def _stretches(self, task: Task, source: Input) -> Iterator[Stretch]:
        if self._vault is None and self.options.style != "numbered":
            # With no placeholders to share, a file's result does not depend on the files before it.
            self._masker = self._new_masker()
        if self.interactive:
            self._masker.start_turn()
        format, chunks = choose_format(source.chunks, source.suffix)
        is_long = task.path is not None and task.path.is_file() and task.path.stat().st_size > WINDOW
        read_again = functools.partial(self._chunks, task) if is_long else None
        claim = functools.partial(self._vault.claim, self._masker) if self._vault else None
        stretches = mask_stream(chunks, format, self._detect, self._masker, _warner(task), read_again, claim)
        for stretch in self._vault.saved_first(stretches, self._masker) if self._vault else stretches:
            self.found += len(stretch.edits)
            yield stretch

    def _chunks(self, task: Task) -> Chunks:
        with open_input(task, self.options.encoding, lambda _count: None) as source:
            yield from source.chunks

    def _detect(self, documents: Sequence[Document]) -> Sequence[Detection]:
        detections = self._engine.read(documents)
        return [one._replace(spans=list(map(self._renamed, one.spans))) for one in detections]

    def _renamed(self, span: Span) -> Span:
        return msgspec.structs.replace(span, label=self._names.get(span.label, span.label))

    def _coloured(self, stretches: Iterator[Stretch]) -> Iterator[str]:
        for stretch in stretches:
            if self.interactive and stretch.edits:
                yield f"      {terminal.coloured(stretch, values=True)}\n      "
            yield terminal.coloured(stretch)

    def _restored(self, task: Task, source: Input) -> Iterator[str]:
        assert self._vault is not None
        unknown: set[str] = set()
        # The vault is read only once there is input: earlier in the same pipeline, it may be being made.
        format, chunks = choose_format(source.chunks, source.suffix)
        self._vault.read()
        yield from restore_stream(chunks, format, self._vault.read, unknown)
        if unknown:
            note(
                f"{task.name}: the vault lacks {len(unknown)} of its placeholders; they are left as they are"
            )


def _warner(task: Task) -> Callable[[str], None]:
    """Says each thing about an input once."""
    return functools.cache(lambda message: note(f"{task.name}: {message}"))


def _write(file: BinaryIO, parts: Iterable[str], encoding: Encoding) -> None:
    for block in encode(parts, encoding):
        file.write(block)
        file.flush()


def _read_key(path: Path) -> bytes:
    """Editors add a BOM or a last line end, which must not change the placeholders."""
    try:
        key = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the key file {path} ({error.strerror}); check the path") from None
    if key.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and len(key) % 2 == 0:
        key = key.decode("utf-16", "surrogatepass").encode(errors="surrogatepass")
    key = key.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    if not key:
        raise InputError(f"{path} is empty; put a long random secret in it")
    return key


def _explain(task: Task, error: PiiError | OSError) -> str:
    if isinstance(error, OSError):
        if task.path is not None and str(error.filename) == str(task.path):
            return f"{task.name}: cannot be read ({error.strerror}); check the path and its permissions"
        return f"{task.name}: not done ({command.describe(error)}); check the disk and where the output goes"
    return f"{task.name}: {error}"
