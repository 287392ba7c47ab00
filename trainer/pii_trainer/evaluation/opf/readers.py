"""The two sources of predictions: the model alone, read as `opf` reads it, and the whole detector."""

import argparse
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from pii_manifests import KINDS, PiiError, families
from pii_manifests.documents import read_json
from pii_manifests.manifest import RuntimeManifest
from pii_trainer.datasets import Example
from pii_trainer.evaluation.opf.classes import match_classes
from pii_trainer.evaluation.opf.tagging import Tagged, path_of, tagged
from pii_trainer.evaluation.predicting import predict
from pii_worker import Detector, Policy
from pii_worker.cache import Cache
from pii_worker.model.adapters.openai import read_biases
from pii_worker.model.loading import BUILTIN, load_model
from pii_worker.model.reader import Model
from pii_worker.model.tags import Floats, bioes_labels, parse_tags
from pii_worker.model.tokens import Tokens
from pii_worker.model.viterbi import best_path
from pii_worker.monitor import Monitor
from pii_worker.opf import checkpoints
from pii_worker.text.view import without_surrogates

_NEVER = -1e4


class Reading(NamedTuple):
    """What was `found` in a text's `tokens`, and the model's `log_probabilities` if it read alone."""

    tokens: Tokens
    found: Tagged
    log_probabilities: Floats | None


@dataclass
class Work:
    """How much has gone through the model alone."""

    windows: int = 0
    window_tokens: int = 0
    padded_window_tokens: int = 0


def open_model(options: argparse.Namespace) -> tuple[str, Model]:
    """The checkpoint that the `options` mean, and its model. With none anywhere, it is the built-in one."""
    provider = checkpoints.provider_for(options.device)
    named = options.manifest if options.checkpoint is None else options.checkpoint
    # A script for `opf` has no policy.
    checkpoint = (
        named if named is not None else BUILTIN if options.policy else checkpoints.default() or BUILTIN
    )

    def load(manifest: RuntimeManifest) -> Model:
        # Its positions are relative, so a window may have any length.
        if families.named(manifest.adapter) is families.PRIVACY_FILTER:
            manifest = msgspec.structs.replace(manifest, window=max(manifest.window, options.n_ctx or 0))
        return load_model(manifest, Cache(0), options.threads, provider)

    return str(checkpoint), checkpoints.opened(checkpoint, load)


class ModelReader:
    """Reads with `model` alone, in windows that do not overlap, as the `options` ask.

    Attributes:
        classes: The model's classes, matched with the data's `labels`.
        tags: Its tags, under the names of those classes.
        kinds: The kind of each of those names.
    """

    def __init__(self, model: Model, labels: Collection[str], options: argparse.Namespace) -> None:
        self._model, self._options, own = model, options, model.adapter.tags
        kinds = {name: model.manifest.label_mapping[name] for name in own.entities}
        self.classes = match_classes(kinds, labels, typed=options.eval_mode == "typed")
        self.tags = replace(own, entities=tuple(self.classes.names.values()))
        self.kinds = {self.classes.names[name]: kind or name for name, kind in kinds.items()}
        self.work = Work()
        graph = model.inference.graph
        self.n_ctx: int = options.n_ctx or graph.capacity
        if self.n_ctx > model.manifest.window:
            raise PiiError(f"--n-ctx cannot apply: this model reads at most {model.manifest.window} tokens")
        calibration: Path | None = options.viterbi_calibration_path
        self._grammar = model.adapter.grammar(read_biases(read_json(calibration)) if calibration else {})
        # A class that is switched off counts as O, unless the data labels it.
        is_off = [
            (kind is None or kind in model.extra_kinds) and self.classes.names[name] not in labels
            for name, kind in kinds.items()
        ]
        self._is_off = np.isin(own.entity_of, np.flatnonzero(is_off))

    def read(self, examples: Sequence[Example]) -> Iterator[Reading]:
        """A reading of each of `examples`."""
        options, inference = self._options, self._model.inference
        encoded = self._model.tokenizer.encode([without_surrogates(one.text) for one in examples], Monitor())
        size = min(self.n_ctx, inference.graph.capacity)
        cuts = [[one.ids[start : start + size] for start in range(0, len(one.ids), size)] for one in encoded]
        windows = [window for own in cuts for window in own]
        self.work.windows += len(windows)
        self.work.window_tokens += sum(map(len, windows))
        self.work.padded_window_tokens += sum(inference.graph.padded_length(len(one)) for one in windows)
        outputs = inference.outputs(windows, Monitor(), options.window_batch_size)
        nothing = np.zeros((0, len(self.tags.letters)), np.float32)
        for example, tokens, own in zip(examples, encoded, cuts, strict=True):
            rows = self._log_probabilities(np.concatenate([nothing, *(next(outputs).logits for _ in own)]))
            path = rows.argmax(axis=1) if options.decode_mode == "argmax" else best_path(rows, self._grammar)
            trim, discard = options.trim_whitespace, options.discard_overlapping_predicted_spans
            yield Reading(
                tokens, tagged(example.text, tokens, path, self.tags, trim=trim, discard=discard), rows
            )

    def _log_probabilities(self, logits: Floats) -> Floats:
        rows: Floats = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        if self._is_off.any():
            rows[:, self.tags.outside] = np.logaddexp.reduce(
                rows[:, self._is_off | self.tags.having("O")], axis=1
            )
            rows[:, self._is_off] = _NEVER
        return rows


class DetectorReader:
    """Reads with `model`, the rules and the policy in the `options`. Its attributes are as above."""

    def __init__(self, model: Model, labels: Collection[str], options: argparse.Namespace) -> None:
        policy, provider = Policy.load(options.policy), checkpoints.provider_for(options.device)
        self._detector = Detector(
            model.manifest, policy=policy, threads=options.threads, cache_mb=0, provider=provider
        )
        self._tokenizer = model.tokenizer
        kinds = {kind: kind for kind in (*KINDS, *self._detector.kinds)}
        self.classes = match_classes(kinds, labels, typed=options.eval_mode == "typed")
        own = parse_tags(bioes_labels(list(kinds)), "bioes")
        self.tags = replace(own, entities=tuple(self.classes.names.values()))
        self.kinds = {name: kind for kind, name in self.classes.names.items()}
        self.work = Work()
        self.n_ctx = model.manifest.window

    def read(self, examples: Sequence[Example]) -> Iterator[Reading]:
        """A reading of each of `examples`. Its spans are the detector's own, not widened to tokens."""
        encoded = self._tokenizer.encode([without_surrogates(one.text) for one in examples], Monitor())
        predictions = predict(self._detector, examples, progress=False).predictions
        for example, tokens, spans in zip(examples, encoded, predictions, strict=True):
            named = [msgspec.structs.replace(span, label=self.classes.names[span.label]) for span in spans]
            path = path_of(named, tokens, self.tags)
            found = tagged(example.text, tokens, path, self.tags, trim=False, discard=False)
            yield Reading(tokens, found._replace(characters=named), None)
