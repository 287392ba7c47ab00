"""Keeping the keys of a JSON object distinct when several are masked alike."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable

from pii_worker.formats.document import Document
from pii_worker.masking.edits import Edit, apply_edits


class UniqueKeys:
    """Turns the second `<EMAIL>` among an object's keys into `<EMAIL> (2)`."""

    def __init__(self) -> None:
        # An object that began before the window is told from the others by the keys that lead to it.
        self._open_objects: dict[tuple[str, ...], Counter[str]] = {}

    def numbered(self, document: Document, edits: list[Edit], window_start: int) -> list[Edit]:
        """`edits`, with a number after each repeated key.

        What lies before `window_start` was done earlier.
        """
        edits = list(edits)
        objects: dict[Hashable, Counter[str]] = {}
        earlier, self._open_objects = self._open_objects, {}
        starts = [edit.start for edit in edits]
        for key in document.segments:
            if key.role != "key":
                continue
            if key.column not in objects:
                objects[key.column] = (
                    earlier.get(key.keys, Counter()) if key.start < window_start else Counter()
                )
                self._open_objects[key.keys] = objects[key.column]
            first, last = bisect_left(starts, key.start), bisect_left(starts, key.end)
            if first < last:
                inside = [
                    edit._replace(start=edit.start - key.start, end=edit.end - key.start)
                    for edit in edits[first:last]
                ]
                masked = apply_edits(document.text[key.start : key.end], inside)
                seen = objects[key.column]
                seen[masked] += 1
                if seen[masked] > 1:
                    edit = edits[last - 1]
                    edits[last - 1] = edit._replace(replacement=f"{edit.replacement} ({seen[masked]})")
        return edits
