"""What was found in a run's first pass over its inputs, so that the model need not read them again."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import IO

from pii_worker.detect.detection import Detection
from pii_worker.detect.views import Viewed
from pii_worker.formats.document import Document
from pii_worker.session import Read


class SavedReadings:
    """`read`, with a memory. What goes to disk holds offsets and kinds, and no text."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._offsets: dict[int, int] = {}

    def read_and_save(self, documents: Sequence[Document]) -> Sequence[Detection]:
        """The detections of `documents`, which `read` will give again."""
        detections = self._read(documents)
        for one in detections:
            self._offsets[_key(one.document)] = self._file.seek(0, os.SEEK_END)
            pickle.dump((one.candidates, one.allowed, one.spared), self._file)
        return detections

    def read(self, documents: Sequence[Document]) -> Sequence[Detection]:
        """The detections of `documents`. A file that has changed since the first pass is read anew."""
        offset = self._offsets.get(_key(documents[0])) if self._offsets and len(documents) == 1 else None
        if offset is None:
            return self._read(documents)
        self._file.seek(offset)
        candidates, allowed, spared = pickle.load(self._file)
        return [Detection(Viewed(documents[0]), candidates, allowed=allowed, spared=spared)]

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.SpooledTemporaryFile(1 << 22)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _key(document: Document) -> int:
    """One text may be read in two formats."""
    return hash((document.text, *(hash((one.start, one.end, one.keys)) for one in document.segments)))
