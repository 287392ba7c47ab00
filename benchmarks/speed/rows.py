"""The timed measurements. Each yields rows of the table in docs/speed.md."""

import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import texts
from benchmarks.speed.loss import count_lost
from benchmarks.speed.process import Process, Program, started, warmed

# Privacy Filter would take minutes on all of the conversation, so it reads every third turn.
_PRIVACY_FILTER_STEP = 3


class Row(NamedTuple):
    """What was done, how long it took, and what that is compared with."""

    work: str
    measured: str
    compared: str = ""


class Run(NamedTuple):
    """One request to a new process."""

    seconds: float
    mib: float
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Setup:
    """The programs to compare, the folder of `data` sets, and how many `runs` a median is taken over."""

    ours: Program
    baseline: Program
    presidio: Program | None
    privacy_filter: Program | None
    data: Path
    runs: int

    @cached_property
    def turns(self) -> list[str]:
        """The coding conversation."""
        return texts.conversation(self.data)


def conversation(setup: Setup) -> Iterator[Row]:
    """The coding conversation: cold, redacted, and again after a change."""
    text = "".join(setup.turns)
    ours, baseline = _median(setup, setup.ours, text), _cold(setup.baseline, text)
    yield _faster(f"Coding conversation, {_size(text)}", ours, baseline, "the baseline")
    if setup.presidio:
        yield _faster("The same", ours, _cold(setup.presidio, text), "Presidio")
    yield _faster(
        "The same, with `screen = false`", _cold(setup.ours, text, policy={"screen": False}), baseline
    )
    redact = _median(setup, setup.ours, text, method="redact")
    yield Row(
        "The same, `redact`", f"{redact.seconds:.2f} s", f"{redact.seconds / ours.seconds:.2f} times `detect`"
    )
    with warmed(setup.ours) as process:
        process.timed("".join(setup.turns[:-1]))
        for change, changed in (("a turn added", text), ("its first turn dropped", "".join(setup.turns[1:]))):
            seconds = process.timed(changed).seconds
            yield Row(f"Again, with {change}", f"{seconds:.2f} s", f"{seconds / ours.seconds:.1%} of cold")
    peak = max(ours.mib, redact.mib)
    yield Row("Peak memory on that conversation", f"{peak:.0f} MiB", f"the baseline: {baseline.mib:.0f} MiB")


def code(setup: Setup) -> Iterator[Row]:
    """Source code alone."""
    text = texts.code()
    yield _faster(
        f"Source code, {_size(text)}", _median(setup, setup.ours, text), _cold(setup.baseline, text)
    )


def prose(setup: Setup) -> Iterator[Row]:
    """Prose that is dense with names, where the screen has little to pass over."""
    for language in texts.LANGUAGES:
        text = texts.prose(setup.data, language)
        ours, baseline = (_median(setup, program, text) for program in (setup.ours, setup.baseline))
        yield _faster(f"{language} prose dense with names, {_size(text)}", ours, baseline)


def latency(setup: Setup) -> Iterator[Row]:
    """The first answer of a new process, and short requests during a long one."""
    ours, baseline = (
        statistics.median(_first_answer(program) for _ in range(setup.runs))
        for program in (setup.ours, setup.baseline)
    )
    yield Row("Start to first answer", f"{ours:.2f} s", f"the baseline: {baseline:.2f} s")
    with warmed(setup.ours) as process:
        waits = sorted(_waits_during(process, "".join(setup.turns)))
    slow = waits[int(len(waits) * 0.95)]
    yield Row("A short request during the conversation, 95th percentile", f"{slow * 1000:.0f} ms")


def privacy_filter(setup: Setup) -> Iterator[Row]:
    """Privacy Filter with the screen and without."""
    if setup.privacy_filter is None:
        return
    text = "".join(setup.turns[::_PRIVACY_FILTER_STEP])
    screened, whole = (_cold(setup.privacy_filter, text, policy={"screen": on}) for on in (True, False))
    work = f"Privacy Filter with `screen = true`, {_size(text)} of the conversation"
    yield _faster(work, screened, whole, "Privacy Filter alone")
    yield Row(
        "Spans that it loses to the screen",
        f"{count_lost(whole.spans, screened.spans)} of {len(whole.spans)}",
    )


def _cold(program: Program, text: str, method: str = "detect", **params: object) -> Run:
    with warmed(program) as process:
        seconds, spans = process.timed(text, method, **params)
        return Run(seconds, process.peak_mib(), spans)


def _median(setup: Setup, program: Program, text: str, method: str = "detect") -> Run:
    return sorted(_cold(program, text, method) for _ in range(setup.runs))[setup.runs // 2]


def _faster(work: str, ours: Run, theirs: Run, name: str = "the baseline") -> Row:
    compared = f"{theirs.seconds / ours.seconds:.1f} times as fast as {name} ({theirs.seconds:.2f} s)"
    return Row(work, f"{ours.seconds:.2f} s", compared)


def _size(text: str) -> str:
    return f"{len(text.encode()) / 1000:.0f} kB"


def _first_answer(program: Program) -> float:
    begun = time.perf_counter()
    with started(program) as process:
        process.timed("Write to Ada Byron at ada@byron.org.")
        return time.perf_counter() - begun


def _waits_during(process: Process, long: str) -> Iterator[float]:
    running, chance = process.send("detect", texts=[long]), random.Random(0)
    answered: list[int] = []
    while running not in answered:
        # At random, so that requests do not fall in step with the windows.
        time.sleep(chance.uniform(0, 0.05))
        start = time.perf_counter()
        own = process.send(
            "detect", texts=[f"Please ask Ada Byron about order {chance.randrange(10**6)} today."]
        )
        while own not in answered:
            answered.append(process.receive()["id"])
        yield time.perf_counter() - start


ALL = {row.__name__: row for row in (conversation, code, prose, latency, privacy_filter)}
