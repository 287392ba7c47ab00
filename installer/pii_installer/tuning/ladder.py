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
class Rung:
    level: str
    path: Path
    agrees: bool = False
    speedup: float = 0.0
    batching: bool = False


def climb_down(
    bench: Bench,
    found: Study,
    original: Measurement,
    out_dir: Path,
    note: Callable[[str], None],
    deadline: float,
) -> Rung | None:
    """The rung to keep; only its files stay in `out_dir`. Past `deadline`, INT8 is not tried again."""

    def attempt(level: str, sites: Sequence[Site], to_beat: float) -> Rung:
        path = out_dir / f"{level}.onnx"
        rung, outcome = _attempt(bench, found, original, Rung(level, path), sites)
        note(f"{level}: {outcome}")
        if not rung.agrees or rung.speedup < to_beat:
            _remove(path)
        return rung

    best = None
    counts = {round(len(found.sites) * share): level for level, share in reversed(_SHARES.items())}
    for count in sorted(filter(None, counts), reverse=True):
        rung = attempt(counts[count], found.sites[:count], MIN_SPEEDUP)
        if rung.agrees and rung.speedup >= MIN_SPEEDUP:
            best = rung
        # A milder rung would be no faster.
        if rung.agrees or time.monotonic() > deadline:
            break
    if best is None or best.speedup < _BEYOND_FUSION:
        to_beat = best.speedup if best else MIN_SPEEDUP
        rung = attempt("fused", (), to_beat)
        if not rung.agrees:
            rung = attempt(_MILDEST, (), to_beat)
        if rung.agrees and rung.speedup >= to_beat:
            if best is not None:
                _remove(best.path)
            best = rung
    return best


def _attempt(
    bench: Bench, found: Study, original: Measurement, rung: Rung, sites: Sequence[Site]
) -> tuple[Rung, str]:
    changes = rewrite.write(found, sites, rung.path, attention_only=rung.level == _MILDEST)
    if not any(changes):
        return rung, "nothing to rewrite"
    try:
        tuned = bench.measure(rung.path)
    except PiiError:
        return rung, "rejected, as the rewritten graph does not run"
    verdict = judge(original.readings, tuned.readings)
    speedup = original.seconds / max(tuned.seconds, 1e-9)
    outcome = f"{'agrees' if verdict.agrees else 'rejected'} ({verdict}), at {speedup:.2f} times the speed"
    return Rung(rung.level, rung.path, verdict.agrees, speedup, tuned.batching), outcome


def _remove(path: Path) -> None:
    path.unlink()
    rewrite.data_path(path).unlink()
