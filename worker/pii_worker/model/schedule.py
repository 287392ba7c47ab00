"""The order in which planned windows are inferred.

Windows are taken a group at a time, which bounds the logits in memory. Within a group they go by length, so
that those which can share a batch are neighbours. A window whose stretches may hold a value is read
whole in a second round. Its result never depends on which other windows are in its group.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from pii_worker.model.graph import Output
from pii_worker.model.inference import Inference
from pii_worker.model.screen import is_settled
from pii_worker.model.tokens import Ints
from pii_worker.model.windows import Window
from pii_worker.monitor import Monitor

_GROUP_TOKENS = 16_384

Read = list[tuple[Window, Output]]
"""The parts of one window that were read, in order."""


class Job(NamedTuple):
    """A `window` over `ids`, and the `stretches` of it to read first. Unscreened, that is the window."""

    ids: Ints
    window: Window
    stretches: Sequence[Window]


def run_jobs(
    jobs: Sequence[Job], inference: Inference, quiet: Sequence[int], monitor: Monitor
) -> Iterator[Read]:
    """What was read for each of `jobs`, in order. `quiet` are the labels that are no finding."""
    total, done = sum(len(job.stretches) for job in jobs), count(1)
    for group in _groups(jobs):
        reads = _infer(group, inference, monitor, lambda: monitor.progress(next(done), total))
        in_doubt = {
            index: job._replace(stretches=[job.window])
            for index, (job, read) in enumerate(zip(group, reads, strict=True))
            if not all(is_settled(stretch, job.window, output.logits, quiet) for stretch, output in read)
        }
        again = _infer(list(in_doubt.values()), inference, monitor, monitor.check)
        for index, read in zip(in_doubt, again, strict=True):
            reads[index] = read
        yield from reads


def _groups(jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
    first = tokens = 0
    for last, job in enumerate(jobs, 1):
        tokens += sum(stretch.end - stretch.start for stretch in job.stretches)
        if tokens >= _GROUP_TOKENS or last == len(jobs):
            yield jobs[first:last]
            first, tokens = last, 0


def _infer(
    jobs: Sequence[Job], inference: Inference, monitor: Monitor, after_each: Callable[[], None]
) -> list[Read]:
    windows = [job.ids[stretch.start : stretch.end] for job in jobs for stretch in job.stretches]
    order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
    outputs = {}
    for index, output in zip(
        order, inference.outputs((windows[index] for index in order), monitor), strict=True
    ):
        outputs[index] = output
        after_each()
    in_order = (outputs[index] for index in range(len(windows)))
    return [[(stretch, next(in_order)) for stretch in job.stretches] for job in jobs]
