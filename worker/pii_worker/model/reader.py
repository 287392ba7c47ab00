"""A loaded model: texts in, repaired spans out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pii_manifests.manifest import RuntimeManifest
from pii_worker.cache import Cache
from pii_worker.model import guard
from pii_worker.model.adapters import Adapter
from pii_worker.model.adapters.pplx import sigmoid
from pii_worker.model.decoding import decode
from pii_worker.model.graph import Graph, Output
from pii_worker.model.inference import Inference
from pii_worker.model.repair import repair
from pii_worker.model.tags import Floats, Grammar
from pii_worker.model.tokens import Tokenizer, Tokens
from pii_worker.model.windows import Window, plan_windows
from pii_worker.text.spans import Span
from pii_worker.watch import Watch


class Reading(NamedTuple):
    spans: list[Span]
    tokens: int
    sensitivity: float | None
    """The highest of the windows', where the model has that head."""


class Model:
    def __init__(
        self,
        manifest: RuntimeManifest,
        adapter: Adapter,
        tokenizer: Tokenizer,
        graph: Graph,
        cache: Cache,
        tuning_level: str,
    ) -> None:
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.tuning_level = tuning_level
        self.inference = Inference(graph, cache)
        self.kinds = frozenset(kind for kind in manifest.label_mapping.values() if kind is not None)
        self.adapter = adapter
        self._graph = graph

    def lead_in(self, context: str | None) -> str:
        """What this model reads before a text that has `context`."""
        if not context:
            return ""
        if self.adapter.reads_field_prefix:
            return f"Field: {json.dumps(context, ensure_ascii=False)}\nValue: "
        return f"{context}: "

    def read(
        self, texts: Sequence[str], biases: Mapping[str, float], argmax: bool, watch: Watch
    ) -> list[Reading]:
        grammar = _grammar(self.adapter, tuple(biases.items()))
        tokens = self.tokenizer.encode(texts, watch)
        plans = [plan_windows(len(one.ids), self._graph.capacity, self.manifest.stride) for one in tokens]
        # By length, so that windows which can share a batch are neighbours.
        order = sorted(range(len(texts)), key=lambda index: len(tokens[index].ids))
        windows = (tokens[index].ids[w.start : w.end] for index in order for w in plans[index])
        outputs = _reporting(self.inference.outputs(windows, watch), sum(map(len, plans)), watch)
        readings: dict[int, Reading] = {}
        for index in order:
            heads: list[float] = []
            rows = _kept_rows(plans[index], outputs, heads)
            spans = [
                Span(entity.start, entity.end, kind, entity.score, "model")
                for entity in decode(rows, tokens[index], self.adapter, grammar, argmax=argmax)
                if (kind := self.manifest.label_mapping[entity.name]) is not None
            ]
            spans = repair(texts[index], spans)
            if self.adapter.adjusts_ips_and_urls:
                spans = guard.adjust(texts[index], spans)
            readings[index] = Reading(spans, len(tokens[index].ids), self._sensitivity(heads))
        return [readings[index] for index in range(len(texts))]

    def logits(self, text: str, watch: Watch, window: int | None = None) -> tuple[Tokens, Iterator[Floats]]:
        """The tokens of `text`, and their logits in consecutive parts, for a caller that decodes them itself.

        `watch` gets progress and can cancel. `window` is the most tokens to read at once, if that is to be
        fewer than the model's own window; the overlap shrinks in proportion.
        """
        (tokens,) = self.tokenizer.encode([text], watch)
        capacity = min(window or self._graph.capacity, self._graph.capacity)
        overlap = self.manifest.stride * capacity // self._graph.capacity
        plan = plan_windows(len(tokens.ids), capacity, overlap)
        outputs = self.inference.outputs((tokens.ids[one.start : one.end] for one in plan), watch)
        return tokens, _kept_rows(plan, _reporting(outputs, len(plan), watch), [])

    def _sensitivity(self, logits: list[float]) -> float | None:
        if not self._graph.has_sensitivity:
            return None
        return round(float(sigmoid(np.array(logits)).max(initial=0)), 6)


@lru_cache(maxsize=8)
def _grammar(adapter: Adapter, biases: tuple[tuple[str, float], ...]) -> Grammar:
    return adapter.grammar(dict(biases))


def _reporting(outputs: Iterator[Output], total: int, watch: Watch) -> Iterator[Output]:
    for done, output in enumerate(outputs, 1):
        watch.progress(done, total)
        yield output


def _kept_rows(plan: list[Window], outputs: Iterator[Output], heads: list[float]) -> Iterator[Floats]:
    for window in plan:
        logits, head = next(outputs)
        if head is not None:
            heads.append(head)
        yield logits[window.keep_start - window.start : window.keep_end - window.start]
