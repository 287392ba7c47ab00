"""From documents to their spans: find, bound, suppress, vote, recur, merge.

`read` runs the stages that need only the document itself. `conclude` runs the rest, which also take the
values known from elsewhere: from the other texts of a request, a vault, or the other files of a folder.
"""

from collections.abc import Callable, Collection, Sequence

from pii_worker.detect import boundaries, columns, find, recurrences, suppress
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import KnownValues
from pii_worker.detect.reading import Reader
from pii_worker.formats.document import Document
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget

Stage = Callable[[Detection, CompiledPolicy, Budget], Detection]

STAGES: tuple[Stage, ...] = (boundaries.bound, suppress.suppress, columns.vote)


def read(documents: Sequence[Document], reader: Reader, monitor: Monitor) -> list[Detection]:
    """What each of `documents` shows by itself. The model reads them in shared batches."""
    budget = Budget(sum(len(document.text) for document in documents), monitor)
    detections = []
    for detection in find.find(documents, reader, budget, monitor):
        for stage in STAGES:
            monitor.check()
            detection = stage(detection, reader.policy, budget)
        detections.append(detection)
    return detections


def conclude(
    detections: Sequence[Detection], known: KnownValues, kinds: Collection[str] | None = None
) -> list[Detection]:
    """`detections` with their recurrences, as sorted, disjoint spans. `known` learns those of `kinds`."""
    return [detection.merged() for detection in recurrences.recur(detections, known, kinds)]
