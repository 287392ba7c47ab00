"""A model, a policy and a cache: the one object behind the worker, `Detector`, `pii-redact` and Spark."""

import os
import threading
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pii_manifests.documents import load_runtime
from pii_manifests.manifest import RuntimeManifest
from pii_worker import formats, rules
from pii_worker.cache import Cache
from pii_worker.detect import pipeline
from pii_worker.detect.pipeline import Detection
from pii_worker.detect.reading import Reader
from pii_worker.errors import InputError, LimitError
from pii_worker.formats.document import Document
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB, MAX_TEXTS, MIB, check_settings
from pii_worker.masking import Redaction, Style, Vault, check_options
from pii_worker.masking.masker import Masker
from pii_worker.masking.request import redact_detected
from pii_worker.model.loading import BUILTIN, load_model
from pii_worker.model.reader import Model
from pii_worker.model.tags import BIAS_NAMES
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy, Detectors
from pii_worker.policy.patterns import Budget
from pii_worker.policy.settings import PolicyLike, as_policy, overlay, parse_policy, to_json
from pii_worker.text.offsets import length
from pii_worker.text.spans import Text

ManifestLike = RuntimeManifest | str | os.PathLike[str]

_LARGE_POLICY_BYTES = MIB


class Redactions(NamedTuple):
    """One result and one detection for each text of a request, and the vault that they share."""

    results: list[Redaction]
    detections: list[Detection]
    vault: Vault


class Engine:
    """Thread-safe. The arguments are `Detector`'s.

    Attributes:
        policy: The engine's own policy, which a request's is laid over.
    """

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
        self._settings = as_policy(policy)
        self._model: Model | None = None
        self._lock = threading.Lock()
        self._policies = lru_cache(maxsize=16)(self._compile)
        self._large_policy = lru_cache(maxsize=1)(self._compile)
        if manifest is not None:
            self.model()
        self.policy = self._compile(to_json(self._settings), budgeted=False)

    def model(self) -> Model:
        """The model. It is loaded at first need, so that a policy of rules alone costs none."""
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

    def detect(self, texts: Sequence[Text], policy: PolicyLike | None, monitor: Monitor) -> list[Detection]:
        """Find the values in a request's `texts`, under its `policy` laid over the engine's."""
        return self._detect(texts, self.policy_for(policy), monitor)

    def redact(
        self,
        texts: Sequence[Text],
        policy: PolicyLike | None,
        style: Style,
        vault: Mapping[str, str] | None,
        key: str | None,
        monitor: Monitor,
    ) -> Redactions:
        """Mask a request's `texts`. The arguments are those of `Detector.redact_many`."""
        check_options(style, key)
        held = Vault(vault)
        compiled = self.policy_for(policy)
        detections = self._detect(texts, compiled, monitor)
        monitor.complete()
        masker = self.masker(style, key, compiled)
        masker.adopt(held)
        results = redact_detected(
            detections, masker, lambda masked: self.read(masked, compiled, monitor.quiet())
        )
        return Redactions(results, detections, results[-1].vault if results else held)

    def read(
        self,
        documents: Sequence[Document],
        policy: CompiledPolicy | None = None,
        monitor: Monitor | None = None,
    ) -> list[Detection]:
        """Find the values in `documents`, whose size the caller has checked.

        `policy` defaults to the engine's.
        """
        return pipeline.detect(
            documents, Reader(policy or self.policy, self._model, self.cache), monitor or Monitor()
        )

    def masker(
        self,
        style: Style,
        key: str | bytes | None,
        policy: CompiledPolicy | None = None,
        *,
        other_kinds: Collection[str] = (),
        memory: int | None = None,
    ) -> Masker:
        """A masker that obeys `policy`, and also knows the placeholders of `other_kinds`. See `Masker`."""
        compiled = policy or self.policy
        allows = (lambda value: compiled.allows(value, Budget(len(value)))) if compiled.has_allowed else None
        return Masker(style, key, kinds=[*compiled.kinds, *other_kinds], allows=allows, memory=memory)

    def policy_for(self, policy: PolicyLike | None) -> CompiledPolicy:
        """A request's `policy`, laid over the engine's and compiled."""
        if policy is None:
            return self.policy
        document = to_json(overlay(self._settings, as_policy(policy)))
        return (self._large_policy if len(document) > _LARGE_POLICY_BYTES else self._policies)(document)

    def _detect(self, texts: Sequence[Text], policy: CompiledPolicy, monitor: Monitor) -> list[Detection]:
        self.check(texts)
        # With rules off, the model reads a plain text as its makers' runtime would give it.
        find_tables = policy.uses_rules or policy.has_fields
        documents = []
        for text in dict.fromkeys(texts):
            monitor.check()
            documents.append(formats.read_text(text, find_tables=find_tables))
        by_text = dict(zip(dict.fromkeys(texts), self.read(documents, policy, monitor), strict=True))
        detections = [by_text[text] for text in texts]
        with self._lock:
            self.tokens_read += sum(detection.tokens for detection in detections)
        return detections

    def _compile(self, document: bytes, *, budgeted: bool = True) -> CompiledPolicy:
        """It takes the policy as JSON, which unlike lists can be a cache's key."""
        policy = parse_policy(document, "the policy")
        model = self._model if policy.model is False else self.model()
        kinds, scores = ((), {}) if model is None else (model.kinds, model.manifest.min_score)
        detectors = Detectors(rules.KINDS_FOUND, rules.KINDS_FOUND_UNDER_LABELS, kinds, scores, BIAS_NAMES)
        return CompiledPolicy(policy, detectors, Budget() if budgeted else None)
