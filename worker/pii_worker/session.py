"""Masking the documents of one request, one conversation or one run over files, with one set of values."""

from collections.abc import Callable, Mapping, Sequence

from pii_worker.detect import pipeline, recurrences, restored
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import KnownValues
from pii_worker.formats.chat import request
from pii_worker.formats.document import Document
from pii_worker.limits import check_vault
from pii_worker.masking import rereading, urls
from pii_worker.masking.edits import Edit, Edited, apply_edits, replacements
from pii_worker.masking.masker import Masker
from pii_worker.masking.quotations import Quotations, put_last
from pii_worker.masking.redaction import Redaction
from pii_worker.masking.vault import Vault
from pii_worker.text.spans import Range

Read = Callable[[Sequence[Document]], Sequence[Detection]]


def _digest(detection: Detection) -> int:
    return hash((detection.document.text, *detection.candidates))


class Session:
    """Remembers its values and placeholders from call to call. Not thread-safe. See `Engine.session`.

    Attributes:
        read: Finds what documents show by themselves.
        known: The values that are masked wherever they recur.
        masker: Gives them their placeholders.
    """

    def __init__(self, read: Read, known: KnownValues, masker: Masker) -> None:
        self.read, self.known, self.masker = read, known, masker
        self._learnt: set[int] = set()  # A digest of each detection that `known` still holds all of.

    @property
    def entries(self) -> dict[str, str]:
        """Placeholder to value, for all that was adopted or masked."""
        return self.masker.entries

    def adopt(self, vault: Mapping[str, str]) -> None:
        """Take on the entries of `vault`."""
        check_vault(vault)
        for value, kind in self.masker.adopt(vault):
            self.known.adopt(value, kind)

    def learn(self, detections: Sequence[Detection]) -> bool:
        """Learn values ahead of masking, so that they are masked in whatever comes before them too.

        False if some had to be forgotten.
        """
        for detection in detections:
            recurrences.learn(detection, self.known)
            self._learnt.add(_digest(detection))
        return not self._forget_oldest()

    def mask(self, detections: Sequence[Detection], window: Range | None = None) -> list[list[Edit]]:
        """The sorted, disjoint edits for each of `detections`, which `read` gave.

        With a `window`, only the spans that reach into it are edited, and nothing before it.
        """
        self._forget_oldest()
        documents = [detection.document for detection in detections]
        windows = [window or (0, len(document.text)) for document in documents]
        # Learnt twice, each guess of the model would have two votes in a file, and one in a request.
        is_learnt = bool(self._learnt) and self._learnt.issuperset(map(_digest, detections))
        found = pipeline.conclude(detections, self.known, () if is_learnt else None)
        edits = latest = self.masker.edits(documents, [detection.spans for detection in found], windows)
        # A model reads a sentence differently once part of it is a placeholder. So the short parts that
        # changed are read again, and masking the result once more then changes nothing.
        for _ in range(rereading.MOST_ROUNDS):
            latest = self._more_edits(detections, edits, latest, windows)
            if not any(latest):
                break
            edits = [sorted(old + new) for old, new in zip(edits, latest, strict=True)]
        return [self.masker.with_unique_keys(*each) for each in zip(documents, edits, windows, strict=True)]

    def redact(self, detections: Sequence[Detection], chats: Sequence[int] = ()) -> list[Redaction]:
        """`mask`, with the edits made and one vault. `chats` are the indexes of the chat requests."""
        by_model = {at: request.by_model(detections[at].document.text) for at in chats}
        edits = self.mask(
            [
                self._with_restored_names(detection, by_model[at]) if at in by_model else detection
                for at, detection in enumerate(detections)
            ]
        )
        for at in chats:
            self._record_chat(detections[at].document, edits[at], by_model[at])
        vault = Vault(self.entries)
        return [
            Redaction(apply_edits(document.text, its), [edit.span for edit in its], vault, document.unread)
            for document, its in zip((detection.document for detection in detections), edits, strict=True)
        ]

    def _with_restored_names(self, chat: Detection, by_model: Callable[[int], bool]) -> Detection:
        return restored.RestoredNames({}, restored.names_in(self.entries, [chat])).added_to(chat, by_model)

    def _record_chat(self, chat: Document, edits: Sequence[Edit], by_model: Callable[[int], bool]) -> None:
        """What restoring its reply needs: which hosts had each value in a URL, and how each was spelt."""
        self.adopt(urls.permits(chat.text, replacements(edits), self.entries))
        put_last(self.entries, Quotations(self.entries).record(chat, edits, self.entries, by_model).items())

    def _forget_oldest(self) -> bool:
        if has_forgotten := self.known.forget_oldest():
            self._learnt.clear()
        return has_forgotten

    def _more_edits(
        self,
        detections: Sequence[Detection],
        edits: Sequence[Sequence[Edit]],
        latest: Sequence[Sequence[Edit]],
        windows: Sequence[Range],
    ) -> list[list[Edit]]:
        """What a reading of the parts that the `latest` of `edits` changed adds to them."""
        changed = [rereading.changed_parts(*each) for each in zip(detections, edits, latest, strict=True)]
        if not any(changed):
            return []
        masked = [Edited(detection.document, its) for detection, its in zip(detections, edits, strict=True)]
        again = self.read([rereading.only(*each) for each in zip(masked, changed, strict=True)])
        fresh = [rereading.in_whole(*each) for each in zip(masked, detections, again, strict=True)]
        if not any(detection.candidates for detection in fresh):
            return []
        found = [detection.spans for detection in pipeline.conclude(fresh, self.known)]
        return [self.masker.more_edits(*each) for each in zip(masked, found, windows, strict=True)]
