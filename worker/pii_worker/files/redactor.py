"""Masking the inputs of one run, of any format, with one engine and one set of placeholders."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from pii_worker.detect.detection import Detection
from pii_worker.detect.merge import Candidate
from pii_worker.engine import Engine
from pii_worker.files import stream
from pii_worker.files.inputs import BinaryContent, Input
from pii_worker.files.stream import Stretch, Warn
from pii_worker.files.vault_file import VaultFile
from pii_worker.formats.document import Document
from pii_worker.masking.placeholders import Style
from pii_worker.session import Session

# Without a vault, this many characters of the latest values are masked where they recur.
_REMEMBERED = 1 << 20
# Opening and writing a file takes about as long as masking this many characters.
_COST_OF_AN_INPUT = 1 << 10


class Redactor:
    """Turns inputs into stretches of text with their edits.

    Args:
        engine: Finds the values.
        style: How placeholders look.
        key: The secret for the style "hash".
        vault: Keeps the values. Results must be shown through its `after_save`.
        labels: Other names for the kinds.
        other_kinds: Kinds besides the engine's whose placeholders an input may already show.
    """

    def __init__(
        self,
        engine: Engine,
        style: Style,
        key: bytes | None,
        vault: VaultFile | None,
        labels: Mapping[str, str],
        other_kinds: Sequence[str],
    ) -> None:
        self._engine, self._style, self._key, self._vault = engine, style, key, vault
        self._labels, self._other_kinds = labels, other_kinds
        self._session = self._new_session()

    def stretches(self, source: Input, warn: Warn) -> Iterator[Stretch]:
        """All of `source`, with its edits. `warn` is told what the user should know of it."""
        if self._vault is None and self._style != "numbered":
            # With no placeholders to share, a file's result does not depend on the files before it.
            self._session = self._new_session()
        content = source.content
        if isinstance(content, BinaryContent):
            stretches = self._documents(content, warn)
        else:
            stretches = stream.mask_stream(
                content.chunks,
                source.format,
                self._session,
                warn,
                content.read_again,
                self._claim,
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
        for document in content.read_again() if content.read_again else ():
            if not self._session.learn(self._session.read([document])):
                warn("holds too many values to remember; one found late may be missed in much earlier parts")
        for document in content.documents:
            _warn_of(document, warn)
            detections = self._session.read([document])
            self._claim()
            [edits] = self._session.mask(detections)
            yield Stretch(document.text, edits, document=document)

    def _new_session(self) -> Session:
        memory = None if self._vault else _REMEMBERED
        session = self._engine.session(self._style, self._key, other_kinds=self._other_kinds, memory=memory)
        if self._labels:
            session.read = lambda documents: list(map(self._relabelled, self._engine.read(documents)))
        return session

    def _claim(self) -> None:
        if self._vault:
            self._vault.claim(self._session)

    def _relabelled(self, detection: Detection) -> Detection:
        candidates = [
            Candidate(msgspec.structs.replace(span, label=self._labels.get(span.label, span.label)), rank)
            for span, rank in detection.candidates
        ]
        return detection._replace(candidates=candidates)


def _warn_of(document: Document, warn: Warn) -> None:
    for note in document.notes:
        warn(note)
    for part in document.unread:
        warn(f"not read, and passed on as it is: {part}")
