"""A model, a policy and a cache: the one object behind the worker, `Detector`, `pii-redact` and Spark."""

import os
import threading
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from pii_manifests.documents import load_runtime
from pii_manifests.manifest import RuntimeManifest
from pii_worker import formats, rules
from pii_worker.cache import Cache
from pii_worker.detect import pipeline
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import KnownValues
from pii_worker.detect.reading import Reader
from pii_worker.errors import InputError, LimitError
from pii_worker.formats.document import Document
from pii_worker.limits import DEFAULT_CACHE_MB, DEFAULT_MAX_TEXT_MB, MAX_TEXTS, MIB, check_settings
from pii_worker.masking import Redaction, Style, Vault
from pii_worker.masking.masker import Masker
from pii_worker.model.loading import BUILTIN, load_model
from pii_worker.model.reader import Model
from pii_worker.model.tags import BIAS_NAMES
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy, Detectors
from pii_worker.policy.patterns import Budget
from pii_worker.policy.settings import PolicyLike, as_policy, overlay, parse_policy, to_json
from pii_worker.session import Session
from pii_worker.text.offsets import length
from pii_worker.text.spans import Text

ManifestLike = RuntimeManifest | str | os.PathLike[str]

_LARGE_POLICY_BYTES = MIB
# `detect` seeks only these again. The shape of the other kinds gives them away wherever they stand.
_RECURRING_IN_A_TEXT = ("private_person", "common_secret", "account")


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
        """Find the values in each of a request's `texts`. Its `policy` is laid over the engine's."""
        return [
            pipeline.conclude([detection], KnownValues(), _RECURRING_IN_A_TEXT)[0]
            for detection in self.read_texts(texts, self.policy_for(policy), monitor)
        ]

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
        held, compiled = Vault(vault), self.policy_for(policy)
        session = self.session(style, key, compiled, monitor=monitor.quiet())
        session.adopt(held)
        detections = self.read_texts(texts, compiled, monitor)
        monitor.complete()
        results = session.redact(detections, [at for at, text in enumerate(texts) if text.format == "chat"])
        return Redactions(results, detections, results[-1].vault if results else held)

    def read(
        self,
        documents: Sequence[Document],
        policy: CompiledPolicy | None = None,
        monitor: Monitor | None = None,
    ) -> list[Detection]:
        """What each of `documents` shows by itself, unmerged. The caller has checked their size."""
        reader = Reader(policy or self.policy, self._model, self.cache)
        return pipeline.read(documents, reader, monitor or Monitor())

    def session(
        self,
        style: Style,
        key: str | bytes | None,
        policy: CompiledPolicy | None = None,
        *,
        other_kinds: Collection[str] = (),
        memory: int | None = None,
        monitor: Monitor | None = None,
    ) -> Session:
        """A session that obeys `policy`, which defaults to the engine's.

        Args:
            style: How placeholders look.
            key: The secret for the style "hash".
            other_kinds: Further kinds whose placeholders a text may already show.
            memory: Keep no vault, and remember only about this many characters of the latest values.
            monitor: Can cancel its readings.
        """
        compiled = policy or self.policy
        allows = (lambda value: compiled.allows(value, Budget(len(value)))) if compiled.has_allowed else None
        masker = Masker(style, key, kinds=[*compiled.kinds, *other_kinds], keeps_entries=memory is None)
        return Session(
            partial(self.read, policy=compiled, monitor=monitor), KnownValues(memory, allows), masker
        )

    def policy_for(self, policy: PolicyLike | None) -> CompiledPolicy:
        """A request's `policy`, laid over the engine's and compiled."""
        if policy is None:
            return self.policy
        document = to_json(overlay(self._settings, as_policy(policy)))
        return (self._large_policy if len(document) > _LARGE_POLICY_BYTES else self._policies)(document)

    def read_texts(self, texts: Sequence[Text], policy: CompiledPolicy, monitor: Monitor) -> list[Detection]:
        """`read` for a request's `texts`, which must be within the limits and valid in their formats."""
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
        kinds, extra = ((), ()) if model is None else (model.kinds, model.extra_kinds)
        scores = {} if model is None else model.manifest.min_score
        detectors = Detectors(
            rules.KINDS_FOUND, rules.KINDS_FOUND_UNDER_LABELS, kinds, extra, scores, BIAS_NAMES
        )
        return CompiledPolicy(policy, detectors, Budget() if budgeted else None)
