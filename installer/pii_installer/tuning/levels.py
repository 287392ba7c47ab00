"""Try the rewrite with INT8 products, then fusion alone, and keep the faster of those that pass the gate."""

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


@dataclass(frozen=True)
class Attempt:
    """The graph of one `level`, written to `path`, and how it fared."""

    level: str
    path: Path
    passes: bool = False
    speedup: float = 0.0
    batching: bool = False


def try_levels(
    bench: Bench, found: Study, original: Measurement, out_dir: Path, note: Callable[[str], None]
) -> Attempt | None:
    """The attempt to keep, if any. Only its files stay in `out_dir`.

    Args:
        bench: Measures each rewrite.
        found: The graph to rewrite.
        original: That graph's own measurement.
        out_dir: Where rewrites are written.
        note: Gets a line on each.
    """
    best = None
    for level, sites in ({"int8": found.sites, "fused": ()} if found.sites else {"fused": ()}).items():
        tried, outcome = _attempt(bench, found, original, Attempt(level, out_dir / f"{level}.onnx"), sites)
        note(f"{level}: {outcome}")
        if not tried.passes or tried.speedup < (best.speedup if best else MIN_SPEEDUP):
            _remove(tried.path)
            continue
        if best is not None:
            _remove(best.path)
        best = tried
        if best.speedup >= _BEYOND_FUSION:
            break
    return best


def _attempt(
    bench: Bench, found: Study, original: Measurement, tried: Attempt, sites: Sequence[Site]
) -> tuple[Attempt, str]:
    if not any(rewrite.write(found, sites, tried.path)):
        return tried, "nothing to rewrite"
    try:
        tuned = bench.measure(tried.path)
    except PiiError:
        return tried, "rejected, as the rewritten graph does not run"
    verdict = judge(original.readings, tuned.readings)
    speedup = original.seconds / max(tuned.seconds, 1e-9)
    outcome = f"{'passes' if verdict.passes else 'rejected'} ({verdict}), at {speedup:.2f} times the speed"
    return Attempt(tried.level, tried.path, verdict.passes, speedup, tuned.batching), outcome


def _remove(path: Path) -> None:
    path.unlink()
    rewrite.data_path(path).unlink()
