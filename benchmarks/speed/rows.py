"""The measurements. Each gets its inputs ready, and returns a function that times them."""

import compileall
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.speed import texts
from benchmarks.speed.process import ROOT, Process, started, warmed
from benchmarks.speed.workbench import Workbench
from pii_manifests import documents

LANGUAGES = ("English", "Chinese")
LONG = 100_000
_QUICK_RUNS = 3


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


Timing = Callable[[], Iterator[Row]]


class Run(NamedTuple):
    seconds: float
    mib: float
    spans: int


def _cold(command: Sequence[str], request: Sequence[str]) -> Run:
    with warmed(command) as process:
        seconds, spans = process.detect(request)
        return Run(seconds, process.peak_mib(), spans)


def _median_cold(command: Sequence[str], request: Sequence[str]) -> Run:
    return sorted(_cold(command, request) for _ in range(_QUICK_RUNS))[_QUICK_RUNS // 2]


def _faster(work: str, ours: Run, theirs: Run, times: float) -> Row:
    ratio = theirs.seconds / ours.seconds
    measured = f"{ratio:.2f} times ({ours.seconds:.2f} s against {theirs.seconds:.2f} s)"
    return Row(work, measured, f"{times} times", ratio >= times)


def _share(work: str, part: float, whole: float, unit: str, most: float) -> Row:
    digits = 0 if unit == "MiB" else 2
    measured = f"{part / whole:.1%} ({part:.{digits}f} of {whole:.{digits}f} {unit})"
    return Row(work, measured, f"at most {most:.0%}", part / whole <= most)


def tracer(bench: Workbench) -> Timing:
    tuned, baseline = bench.tuned("tracer"), bench.baseline("tracer")
    long, short = [bench.text("mixed", 4914)], texts.short_texts(64)
    tuning = documents.load_runtime(tuned[-1]).tuning

    def timing() -> Iterator[Row]:
        yield Row("PII-Tracer stand-in, level that tuning kept", tuning.level if tuning else "none")
        before, after = _cold(baseline, long), _cold(tuned, long)
        yield _faster("PII-Tracer stand-in, 4,914 tokens", after, before, 2.5)
        yield _share("Its peak memory, against the baseline's", after.mib, before.mib, "MiB", 1)
        before, after = _cold(baseline, short), _cold(tuned, short)
        yield _faster("PII-Tracer stand-in, 64 short texts", after, before, 3)

    return timing


def cold(bench: Workbench) -> Timing:
    guard, presidio = bench.baseline("guard"), bench.presidio()
    inputs = {language: bench.text(language, LONG) for language in LANGUAGES}

    def timing() -> Iterator[Row]:
        for language, text in inputs.items():
            ours = _median_cold(bench.worker(), [text])
            size = len(text.encode()) / 1000
            speed = f"{size / ours.seconds:.0f} kB/s ({size:.0f} kB, {ours.spans} spans)"
            yield Row(f"Built-in model with rules, {language}, 100,000 tokens, cold", speed)
            yield _faster(f"Against the Guard stand-in, {language}", ours, _cold(guard, [text]), 4)
            if presidio:
                theirs = _cold(presidio, [text])
                yield _faster(f"Against Presidio, {language}", ours, theirs, 2)
                yield _share(
                    f"Peak memory against Presidio's, {language}", ours.mib, theirs.mib, "MiB", 1 / 3
                )

    return timing


def appended(bench: Workbench) -> Timing:
    inputs = {name: (bench.text(name, LONG), bench.text(name, 1000, seed=2)) for name in LANGUAGES}

    def timing() -> Iterator[Row]:
        for language, (text, more) in inputs.items():
            with warmed(bench.worker()) as process:
                first, second = process.detect([text]), process.detect([text + more])
            yield _share(f"Again with 1,000 tokens appended, {language}", second[0], first[0], "s", 0.1)

    return timing


def overhead(bench: Workbench) -> Timing:
    inputs = {language: bench.text(language, LONG) for language in LANGUAGES}
    log = bench.folder / "inference.log"
    python, _, _, *options = bench.worker()

    def timing() -> Iterator[Row]:
        for language, text in inputs.items():
            with warmed([python, "-m", "benchmarks.speed.clocked_worker", str(log), *options]) as process:
                earlier = len(log.read_text().splitlines())
                seconds, _ = process.detect([text])
            outside = seconds - _covered(log.read_text().splitlines()[earlier:])
            yield _share(f"Time outside inference, {language}", outside, seconds, "s", 0.1)

    return timing


def _covered(lines: list[str]) -> float:
    """The time in which at least one inference was running."""
    total = reached = 0.0
    for start, end in sorted(tuple(map(float, line.split())) for line in lines):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def latency(bench: Workbench) -> Timing:
    inputs = {language: bench.text(language, LONG) for language in LANGUAGES}
    short = texts.short_texts(2000, seed=3)

    def timing() -> Iterator[Row]:
        for language, text in inputs.items():
            with warmed(bench.worker()) as process:
                waits = sorted(_waits_during(process, text, short))
            p95 = waits[int(len(waits) * 0.95)] * 1000
            measured = f"p95 {p95:.0f} ms (slowest of {len(waits)}: {waits[-1] * 1000:.0f} ms)"
            yield Row(f"A short request during that run, {language}", measured, "100 ms", p95 <= 100)

    return timing


def _waits_during(process: Process, long: str, short: Sequence[str]) -> Iterator[float]:
    running, chance = process.send([long]), random.Random(0)
    for text in short:
        start = time.perf_counter()
        own = process.send([text])
        answered = [process.receive()["id"]]
        if answered != [own]:
            answered.append(process.receive()["id"])
        yield time.perf_counter() - start
        if running in answered:
            return
        # At random, so that requests do not fall in step with the windows.
        time.sleep(chance.uniform(0, 0.05))


def start(bench: Workbench) -> Timing:
    # As pip does for an installed package, and has done for Presidio.
    for package in ("manifests", "worker"):
        compileall.compile_dir(ROOT / package, quiet=1)

    def first_answer(command: Sequence[str]) -> float:
        begun = time.perf_counter()
        with started(command) as process:
            process.detect(["Write to Ada Byron at ada@byron.org."])
            return time.perf_counter() - begun

    def timing() -> Iterator[Row]:
        ours = statistics.median(first_answer(bench.worker()) for _ in range(5))
        if (presidio := bench.presidio()) is None:
            yield Row("Start to first answer", f"{ours:.2f} s")
            return
        theirs = statistics.median(first_answer(presidio) for _ in range(5))
        yield _share("Start to first answer, against Presidio's", ours, theirs, "s", 0.2)

    return timing


def scaling(bench: Workbench) -> Timing:
    text = bench.text("mixed", LONG * 2)

    def timing() -> Iterator[Row]:
        tenth = _median_cold(bench.worker(), [text[: len(text) // 10]])
        whole = _cold(bench.worker(), [text])
        ratio = whole.seconds / tenth.seconds
        measured = f"{ratio:.1f} times the time ({whole.seconds:.2f} s against {tenth.seconds:.2f} s)"
        yield Row("Ten times the text, 200,000 tokens", measured, "at most 11 times", ratio <= 11)

    return timing


ALL = {row.__name__: row for row in (tracer, cold, appended, overhead, latency, start, scaling)}
