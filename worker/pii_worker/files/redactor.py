"""Masking the inputs of one run, of any format, with one engine and one set of values."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from pii_worker.detect.detection import Detection
from pii_worker.detect.merge import Candidate
from pii_worker.engine import Engine
from pii_worker.files import stream
from pii_worker.files.inputs import BinaryContent, Input
from pii_worker.files.saved_readings import SavedReadings
from pii_worker.files.stream import Stretch, Warn
from pii_worker.files.vault_file import VaultFile
from pii_worker.formats.document import Document
from pii_worker.masking.edits import Edit
from pii_worker.masking.placeholders import Style
from pii_worker.session import Read, Session
from pii_worker.text.spans import Range

# Without a vault, this many characters of the latest values are masked where they recur.
_REMEMBERED = 1 << 20
# Opening and writing a file takes about as long as masking this many characters.
_COST_OF_AN_INPUT = 1 << 10
_TOO_MANY_VALUES = (
    "holds too many distinct values to remember; one that is found late may be missed in much earlier parts. "
    "Use --vault, which remembers all"
)


class Redactor:
    """Turns inputs into stretches of text with their edits.

    Args:
        engine: Finds the values.
        style: How placeholders look.
        key: The secret for the style "hash".
        vault: Keeps the values. Results must be shown through its `after_save`.
        labels: Other names for the kinds.
        other_kinds: Kinds besides the engine's whose placeholders an input may already show.
        files: How many files the run has.
        unread_was: What becomes of a part that is not read, such as "left out".
    """

    def __init__(
        self,
        engine: Engine,
        style: Style,
        key: bytes | None,
        vault: VaultFile | None,
        labels: Mapping[str, str],
        other_kinds: Sequence[str],
        files: int,
        unread_was: str,
    ) -> None:
        self._engine, self._style, self._key, self._vault = engine, style, key, vault
        self._labels, self._other_kinds = labels, other_kinds
        self._files, self._unread_was = files, unread_was
        self._readings = SavedReadings(self._read)
        self._learnt: set[Path | None] = set()
        self._session = self._new_session()

    def learn(self, source: Input, warn: Warn) -> None:
        """Learn the values of `source`, so that they are masked in the inputs before it too."""
        learner = _Learner(self._session, self._readings.read_and_save, warn)
        if isinstance(source.content, BinaryContent):
            learner.learn_all(source.content.documents)
        else:
            deque(stream.mask_stream(source.content.chunks, source.format, learner, lambda _note: None), 0)
        self._learnt.add(source.path)

    def edits(self, document: Document) -> list[Edit]:
        """The edits of a whole `document`."""
        detections = self._session.read([document])
        self._claim()
        return self._session.mask(detections)[0]

    def stretches(self, source: Input, warn: Warn) -> Iterator[Stretch]:
        """All of `source`, with its edits. `warn` is told what the user should know of it."""
        if not self._files and self._vault is None and self._style != "numbered":
            # With no placeholders to share, a typed line does not depend on those before it.
            self._session = self._new_session()
        content = source.content._replace(read_again=None) if source.path in self._learnt else source.content
        if isinstance(content, BinaryContent):
            stretches = self._documents(content, warn)
        else:
            stretches = stream.mask_stream(
                content.chunks, source.format, self._session, warn, content.read_again, self._claim
            )
        for stretch in stretches:
            yield stretch
            if stretch.paused:
                self.save()
            elif self._vault:
                self._vault.save_if_due(self._session, max(len(stretch.text), _COST_OF_AN_INPUT))

    def start_turn(self) -> None:
        """From here on, the input may rightly quote the placeholders issued so far."""
        self._session.masker.start_turn()

    def save(self) -> None:
        """Bring the vault up to date, so that the results that waited for it appear."""
        if self._vault:
            self._vault.save(self._session)

    def _documents(self, content: BinaryContent, warn: Warn) -> Iterator[Stretch]:
        # A value in the last message of a mailbox is also masked in the first.
        if content.read_again:
            _Learner(self._session, self._readings.read_and_save, warn).learn_all(content.read_again())
        for document in content.documents:
            for note in document.notes:
                warn(note)
            for place, _, what in (part.rpartition(": ") for part in document.unread):
                warn(f"{place}: {self._unread_was}: {what}")
            yield Stretch(document.text, self.edits(document), document=document)

    def _new_session(self) -> Session:
        # A value in any of several files must be masked in all, however many there are.
        memory = None if self._vault else sys.maxsize if self._files > 1 else _REMEMBERED
        session = self._engine.session(self._style, self._key, other_kinds=self._other_kinds, memory=memory)
        session.read = self._readings.read
        return session

    def _read(self, documents: Sequence[Document]) -> Sequence[Detection]:
        detections = self._engine.read(documents)
        return list(map(self._relabelled, detections)) if self._labels else detections

    def _claim(self) -> None:
        if self._vault:
            self._vault.claim(self._session)

    def _relabelled(self, detection: Detection) -> Detection:
        candidates = [
            Candidate(msgspec.structs.replace(span, label=self._labels.get(span.label, span.label)), rank)
            for span, rank in detection.candidates
        ]
        return detection._replace(candidates=candidates)


class _Learner(Session):
    """Stands in for `session` in a first pass. It learns the values, and masks none."""

    def __init__(self, session: Session, read: Read, warn: Warn) -> None:
        super().__init__(read, session.known, session.masker)
        self._warn = warn

    def learn_all(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self.mask(self.read([document]))

    def mask(self, detections: Sequence[Detection], window: Range | None = None) -> list[list[Edit]]:
        if not self.learn(detections):
            self._warn(_TOO_MANY_VALUES)
        return [[] for _ in detections]
