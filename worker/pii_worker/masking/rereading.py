"""Choosing what to detect again once it is masked."""

from collections import Counter
from collections.abc import Sequence

from pii_worker.detect.detection import Detection
from pii_worker.detect.merge import Candidate
from pii_worker.detect.views import Viewed
from pii_worker.formats.document import Document
from pii_worker.masking.edits import Edit, Edited
from pii_worker.text.spans import Range, Ranges

# Both bound the cost: in a long text, a model would go on finding something new.
MOST_ROUNDS = 4
_LONGEST_REREAD = 1 << 15


def changed_parts(detection: Detection, edits: Sequence[Edit], latest: Sequence[Edit]) -> list[Range]:
    """The parts that `latest` changed, that are short, and of which `edits` leave something."""
    viewed, text = detection.viewed, detection.document.text
    masked = Counter[int | None]()
    for edit in edits if latest else ():
        masked[viewed.content_at(edit.start)] += edit.end - edit.start
    touched = masked.keys() if latest is edits else {viewed.content_at(edit.start) for edit in latest}
    changed = []
    for index in sorted(index for index in touched if index is not None):
        start, end = viewed.contents[index][:2]
        if end - start <= _LONGEST_REREAD and masked[index] < len(text[start:end].strip()):
            changed.append((start, end))
    return changed


def only(edited: Edited, parts: Sequence[Range]) -> Document:
    """The edited document, less all but `parts` of the original. Its columns have been judged already."""
    if not parts:
        return Document("", [], [])
    kept = Ranges((edited.moved(start), edited.moved(end)) for start, end in parts)
    document = edited.document
    return Document(
        document.text,
        [
            segment._replace(column=None)
            for segment in document.segments
            if kept.covers(segment.start, segment.end)
        ],
        [passage for passage in document.passages if kept.covers(passage.start, passage.end)],
    )


def in_whole(edited: Edited, first: Detection, second: Detection) -> Detection:
    """What the `second` reading, of `only` some parts, adds to the `first`, in the whole edited document."""
    fresh = [Candidate(new, rank) for span, rank in second.candidates for new in edited.outside_edits([span])]
    allowed, spared = (ranges.moved(edited.moved) for ranges in (first.allowed, first.spared))
    return Detection(Viewed(edited.document), fresh, allowed=allowed, spared=spared)
