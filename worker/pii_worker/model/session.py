"""Opening a graph in ONNX Runtime, with the settings and the provider that the worker runs it on."""

import ctypes
import os
import re
import sys
import weakref
from pathlib import Path
from typing import Any

import onnxruntime

from pii_manifests import ModelError
from pii_manifests.cpu import allowed_cores

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}
_REMEDIES = {
    "cuda": "install onnxruntime-gpu in place of onnxruntime, with the CUDA libraries that it names",
    "coreml": "it exists only on macOS",
    "directml": "on Windows, install onnxruntime-directml in place of onnxruntime",
}
_FATAL_ONLY = 4  # Lesser messages can quote token ids.
# On a CPU, the operator that this makes takes four times as long as those that it replaces.
_SLOWER_ON_CPU = {"SkipLayerNormFusion"}
# Waking a thread can take as long as its share of a small operator, and a graph may have thousands of those.
_SPIN_MICROSECONDS = 200

RUNTIME_VERSION: str = onnxruntime.__version__

_OPEN = weakref.WeakSet[Any]()


def check_runtime(oldest: str | None) -> None:
    """Raise `ModelError` if ONNX Runtime is older than the version `oldest`."""
    if oldest and _numbers(RUNTIME_VERSION) < _numbers(oldest):
        raise ModelError(
            "runtime_too_old",
            f"this model needs ONNX Runtime {oldest}, not {RUNTIME_VERSION}; upgrade onnxruntime",
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]+", version)[:3]]


def check_provider(provider: str) -> None:
    """Raise `ModelError` unless this ONNX Runtime has `provider`, which is a key of `PROVIDERS`."""
    if PROVIDERS.get(provider) not in onnxruntime.get_available_providers():
        raise _unavailable(provider)


def open_session(
    path: Path,
    threads: int | None = None,
    provider: str | None = None,
    options: dict[str, str] | None = None,
    *,
    spin: bool = True,
) -> Any:
    """A session for the graph at `path`, on `threads`, or on every allowed core.

    It runs on `provider` with that provider's `options`, and never falls back to the CPU unasked. With
    `spin`, threads wait for a run's next operator awake, which saves time but adds to the CPU time.
    """
    provider = provider or "cpu"
    check_provider(provider)
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = _FATAL_ONLY
    settings.intra_op_num_threads = threads or allowed_cores()
    settings.inter_op_num_threads = 1
    settings.enable_mem_pattern = False  # It keeps a plan for every input shape, without bound.
    # Planning reuse takes time by the square of the nodes in older releases. The arena reuses memory anyway.
    settings.enable_mem_reuse = False
    settings.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    settings.add_session_config_entry("session.intra_op.spin_duration_us", str(_SPIN_MICROSECONDS * spin))
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs, they sleep.
    settings.add_session_config_entry("session.inter_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(
            str(path),
            settings,
            providers=[(PROVIDERS[provider], options or {})],
            enable_fallback=False,
            disabled_optimizers=_SLOWER_ON_CPU if provider == "cpu" else set(),
        )
    except Exception as error:  # Its errors share no base class. No text has been read, so they are safe.
        cause = " ".join(str(error).split())[:300]
        raise ModelError(
            "invalid_model" if provider == "cpu" else "provider_unavailable",
            f"ONNX Runtime {RUNTIME_VERSION} cannot load {path} on {provider} ({cause}); "
            "upgrade onnxruntime, or get the model again",
            _astrlink_code(provider, "session_failed"),
        ) from None
    if PROVIDERS[provider] not in session.get_providers():
        raise _unavailable(provider)
    _OPEN.add(session)
    return session


def _unavailable(provider: str) -> ModelError:
    remedy = _REMEDIES.get(provider, f"choose one of {', '.join(PROVIDERS)}")
    return ModelError(
        "provider_unavailable",
        f"this ONNX Runtime has no working provider {provider}; {remedy}, or use cpu",
        _astrlink_code(provider, "unavailable"),
    )


def _astrlink_code(provider: str, fault: str) -> str | None:
    return f"{provider}_{fault}" if provider in ("coreml", "directml") else None


def _never_free_inherited() -> None:
    """A forked child lacks a session's threads, so freeing it, even at exit, would wait for ever."""
    for session in _OPEN:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_never_free_inherited)
