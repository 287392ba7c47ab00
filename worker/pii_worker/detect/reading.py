"""Running the rules and the model over pieces of text, each on its own. The model's findings are cached."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pii_worker import rules
from pii_worker.cache import Cache
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.views import Part
from pii_worker.model.reader import Model
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.text.spans import Range, Span
from pii_worker.text.view import View, make_view, without_surrogates

_SPAN_BYTES = 160
# The rules read a text this short about as fast as the cache answers.
_SHORTEST_CACHED = 200


class Request(NamedTuple):
    """`text` is decoded by its format, but not yet viewed. `context` is read before it."""

    text: str
    context: str | None
    by_model: bool = True


class Findings(NamedTuple):
    """What was found in a request's text, in that text's offsets. The policy has not filtered it yet."""

    candidates: tuple[Candidate, ...]
    tokens: int = 0
    sensitivity: float | None = None

    def in_document(self, part: Part) -> Iterator[Candidate]:
        """The candidates at their places, if the request's text was `part`'s."""
        return (
            Candidate(span.moved(*part.from_decoded(span.start, span.end)), rank)
            for span, rank in self.candidates
        )


class Reader:
    """The detectors that `policy` asks for. `model` is None if none is loaded."""

    def __init__(self, policy: CompiledPolicy, model: Model | None, cache: Cache) -> None:
        self.policy = policy
        self._model = model if policy.uses_model else None
        self._cache = cache
        self._policy_key = cache.key(policy.fingerprint)

    def read(
        self, requests: Sequence[Request], monitor: Monitor, made: Mapping[str, View] | None = None
    ) -> list[Findings]:
        """The findings for each of `requests`. `made` has any views of their texts that exist already.

        Equal requests are read once, and the rest in shared batches.
        """
        keys = {request: self._key(request) for request in requests}
        known = {
            request: found
            for request, key in keys.items()
            if key and (found := self._cache.get(key, Findings))
        }
        views: dict[Request, View] = {}
        reported: dict[Request, Sequence[Range]] = {}
        for request in keys:
            if request not in known:
                monitor.check()
                view = (made and made.get(request.text)) or make_view(request.text)
                candidates, reported[request] = self._by_rules(request, view)
                known[request] = Findings(candidates)
                views[request] = view if self.policy.uses_rules else View(without_surrogates(request.text))
        for request, inferred in self._by_model(views, reported, monitor):
            known[request] = inferred._replace(candidates=known[request].candidates + inferred.candidates)
        for request in views:
            if key := keys[request]:
                self._cache.put(key, known[request], _SPAN_BYTES * len(known[request].candidates))
        return [known[request] for request in requests]

    def _key(self, request: Request) -> bytes | None:
        by_model = request.by_model and self._model is not None
        if not by_model and len(request.text) < _SHORTEST_CACHED:
            return None
        parts = (part.encode("utf-8", "surrogatepass") for part in (request.text, request.context or ""))
        return self._cache.key(self._policy_key, bytes([by_model]), *parts)

    def _by_rules(self, request: Request, view: View) -> tuple[tuple[Candidate, ...], list[Range]]:
        """What the rules find, and where in `view` lies that which the policy will report."""
        candidates: list[Candidate] = []
        reported: list[Range] = []
        lead_in = f"{without_surrogates(request.context)}: " if request.context else ""
        for each in (view, *view.earlier) if self.policy.rule_kinds else ():
            spans = rules.find(lead_in + each.text, self.policy.rule_kinds) if each.text else ()
            candidates += _candidates(spans, len(lead_in), each, Rank.RULE)
            if each is view:
                wanted = filter(self.policy.is_wanted, spans)
                reported = [(span.start - len(lead_in), span.end - len(lead_in)) for span in wanted]
        return tuple(candidates), reported

    def _by_model(
        self, views: dict[Request, View], reported: dict[Request, Sequence[Range]], monitor: Monitor
    ) -> Iterator[tuple[Request, Findings]]:
        requests = [request for request in views if request.by_model]
        if self._model is None or not requests:
            return
        lead_ins = [self._model.lead_in(without_surrogates(request.context or "")) for request in requests]
        inputs = [lead_in + views[request].text for lead_in, request in zip(lead_ins, requests, strict=True)]
        known = [
            [(start + len(lead_in), end + len(lead_in)) for start, end in reported[request]]
            for lead_in, request in zip(lead_ins, requests, strict=True)
        ]
        policy = self.policy
        readings = self._model.read(
            inputs, policy.biases, policy.argmax, monitor, screen=policy.screen, known=known
        )
        for request, lead_in, text, reading in zip(requests, lead_ins, inputs, readings, strict=True):
            spans = reading.spans
            if self.policy.uses_rules:
                spans = [span for span in spans if not rules.is_harmless(text, span)]
            candidates = tuple(_candidates(spans, len(lead_in), views[request], Rank.INFERRED))
            yield request, Findings(candidates, reading.tokens, reading.sensitivity)


def _candidates(spans: Iterable[Span], lead_in: int, view: View, rank: Rank) -> Iterator[Candidate]:
    """`spans` of a lead-in followed by `view.text`, in the offsets of the view's original."""
    for span in spans:
        if span.end > lead_in:
            yield Candidate(
                span.moved(*view.to_original(max(span.start - lead_in, 0), span.end - lead_in)), rank
            )
