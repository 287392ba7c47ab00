"""A model, a policy and a cache, shared by every request. `Detector` and the worker are its two faces."""

import os
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pii_manifests.documents import load_runtime
from pii_manifests.manifest import RuntimeManifest
from pii_worker.cache import Cache
from pii_worker.detect import pipeline
from pii_worker.detect.pipeline import Detection
from pii_worker.errors import InputError, LimitError
from pii_worker.formats.json_leaves import check_document
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB, MAX_TEXTS, MIB, check_settings
from pii_worker.model.loading import BUILTIN, load_model
from pii_worker.model.reader import Model
from pii_worker.policy.compiled import Selection
from pii_worker.policy.patterns import Budget
from pii_worker.policy.settings import PolicyLike, as_policy, overlay, parse_policy, to_json
from pii_worker.redact import Redaction, Style, Vault, check_options, redact_texts
from pii_worker.text.offsets import length
from pii_worker.text.spans import Text
from pii_worker.watch import Watch

ManifestLike = RuntimeManifest | str | os.PathLike[str]

_SPAN_BYTES = 160
_LARGE_POLICY_BYTES = MIB


class Redactions(NamedTuple):
    results: list[Redaction]
    detections: list[Detection]
    vault: Vault


class Engine:
    def __init__(
        self,
        manifest: ManifestLike | None = None,
        policy: PolicyLike | None = None,
        threads: int | None = None,
        cache_mb: int = DEFAULT_CACHE_MB,
        max_text_mb: int = DEFAULT_MAX_TEXT_MB,
        provider: str | None = None,
    ) -> None:
        check_settings(threads, cache_mb, max_text_mb)
        if not isinstance(manifest, RuntimeManifest | str | os.PathLike | None):
            raise InputError("`manifest` must be the path of a runtime manifest")
        self.cache = Cache(cache_mb * MIB)
        self.max_text_bytes = max_text_mb * MIB
        self.tokens_read = 0
        self._manifest = manifest
        self._threads = threads
        self._provider = provider
        self._policy = as_policy(policy)
        self._model: Model | None = None
        self._lock = threading.Lock()
        self._selections = lru_cache(maxsize=16)(self._select)
        self._large_selection = lru_cache(maxsize=1)(self._select)
        if manifest is not None:
            self.model()
        self.selection = self._select(to_json(self._policy), budgeted=False)

    def model(self) -> Model:
        """Loaded at first need, so that a policy of rules alone costs no model."""
        with self._lock:
            if self._model is None:
                manifest = BUILTIN if self._manifest is None else self._manifest
                if not isinstance(manifest, RuntimeManifest):
                    manifest = load_runtime(manifest)
                self._model = load_model(manifest, self.cache, self._threads, self._provider)
            return self._model

    def check(self, texts: Sequence[Text]) -> int:
        """The size of `texts` in bytes, if they are within the limits."""
        if len(texts) > MAX_TEXTS:
            raise LimitError("texts", MAX_TEXTS, f"a request may hold {MAX_TEXTS} texts; split it")
        size = sum(length(text.text, "utf8") + length(text.context or "", "utf8") for text in texts)
        if size > self.max_text_bytes:
            raise LimitError(
                "text_bytes",
                self.max_text_bytes,
                f"a request may hold {self.max_text_bytes // MIB} MiB of text; "
                "split it, or raise --max-text-mb (`max_text_mb` in Python)",
            )
        return size

    def detect(self, texts: Sequence[Text], policy: PolicyLike | None, watch: Watch) -> list[Detection]:
        return self._read(texts, self.selection_for(policy), watch)

    def redact(
        self,
        texts: Sequence[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
        watch: Watch,
    ) -> Redactions:
        check_options(style, key)
        held = vault if isinstance(vault, Vault) else Vault(vault if vault is not None else {})
        selection = self.selection_for(policy)
        detections = self._read(texts, selection, watch)
        watch.stop_reporting()
        results = redact_texts(
            texts,
            [detection.spans for detection in detections],
            style=style,
            vault=held,
            key=key,
            kinds=selection.kinds,
            detect=lambda masked: [again.spans for again in self._detect(masked, selection, watch)],
        )
        return Redactions(results, detections, results[-1].vault if results else held)

    def _read(self, texts: Sequence[Text], selection: Selection, watch: Watch) -> list[Detection]:
        self.check(texts)
        detections = self._detect(texts, selection, watch)
        with self._lock:
            self.tokens_read += sum(detection.tokens for detection in detections)
        return detections

    def _detect(self, texts: Sequence[Text], selection: Selection, watch: Watch) -> list[Detection]:
        policy_key = self.cache.key(selection.fingerprint)
        keys = [self.cache.key(policy_key, *_key_parts(text)) for text in texts]
        known = {key: found for key in dict.fromkeys(keys) if (found := self.cache.get(key, Detection))}
        fresh = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        for text in fresh.values():
            if text.format == "json":
                check_document(text.text)
        if fresh:
            detections = pipeline.detect(list(fresh.values()), selection, self._model, watch)
            for key, detection in zip(fresh, detections, strict=True):
                known[key] = detection
                self.cache.put(key, detection, _SPAN_BYTES * len(detection.spans))
        return [known[key] for key in keys]

    def selection_for(self, policy: PolicyLike | None) -> Selection:
        if policy is None:
            return self.selection
        document = to_json(overlay(self._policy, as_policy(policy)))
        return (self._large_selection if len(document) > _LARGE_POLICY_BYTES else self._selections)(document)

    def _select(self, document: bytes, *, budgeted: bool = True) -> Selection:
        """It takes the policy as JSON, which unlike lists can be a cache's key."""
        policy = parse_policy(document, "the policy")
        model = self._model if policy.model is False else self.model()
        kinds, scores = ((), {}) if model is None else (model.kinds, model.manifest.min_score)
        return Selection(policy, kinds, scores, Budget() if budgeted else None)


def _key_parts(text: Text) -> list[bytes]:
    return [
        part.encode("utf-8", "surrogatepass") for part in (text.text, text.context or "", text.format or "")
    ]
