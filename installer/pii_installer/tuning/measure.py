"""Run a graph on the labelled texts, through the same code that the worker uses."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pii_installer.onnx.builder import Array
from pii_installer.probes import SAMPLE
from pii_installer.tuning.labelled import Labelled, labelled_texts
from pii_manifests import PiiError
from pii_manifests.cpu import allowed_cores
from pii_manifests.labels import suggest_kind
from pii_manifests.manifest import RuntimeManifest
from pii_worker.cache import Cache
from pii_worker.detect.boundaries import repair
from pii_worker.model.decoding import decode
from pii_worker.model.graph import Graph, Output
from pii_worker.model.inference import Inference
from pii_worker.model.loading import read_adapter
from pii_worker.model.session import open_session
from pii_worker.model.tokens import Ints, Tokenizer, Tokens
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Span

_MAX_THREADS = 4
_MOST_TOKENS = 1024
_SAMPLE_TOKENS = 256
_STACKED_TOKENS = 22
# Float noise, and no more: an 8-bit graph that rounds one value otherwise is off by a hundred times this.
_SAME_LOGITS = 1e-4
_RUNS = 3
_ENOUGH_SECONDS = 2.0


class Reading(NamedTuple):
    """The `spans` that a graph's `output` gives for a text, and the text's true `values`."""

    spans: Sequence[Span]
    values: Sequence[Span]
    output: Output


@dataclass(frozen=True)
class Measurement:
    """How one graph read the texts, how long it took, and whether it may be run in batches."""

    readings: list[Reading]
    seconds: float
    """CPU time, which other programs disturb far less than they do the clock."""
    batching: bool


class Bench:
    """One model's tokenizer and decoder, on which any graph of that model can be tried.

    `texts` default to the labelled ones. The last should be long.
    """

    def __init__(self, manifest: RuntimeManifest, texts: Sequence[Labelled] | None = None) -> None:
        folder = Path(manifest.model_dir)
        self._manifest = manifest
        self._adapter = read_adapter(manifest)
        self._tokenizer = Tokenizer(folder / manifest.tokenizer_path)
        self._capacity = manifest.window - len(self._tokenizer.prefix) - len(self._tokenizer.suffix)
        self._texts = texts or labelled_texts()
        self._tokens = [self._encode(text, _MOST_TOKENS) for text, _ in self._texts]

    def sample(self) -> dict[str, Array]:
        """Inputs for one row of sample text."""
        ids = self._encode(SAMPLE, _SAMPLE_TOKENS).ids.tolist()
        row = np.array([[*self._tokenizer.prefix, *ids, *self._tokenizer.suffix]], np.int64)
        names = self._manifest.input_names
        feeds = {names.input_ids: row, names.attention_mask: np.ones_like(row)}
        return feeds | ({names.token_type_ids: np.zeros_like(row)} if names.token_type_ids else {})

    def can_batch(self, path: Path) -> bool:
        """Whether the graph at `path` gives a window the same result in a batch as alone."""
        return self._can_batch(_open(path))

    def measure(self, path: Path) -> Measurement:
        """Read every text with the graph at `path`."""
        session = _open(path)
        batching = self._can_batch(session)
        inference = Inference(self._graph(session, batching), Cache(0))
        order = sorted(range(len(self._texts)), key=lambda index: len(self._tokens[index].ids))
        times: list[float] = []
        while len(times) < _RUNS and sum(times) < _ENOUGH_SECONDS:
            start = time.process_time()
            outputs = list(inference.outputs((self._tokens[index].ids for index in order), Monitor()))
            times.append(time.process_time() - start)
        readings = [self._read(index, output) for index, output in sorted(zip(order, outputs, strict=True))]
        return Measurement(readings, min(times), batching)

    def _encode(self, text: str, most: int) -> Tokens:
        (tokens,) = self._tokenizer.encode([text], Monitor())
        return Tokens(*(column[: min(most, self._capacity)] for column in tokens))

    def _graph(self, session: Any, batching: bool) -> Graph:
        return Graph(session, self._manifest, self._adapter, self._tokenizer, batching)

    def _read(self, index: int, output: Output) -> Reading:
        # Not the manifest's mapping: manifests that map labels otherwise share this tuning.
        spans = [
            Span(found.start, found.end, suggest_kind(found.name) or found.name, found.score, "model")
            for found in decode(
                [output.logits], self._tokens[index], self._adapter, self._adapter.grammar({})
            )
        ]
        text, values = self._texts[index]
        thresholds, reach = self._manifest.min_score, self._tokens[index].ends.max(initial=0)
        kept = [span for span in repair(text, spans) if span.score >= thresholds.get(span.label, 0)]
        return Reading(kept, [value for value in values if value.end <= reach], output)

    def _can_batch(self, session: Any) -> bool:
        """Whether a window's logits are the same in a stack as alone, and the padding mask is heeded."""
        bare, padded = self._graph(session, False), self._graph(session, True)
        ids = self._tokens[-1].ids
        stacks: dict[int, list[Ints]] = {}
        for length in range(1, min(_STACKED_TOKENS, len(ids)) + 1):
            start = length * 7 % (len(ids) - length + 1)
            stacks.setdefault(padded.padded_length(length), []).append(ids[start : start + length])
        shortest, *others = stacks.values()
        unmoved = []
        try:
            for windows in (shortest, *others[-2:]):
                for window, stacked in zip(windows, padded.run(windows), strict=True):
                    if not _same(stacked, padded.run([window])[0]):
                        return False
                    unmoved.append(_same(stacked, bare.run([window])[0]))
        except PiiError:  # As when the exporter fixed the batch at 1.
            return False
        # Another length may tip a rounding here and there. An ignored mask moves every padded window.
        return sum(unmoved) * 2 > len(unmoved)


def _open(path: Path) -> Any:
    return open_session(path, min(allowed_cores(), _MAX_THREADS), spin=False)


def _same(first: Output, second: Output) -> bool:
    heads = abs((first.sensitivity_logit or 0) - (second.sensitivity_logit or 0))
    return max(heads, float(np.abs(first.logits - second.logits).max())) <= _SAME_LOGITS
