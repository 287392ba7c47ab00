"""Try rewrites from the boldest to the mildest, and keep the fastest that passes the gate."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pii_installer.tuning import rewrite
from pii_installer.tuning.gate import judge
from pii_installer.tuning.measure import Bench, Measurement
from pii_installer.tuning.rewrite import Site, Study
from pii_manifests import PiiError

MIN_SPEEDUP = 1.05
# Fusion alone has never come near this, so it is not tried once INT8 has reached it.
_BEYOND_FUSION = 1.5
# By level, the share of projections that go to INT8. Those that it harms most stay as shipped.
_SHARES = {"int8": 1.0, "int8-most": 0.75, "int8-half": 0.5}
_MILDEST = "attention"


@dataclass(frozen=True)
class Attempt:
    level: str
    path: Path
    agrees: bool = False
    speedup: float = 0.0
    batching: bool = False


def try_levels(
    bench: Bench,
    found: Study,
    original: Measurement,
    out_dir: Path,
    note: Callable[[str], None],
    deadline: float,
) -> Attempt | None:
    """The attempt to keep; only its files stay in `out_dir`. Past `deadline`, INT8 is not tried again."""

    def attempt(level: str, sites: Sequence[Site], to_beat: float) -> Attempt:
        path = out_dir / f"{level}.onnx"
        tried, outcome = _attempt(bench, found, original, Attempt(level, path), sites)
        note(f"{level}: {outcome}")
        if not tried.agrees or tried.speedup < to_beat:
            _remove(path)
        return tried

    best = None
    counts = {round(len(found.sites) * share): level for level, share in reversed(_SHARES.items())}
    for count in sorted(filter(None, counts), reverse=True):
        tried = attempt(counts[count], found.sites[:count], MIN_SPEEDUP)
        if tried.agrees and tried.speedup >= MIN_SPEEDUP:
            best = tried
        # A milder level would be no faster.
        if tried.agrees or time.monotonic() > deadline:
            break
    if best is None or best.speedup < _BEYOND_FUSION:
        to_beat = best.speedup if best else MIN_SPEEDUP
        tried = attempt("fused", (), to_beat)
        if not tried.agrees:
            tried = attempt(_MILDEST, (), to_beat)
        if tried.agrees and tried.speedup >= to_beat:
            if best is not None:
                _remove(best.path)
            best = tried
    return best


def _attempt(
    bench: Bench, found: Study, original: Measurement, tried: Attempt, sites: Sequence[Site]
) -> tuple[Attempt, str]:
    changes = rewrite.write(found, sites, tried.path, attention_only=tried.level == _MILDEST)
    if not any(changes):
        return tried, "nothing to rewrite"
    try:
        tuned = bench.measure(tried.path)
    except PiiError:
        return tried, "rejected, as the rewritten graph does not run"
    verdict = judge(original.readings, tuned.readings)
    speedup = original.seconds / max(tuned.seconds, 1e-9)
    outcome = f"{'agrees' if verdict.agrees else 'rejected'} ({verdict}), at {speedup:.2f} times the speed"
    return Attempt(tried.level, tried.path, verdict.agrees, speedup, tuned.batching), outcome


def _remove(path: Path) -> None:
    path.unlink()
    rewrite.data_path(path).unlink()
