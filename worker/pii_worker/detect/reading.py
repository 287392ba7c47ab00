"""Running the rules and the model over parts of documents, each on its own. The results are cached."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from pii_worker import rules
from pii_worker.cache import Cache
from pii_worker.detect.detection import Guesses
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.views import Part, Viewed
from pii_worker.formats.document import Segment
from pii_worker.model.reader import Model, Reading
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.rules.scan import may_match
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import without_surrogates

_SPAN_BYTES = 160
# The rules read a text this short about as fast as the cache answers.
_SHORTEST_CACHED = 200
_FEWEST_SIFTED = 4
_UNREAD = Reading([], 0, None)

_Identity = tuple[str, str | None, bool]


class Request(NamedTuple):
    """A `part` to read. `context` is read before it."""

    part: Part
    context: str | None
    by_model: bool = True


class Findings(NamedTuple):
    """What was found in a request's part. The policy has not filtered it yet."""

    by_rules: Sequence[Candidate]
    guesses: Guesses | None
    tokens: int
    sensitivity: float | None


class _Result(NamedTuple):
    """What holds wherever a text stands. The rules' spans count in the decoded text."""

    by_rules: Sequence[Span]
    by_model: Reading = _UNREAD


class Reader:
    """The detectors that `policy` asks for. `model` is None if none is loaded."""

    def __init__(self, policy: CompiledPolicy, model: Model | None, cache: Cache) -> None:
        self.policy = policy
        self._model = model if policy.uses_model else None
        self._cache = cache
        self._policy_key = cache.key(policy.fingerprint)

    def read(self, requests: Sequence[Request], monitor: Monitor) -> list[Findings]:
        """The findings for each of `requests`. Equal ones are read once, and the rest in shared batches."""
        identities = [(part.decoded.text, context, by_model) for part, context, by_model in requests]
        results: dict[_Identity, _Result] = {}
        fresh: dict[_Identity, bytes | None] = {}
        for_model: dict[_Identity, tuple[Request, Sequence[Range]]] = {}
        for identity, request in dict(zip(identities, requests, strict=True)).items():
            key = self._key(*identity)
            if key and (cached := self._cache.get(key, _Result)):
                results[identity] = cached
                continue
            monitor.check()
            spans, reported = self._by_rules(request)
            results[identity], fresh[identity] = _Result(spans), key
            if request.by_model:
                for_model[identity] = request, reported
        for identity, reading in zip(
            for_model, self._by_model(list(for_model.values()), monitor), strict=False
        ):
            results[identity] = results[identity]._replace(by_model=reading)
        for identity, key in fresh.items():
            if key:
                result = results[identity]
                self._cache.put(
                    key, result, _SPAN_BYTES * (len(result.by_rules) + len(result.by_model.spans))
                )
        return [
            self._findings(*each) for each in zip(requests, map(results.__getitem__, identities), strict=True)
        ]

    def worth_reading(
        self, viewed: Viewed, cells: Sequence[Segment], context: str | None
    ) -> Sequence[Segment]:
        """Those of `cells` in which the rules may find something, when each is read after `context`."""
        if len(cells) < _FEWEST_SIFTED:
            return cells
        texts = viewed.texts(cells)
        distinct, lead_in = list(dict.fromkeys(texts)), _lead_in(context)
        found = may_match([lead_in + text for text in distinct], self.policy.rule_kinds)
        matching = {distinct[index] for index in found}.union(
            texts[index] for index, _ in viewed.earlier_views(cells)
        )
        return list(compress(cells, map(matching.__contains__, texts)))

    def _key(self, text: str, context: str | None, by_model: bool) -> bytes | None:
        by_model = by_model and self._model is not None
        if not by_model and len(text) < _SHORTEST_CACHED:
            return None
        parts = (part.encode("utf-8", "surrogatepass") for part in (text, context or ""))
        return self._cache.key(self._policy_key, bytes([by_model]), *parts)

    def _by_rules(self, request: Request) -> tuple[list[Span], list[Range]]:
        """What the rules find, and where in the view lies that which the policy will report."""
        found: list[Span] = []
        reported: list[Range] = []
        view = request.part.view
        lead_in = _lead_in(request.context)
        for each in (view, *view.earlier) if self.policy.rule_kinds else ():
            for span in rules.find(lead_in + each.text, self.policy.rule_kinds) if each.text else ():
                start, end = max(span.start - len(lead_in), 0), span.end - len(lead_in)
                if end > 0:
                    found.append(span.moved(*each.to_original(start, end)))
                    if each is view and self.policy.is_wanted(span):
                        reported.append((start, end))
        return found, reported

    def _by_model(self, work: Sequence[tuple[Request, Sequence[Range]]], monitor: Monitor) -> list[Reading]:
        if self._model is None or not work:
            return []
        inputs = [self._input(self._model, request) for request, _ in work]
        known = [
            [(start + lead_in, end + lead_in) for start, end in reported]
            for (_, lead_in), (_, reported) in zip(inputs, work, strict=True)
        ]
        policy = self.policy
        texts = [text for text, _ in inputs]
        return self._model.read(
            texts, policy.biases, policy.argmax, monitor, screen=policy.screen, known=known
        )

    def _input(self, model: Model, request: Request) -> tuple[str, int]:
        """What the model reads, and how much of that is lead-in."""
        lead_in, part = model.lead_in(without_surrogates(request.context or "")), request.part
        # With rules off, the model reads the text as its makers' runtime would give it.
        text = part.view.text if self.policy.uses_rules else without_surrogates(part.decoded.text)
        return lead_in + text, len(lead_in)

    def _findings(self, request: Request, result: _Result) -> Findings:
        spans, tokens, sensitivity = result.by_model
        guesses = None
        if self._model and spans:
            text, lead_in = self._input(self._model, request)
            contract = self._model.adapter.adjusts_ips_and_urls
            guesses = Guesses(text, spans, request.part, lead_in, self.policy.uses_rules, contract)
        return Findings(list(_placed(result.by_rules, request.part)), guesses, tokens, sensitivity)


def _lead_in(context: str | None) -> str:
    return f"{without_surrogates(context)}: " if context else ""


def _placed(spans: Sequence[Span], part: Part) -> Iterator[Candidate]:
    return (Candidate(span.moved(*part.from_decoded(span.start, span.end)), Rank.RULE) for span in spans)
