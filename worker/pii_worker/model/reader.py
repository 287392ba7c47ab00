"""A loaded model: texts in, raw spans out.

    text -> blocks -> tokens -> windows -> screen -> inference -> decoding

The built-in model, and any model behind the screen, reads a long text in blocks, whose entities are cached.
Otherwise a text is one block, so that a published model reads the windows that its makers' runtime would.
"""

import json
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from pii_manifests.manifest import RuntimeManifest
from pii_worker.cache import Cache
from pii_worker.model.adapters import Adapter
from pii_worker.model.adapters.pplx import sigmoid
from pii_worker.model.blocks import Block, cut_blocks
from pii_worker.model.capitals import recased
from pii_worker.model.decoding import Entity, decode
from pii_worker.model.graph import Graph
from pii_worker.model.inference import Inference
from pii_worker.model.parallel import parallel_map
from pii_worker.model.schedule import Job, Read, run_jobs
from pii_worker.model.screen import SHORT_TOKENS, Screen, plan_stretches
from pii_worker.model.tags import Floats, Grammar
from pii_worker.model.tokens import Tokenizer, Tokens
from pii_worker.model.windows import Window, plan_windows
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Range, Span

# How many tokens of a block's margins the model reads.
_CONTEXT_TOKENS = 16
# In a long text, each doubt that the screen raises costs a whole window, so windows are kept short.
# These are their capacity and overlap, for the built-in model, and at most for another behind the screen.
_OWN_WINDOWS, _SCREENED_WINDOWS = (78, 16), (254, 48)
# The logit of every label but O, for a token that was not read.
_UNREAD = -100.0
_ENTITY_BYTES = 160


class Reading(NamedTuple):
    """What the model found in a text of this many `tokens`."""

    spans: list[Span]
    tokens: int
    sensitivity: float | None
    """The highest of the windows', where the model has that head."""


class Screening(NamedTuple):
    """How a model is screened. `load` gives the screen, and `is_own` says that it came with the model."""

    load: Callable[[], Screen]
    is_own: bool


class _Task(NamedTuple):
    """A block, and the ranges in it that need not wake the model."""

    block: Block
    known: Sequence[Range]


class _Plan(NamedTuple):
    tokens: Tokens
    own: slice
    """Which of `tokens` start in the block's own part."""
    jobs: list[Job]


class _Found(NamedTuple):
    """A block's result, in its own offsets."""

    entities: tuple[Entity, ...]
    tokens: int
    top_head: float


class Model:
    """A model that is ready to read. `load_model` makes one. Thread-safe.

    Attributes:
        kinds: The kinds that it reports.
        extra_kinds: Those of them that are off unless a policy asks for them.
        tokens_screened_out: How many tokens the screen has spared it.
    """

    def __init__(
        self,
        manifest: RuntimeManifest,
        adapter: Adapter,
        tokenizer: Tokenizer,
        graph: Graph,
        cache: Cache,
        tuning_level: str,
        screening: Screening | None = None,
        workers: int = 1,
        extra_kinds: frozenset[str] = frozenset(),
    ) -> None:
        self.manifest = manifest
        self.tokenizer = tokenizer
        self.tuning_level = tuning_level
        self.inference = Inference(graph, cache, workers)
        self.kinds = frozenset(kind for kind in manifest.label_mapping.values() if kind is not None)
        self.extra_kinds = extra_kinds
        self.adapter = adapter
        self.tokens_screened_out = 0
        # An organisation or a place in a stretch is no reason to read its whole window.
        unasked = [index for index, entity in enumerate(adapter.tags.entities) if entity in extra_kinds]
        self._quiet = np.flatnonzero(np.isin(adapter.tags.entity_of, [-1, *unasked])).tolist()
        self._graph = graph
        self._cache = cache
        self._screening = screening
        self._lock = threading.Lock()

    @property
    def _has_own_screen(self) -> bool:
        return self._screening is not None and self._screening.is_own

    def lead_in(self, context: str | None) -> str:
        """What this model reads before a text that has `context`."""
        if not context:
            return ""
        if self.adapter.reads_field_prefix:
            return f"Field: {json.dumps(context, ensure_ascii=False)}\nValue: "
        return f"{context}: "

    def read(
        self,
        texts: Sequence[str],
        biases: Mapping[str, float],
        argmax: bool,
        monitor: Monitor,
        *,
        screen: bool | None = None,
        known: Sequence[Sequence[Range]] | None = None,
    ) -> list[Reading]:
        """What the model finds in each of `texts`.

        Args:
            texts: What is found in one depends on no other.
            biases: The policy's, which replace the model's own.
            argmax: Take each token's best label, not the best well-formed path.
            monitor: Gets progress, and can cancel.
            screen: Whether long texts are screened first. None means: if the model has a screen of its own.
            known: For each text, the ranges that are reported anyway, and so need not wake the model.
        """
        screening = self._screening if (self._has_own_screen if screen is None else screen) else None
        if self._has_own_screen:
            texts = list(map(recased, texts))
        per_text = [
            _tasks(cut_blocks(text) if screening or self._has_own_screen else [Block.whole(text)], ranges)
            for text, ranges in zip(texts, (screening and known) or [()] * len(texts), strict=True)
        ]
        tasks = [task for its in per_text for task in its]
        settings = repr((sorted(biases.items()), argmax, screening is None)).encode()
        keys = [self._key(task, settings) for task in tasks]
        cached = [self._cache.get(key, _Found) if key else None for key in keys]
        missing = [task for task, result in zip(tasks, cached, strict=True) if result is None]
        fresh = self._read_blocks(
            missing, screening, _grammar(self.adapter, tuple(biases.items())), argmax, monitor
        )
        found = (result or self._remember(key, next(fresh)) for key, result in zip(keys, cached, strict=True))
        return [self._joined(its, list(islice(found, len(its)))) for its in per_text]

    def logits(
        self, text: str, monitor: Monitor, window: int | None = None
    ) -> tuple[Tokens, Iterator[Floats]]:
        """The tokens of `text`, and their logits in consecutive parts, for a caller that decodes them itself.

        `monitor` gets progress and can cancel. `window` is the most tokens to read at once, if that is to be
        fewer than the model's own window; the overlap shrinks in proportion.
        """
        (tokens,) = self.tokenizer.encode([text], monitor)
        capacity = min(window or self._graph.capacity, self._graph.capacity)
        overlap = self.manifest.stride * capacity // self._graph.capacity
        jobs = [Job(tokens.ids, one, [one]) for one in plan_windows(len(tokens.ids), capacity, overlap)]
        return tokens, map(self._rows, jobs, run_jobs(jobs, self.inference, self._quiet, monitor))

    def _key(self, task: _Task, settings: bytes) -> bytes | None:
        """None for a whole text, whose result the caller caches."""
        text, _, start, end = task.block
        if end - start == len(text):
            return None
        place = repr((start, end, task.known)).encode()
        return self._cache.key(b"block", settings, place, text.encode("utf-8", "surrogatepass"))

    def _remember(self, key: bytes | None, found: _Found) -> _Found:
        if key:
            self._cache.put(key, found, _ENTITY_BYTES * len(found.entities))
        return found

    def _read_blocks(
        self,
        tasks: Sequence[_Task],
        screening: Screening | None,
        grammar: Grammar,
        argmax: bool,
        monitor: Monitor,
    ) -> Iterator[_Found]:
        encoded = self.tokenizer.encode([task.block.text for task in tasks], monitor)
        # Planning is only worth a thread where it runs the screen.
        workers = (
            self.inference.workers if screening and any(len(one.ids) > SHORT_TOKENS for one in encoded) else 1
        )
        pairs = zip(tasks, encoded, strict=True)
        plans = list(parallel_map(lambda pair: self._plan(*pair, screening, monitor), pairs, workers))
        jobs = [job for plan in plans for job in plan.jobs]
        reads = run_jobs(jobs, self.inference, self._quiet, monitor)
        for task, plan in zip(tasks, plans, strict=True):
            monitor.check()
            yield self._decode(task.block, plan, islice(reads, len(plan.jobs)), grammar, argmax)

    def _plan(self, task: _Task, tokens: Tokens, screening: Screening | None, monitor: Monitor) -> _Plan:
        block = task.block
        is_whole = block.end - block.start == len(block.text)
        own = slice(0, len(tokens.ids))
        if not is_whole:
            first, last = np.searchsorted(tokens.starts, (block.start, block.end)).tolist()
            start = max(first - _CONTEXT_TOKENS, 0)
            tokens = Tokens(*(column[start : last + _CONTEXT_TOKENS] for column in tokens))
            own = slice(first - start, last - start)
        is_long = len(tokens.ids) > (SHORT_TOKENS if is_whole else 0)
        windows = self._windows(
            len(tokens.ids), shortened=is_long and bool(screening or self._has_own_screen)
        )
        if screening is None or not is_long:
            return _Plan(tokens, own, [Job(tokens.ids, window, [window]) for window in windows])
        with self._lock:
            screen = screening.load()
        hits = screen.hits(block.text, tokens, task.known, monitor)
        return _Plan(
            tokens, own, [Job(tokens.ids, window, plan_stretches(window, hits)) for window in windows]
        )

    def _windows(self, length: int, *, shortened: bool) -> list[Window]:
        capacity, overlap = _OWN_WINDOWS if self._has_own_screen else _SCREENED_WINDOWS
        if shortened and capacity < self._graph.capacity:
            return plan_windows(length, capacity, overlap)
        return plan_windows(length, self._graph.capacity, self.manifest.stride)

    def _decode(
        self, block: Block, plan: _Plan, reads: Iterable[Read], grammar: Grammar, argmax: bool
    ) -> _Found:
        was_read = np.zeros(len(plan.tokens.ids), np.bool_)
        heads = [-np.inf]

        def rows() -> Iterator[Floats]:
            for job, read in zip(plan.jobs, reads, strict=True):
                for part, output in read:
                    was_read[part.start : part.end] = True
                    if output.sensitivity_logit is not None:
                        heads.append(output.sensitivity_logit)
                yield self._rows(job, read)

        entities = tuple(
            entity
            for entity in decode(rows(), plan.tokens, self.adapter, grammar, argmax=argmax)
            if entity.end > block.start and entity.start < block.end
        )
        own = was_read[plan.own]
        with self._lock:
            self.tokens_screened_out += len(own) - int(np.count_nonzero(own))
        return _Found(entities, len(own), max(heads))

    def _rows(self, job: Job, read: Read) -> Floats:
        """The logits of the tokens that are kept from a window."""
        tags, first = self.adapter.tags, job.window.keep_start
        rows = np.full((job.window.keep_end - first, len(tags.letters)), _UNREAD, np.float32)
        rows[:, tags.outside] = 0
        for (start, _, keep_start, keep_end), output in read:
            rows[keep_start - first : keep_end - first] = output.logits[keep_start - start : keep_end - start]
        return rows

    def _joined(self, tasks: Sequence[_Task], found: Sequence[_Found]) -> Reading:
        """A value that crosses a cut is found from both sides, so spans may overlap."""
        spans = [
            Span(entity.start + task.block.shift, entity.end + task.block.shift, kind, entity.score, "model")
            for task, result in zip(tasks, found, strict=True)
            for entity in result.entities
            if (kind := self.manifest.label_mapping[entity.name]) is not None
        ]
        spans.sort(key=lambda span: span.start)
        sensitivity = None
        if self._graph.has_sensitivity:
            sensitivity = round(float(sigmoid(np.array([result.top_head for result in found])).max()), 6)
        return Reading(spans, sum(result.tokens for result in found), sensitivity)


def _tasks(blocks: Iterable[Block], known: Sequence[Range]) -> list[_Task]:
    if not known:
        return [_Task(block, ()) for block in blocks]
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted(known):
        if ends and start <= ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            starts.append(start)
            ends.append(end)
    tasks = []
    for block in blocks:
        near = range(bisect_right(ends, block.shift), bisect_left(starts, block.shift + len(block.text)))
        tasks.append(
            _Task(block, [(starts[index] - block.shift, ends[index] - block.shift) for index in near])
        )
    return tasks


@lru_cache(maxsize=8)
def _grammar(adapter: Adapter, biases: tuple[tuple[str, float], ...]) -> Grammar:
    return adapter.grammar(dict(biases))
