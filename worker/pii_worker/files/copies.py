"""The bytes of an input's copy, masked or restored, in the input's own format."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from pii_worker.errors import InputError
from pii_worker.files import plan, stream
from pii_worker.files.inputs import BinaryContent, Input
from pii_worker.files.plan import Task
from pii_worker.files.stream import Stretch, Warn
from pii_worker.files.vault_file import VaultFile
from pii_worker.formats import compressed
from pii_worker.formats.document import Document
from pii_worker.formats.encoding import Encoding, encode
from pii_worker.formats.syntax import Replacement
from pii_worker.masking.edits import apply_edits, replacements
from pii_worker.masking.restoring import restore_document


def masked(source: Input, stretches: Iterable[Stretch], encoding: Encoding | None) -> Iterator[bytes]:
    """`source` with the edits of its `stretches` made. A text is written in `encoding`, if given."""
    if isinstance(source.content, BinaryContent):
        return (_built(one.document, replacements(one.edits)) for one in stretches if one.document)
    return encode(
        (apply_edits(one.text, one.edits) for one in stretches), encoding or source.content.encoding
    )


def restored(source: Input, vault: VaultFile, warn: Warn, encoding: Encoding | None) -> Iterator[bytes]:
    """`source` with the values of `vault` put back. `warn` is told if it lacks some. `encoding` as above."""
    # Only now that there is input: earlier in the same pipeline, the vault may still have been in the making.
    vault.read()
    unknown: set[str] = set()
    if isinstance(source.content, BinaryContent):
        for document in source.content.documents:
            for note in document.notes:
                warn(note)
            values, lacking = restore_document(document, vault.read())
            unknown.update(lacking)
            yield _built(document, values)
    else:
        parts = stream.restore_stream(source.content.chunks, source.format, vault.read, unknown)
        yield from encode(parts, encoding or source.content.encoding)
    if unknown:
        warn(f"the vault lacks {len(unknown)} of its placeholders; they are left as they are")


def packed(
    blocks: Iterator[bytes], task: Task, source: Input, *, on_screen: bool, alone: bool
) -> Iterator[bytes]:
    """The `blocks` of a copy as the target of `task` takes them.

    Args:
        blocks: From `masked` or `restored`.
        task: Its target's name decides on compression. Stdout gets what came in.
        source: The input.
        on_screen: They go to a terminal.
        alone: They are the run's only output.
    """
    target = task.target
    if target and source.format.output_suffix and plan.format_suffix(target) in source.format.suffixes:
        raise InputError(f"is written in another format; name a {source.format.output_suffix} file with -o")
    if task.text is not None and not source.format.binary:
        blocks = chain(blocks, [b"\n"])
    if target is None and source.format.binary and (on_screen or not alone):
        blocks = map(_printable, blocks)
    if target is None:
        compresses = source.is_compressed and not on_screen and alone
    else:
        keeps_name = task.path is not None and target.suffix == task.path.suffix
        compresses = plan.is_compressed(target) or (source.is_compressed and keeps_name)
    return compressed.compress(blocks) if compresses else blocks


def unchanged(path: Path) -> Iterator[bytes]:
    """The bytes of the file at `path`."""
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def _built(document: Document, changes: list[Replacement]) -> bytes:
    assert document.build is not None
    return document.build(changes)


def _printable(block: bytes) -> bytes:
    if b"\0" in block:
        raise InputError("its copy is not text, and needs a file of its own; name a place with -o")
    return block
