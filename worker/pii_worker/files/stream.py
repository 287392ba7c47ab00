"""Masking and restoring a text of any length in bounded memory.

The text is read in overlapping windows, and each is an ordinary `Document`:

    opening | behind | ....... written now ....... | ahead
                      ^ start                      ^ cut

*Behind* was written already, and is context. *Ahead* shows whether a value runs on, and is written by the
next window. The *opening* is not part of the input: the format makes it (`Document.resume`) so that a window
which begins in the middle of a table or a JSON document has its header or its keys.

When a pipe goes quiet there is nothing ahead, and `pauses` says which of its last lines must wait.

A file that can be read twice is. The first pass only learns its values, so that one found in the last row is
masked in the first. Its spans are kept, so the model still reads each window once.
"""

import io
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, NamedTuple

from pii_worker import formats
from pii_worker.detect.detection import Detection
from pii_worker.detect.views import Viewed
from pii_worker.errors import InputError
from pii_worker.files import collector, pauses
from pii_worker.formats import Format
from pii_worker.formats.document import Document, plain
from pii_worker.formats.syntax import replaced
from pii_worker.limits import DEFAULT_MAX_TEXT_MB, MIB
from pii_worker.masking.edits import Edit
from pii_worker.masking.restoring import restore_document, restore_text
from pii_worker.session import Session

WINDOW = 1 << 18
"""About how many characters are read at a time."""

_HEAD = 1 << 12
_BEHIND = 1 << 11
_AHEAD = 1 << 14
_LARGEST_STEP = 1 << 20
_KEY_MARK = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----")
_TOO_MANY_VALUES = (
    "holds too many distinct values to remember; one that is found late may be missed in much earlier rows. "
    "Split the file, or redact the output again with --vault"
)

Chunks = Iterable[str]
"""A text as it arrives. An empty chunk says that a pipe has gone quiet."""

Warn = Callable[[str], None]


class Stretch(NamedTuple):
    """A stretch of the input as it was written, and its edits.

    Attributes:
        paused: The input has gone quiet.
        document: For a binary format, the whole document that `text` is.
    """

    text: str
    edits: list[Edit]
    paused: bool = False
    document: Document | None = None


class _Windows:
    """Iterating gives each window's document. Its user must then call `advance`.

    With `whole_lines`, a pause leaves an unfinished line unread.
    """

    def __init__(self, chunks: Chunks, format: Format, *, whole_lines: bool = True) -> None:
        self.start = 0
        self.paused = self.is_last = False
        self._chunks, self._format, self._whole_lines = chunks, format, whole_lines
        self._carried = ""

    def __iter__(self) -> Iterator[Document]:
        fresh: list[str] = []
        size, was_flushed = 0, True
        for chunk in self._chunks:
            self.paused = not chunk
            # The window is read only now, since until this chunk came it might have been the last. A long row
            # or header is carried whole, and the window grows with it so that the cost stays linear.
            is_full = size >= max(WINDOW, min(len(self._carried), _LARGEST_STEP))
            if self._format.windowed and (is_full or self.paused):
                text = "".join([self._carried, *fresh])
                end = text.rfind("\n") + 1 if self.paused and self._whole_lines else len(text)
                if end > self.start and (end > len(self._carried) or not was_flushed):
                    fresh, size, was_flushed = [text[end:]], len(text) - end, self.paused
                    yield self._read(text[:end])
            fresh.append(chunk)
            size += len(chunk)
            if len(self._carried) + size > DEFAULT_MAX_TEXT_MB * MIB:
                what = "holds one value or row of" if self._format.windowed else "is"
                raise InputError(
                    f"{what} over {DEFAULT_MAX_TEXT_MB} MiB, which cannot be masked; split it first"
                )
        self.paused, self.is_last = False, True
        yield self._read("".join([self._carried, *fresh]))

    @collector.held_off()
    def _read(self, text: str) -> Document:
        return self._format.read(text)

    def cut(self, document: Document, settled: int) -> int:
        """How far `document` can be written. In a pause, up to `settled`, unless too much would wait."""
        text = document.text
        if self.is_last:
            return len(text)
        cut = max(0, len(text) - _AHEAD)
        if self.paused and settled >= cut:
            cut = settled
        else:
            cut = text.rfind("\n", max(0, cut - _BEHIND), cut) + 1 or document.resume(cut)[0]
        marks = list(_KEY_MARK.finditer(text, max(0, len(text) - 2 * WINDOW)))
        if marks and marks[-1][1] == "BEGIN":
            cut = min(cut, marks[-1].start())
        return max(self.start, cut)

    def cut_between_spans(self, detection: Detection) -> tuple[Detection, int]:
        """`detection` less the spans that may go on past the window, and a `cut` that lies before those.

        Half a value must not be learnt: the next window finds all of it.
        """
        document = detection.document
        cut = self.cut(document, pauses.settled(detection) if self.paused else 0)
        horizon = max(cut, 0 if self.paused else len(document.text) - _AHEAD // 2)
        unsure = [span.start for span, _ in detection.candidates if span.end > horizon]
        cut = max(self.start, min([cut, *unsure]))
        sure = [one for one in detection.candidates if one.span.end <= horizon or one.span.start < cut]
        return detection._replace(candidates=sure), cut

    def advance(self, document: Document, cut: int, written: int) -> None:
        """`document` is written up to `written`, which is past `cut` if a value lay across that."""
        if not self.is_last:
            keep, opening = document.resume(max(0, cut - _BEHIND))
            self._carried = opening + document.text[keep:]
            self.start = len(opening) + written - keep


def choose_format(chunks: Chunks, suffix: str) -> tuple[Format, Chunks]:
    """The format that a file's `suffix` or else its first lines show, and `chunks` from their start again."""
    chunks = iter(chunks)
    if format := formats.by_suffix(suffix):
        return format, chunks
    read, head = [], ""
    for chunk in chunks:
        read.append(chunk)
        head += chunk
        if len(head) >= _HEAD or (not chunk and "\n" in head.lstrip()):
            break
    return formats.by_content(head[:_HEAD]), chain(read, chunks)


def mask_stream(
    chunks: Chunks,
    format: Format,
    session: Session,
    warn: Warn,
    read_again: Callable[[], Chunks] | None = None,
    before_masking: Callable[[], None] | None = None,
) -> Iterator[Stretch]:
    """The input in stretches, each with its edits.

    Args:
        chunks: The input.
        format: What it is written in.
        session: Finds and masks the values, and remembers them for later windows.
        warn: Is given the format's notes.
        read_again: Gives the input once more, for a file that is longer than a window and can be read twice.
        before_masking: Is called before placeholders are issued for a window, to lock a shared vault.
    """
    with tempfile.TemporaryFile() if read_again else io.BytesIO() as saved:
        if read_again:
            _first_pass(_Windows(read_again(), format), session, saved, warn)
        windows = _Windows(chunks, format)
        for document in windows:
            for note in document.notes:
                warn(note)
            with collector.held_off():
                detection = _saved_detection(saved, document) or session.read([document])[0]
                start, (detection, cut) = windows.start, windows.cut_between_spans(detection)
                if before_masking:
                    before_masking()
                [edits] = session.mask([detection], (start, cut))
                written = max(start, cut, *(edit.end for edit in edits[-1:]))
                edits = [Edit(edit.start - start, edit.end - start, *edit[2:]) for edit in edits]
            yield Stretch(document.text[start:written], edits, windows.paused)
            windows.advance(document, cut, written)


def _first_pass(windows: _Windows, session: Session, saved: IO[bytes], warn: Warn) -> None:
    """What is saved holds offsets and kinds, and no text."""
    for document in windows:
        with collector.held_off():
            [detection] = session.read([document])
            pickle.dump(
                (hash(document.text), detection.candidates, detection.allowed, detection.spared), saved
            )
            detection, cut = windows.cut_between_spans(detection)
            if not session.learn([detection]):
                warn(_TOO_MANY_VALUES)
        windows.advance(document, cut, cut)
    saved.seek(0)


def _saved_detection(saved: IO[bytes], document: Document) -> Detection | None:
    """None if there was no first pass, or if the file has changed since."""
    try:
        digest, candidates, allowed, spared = pickle.load(saved)
    except EOFError:
        return None
    is_same = digest == hash(document.text)
    return Detection(Viewed(document), candidates, allowed=allowed, spared=spared) if is_same else None


def restore_stream(
    chunks: Chunks, format: Format, values: Callable[[], Mapping[str, str]], unknown: set[str]
) -> Iterator[str]:
    """The restored text.

    Args:
        chunks: The masked text.
        format: What it is written in.
        values: Gives the vault. It is asked for each window, since the vault may still be growing.
        unknown: Gets the placeholders that the vault lacks.
    """
    windows = _Windows(chunks, format, whole_lines=False)
    for document in windows:
        text, start = document.text, windows.start
        cut = windows.cut(document, text.rfind("\n") + 1)
        if windows.paused and not any(segment.layers for segment in document.segments[-1:]):
            # A reply that is being typed need not wait for the end of its line.
            cut = max(start, len(text) - len(restore_text(text[start:], values(), partial=True).pending))
        replacements, lacking = restore_document(document, values())
        inside = [
            (first - start, last - start, new) for first, last, new in replacements if start <= first < cut
        ]
        written = max(start, cut, *(start + last for _, last, _ in inside[-1:]))
        if lacking:
            # The window's edges may cut a placeholder, so only what lies well inside them is judged.
            end = written if windows.paused else (written + len(text)) // 2
            end = max([end, *(last for first, last, _ in replacements if first < end)])
            unknown.update(restore_document(plain(text[start:end]), values())[1])
        yield replaced(text[start:written], inside)
        windows.advance(document, cut, written)
