"""A policy made ready to use: checked against the model, with its patterns compiled."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice

from pii_manifests import KINDS, is_kind_name
from pii_manifests.validation import named
from pii_worker import rules
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.errors import PolicyError
from pii_worker.model.tags import BIAS_NAMES
from pii_worker.policy.patterns import Budget, compile_patterns
from pii_worker.policy.settings import Policy, to_json
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span, Text
from pii_worker.text.view import make_view


class Selection:
    def __init__(
        self,
        policy: Policy,
        model_kinds: Collection[str],
        model_scores: Mapping[str, float],
        budget: Budget | None,
    ) -> None:
        """`budget` is for compiling the patterns."""
        self.fingerprint = to_json(policy)
        self.uses_rules = policy.rules is not False
        self.argmax = policy.decode == "argmax"
        self.biases = dict(policy.biases or {})
        _check_names("biases", self.biases, BIAS_NAMES)
        self._min_score = policy.min_score
        self._model_scores = model_scores

        forced = _forced_kinds(policy)
        known = {*KINDS, *model_kinds, *forced}
        _check_names("kinds", policy.kinds or (), known)
        _check_names("min_score", policy.min_score if isinstance(policy.min_score, Mapping) else (), known)
        self._wanted = frozenset(known if policy.kinds is None else policy.kinds)
        from_model = self._wanted.intersection(model_kinds if policy.model is not False else ())
        self.rule_kinds = self._wanted.intersection(rules.KINDS_FOUND if self.uses_rules else ())
        self.uses_model = bool(from_model)
        found = from_model | self.rule_kinds | forced
        self.kinds = (*(kind for kind in KINDS if kind in found), *sorted(found.difference(KINDS)))
        if not found:
            raise PolicyError(
                "the policy leaves no detector: turn on `rules` or `model`, list `kinds` that they find, "
                "or add `deny` or `patterns`"
            )

        if policy.allow_patterns and self.uses_rules:  # An allowed value of any kind hides what is inside it.
            self.rule_kinds = frozenset(rules.KINDS_FOUND)
        self._allow = Finder(_spellings(policy.allow or ()))
        self._allow_patterns = compile_patterns("allow_patterns", policy.allow_patterns or (), budget)
        self._deny = {
            kind: Finder(_spellings(values), whole_words=False)
            for kind, values in (policy.deny or {}).items()
        }
        self._patterns = {
            kind: compile_patterns(f"patterns.{kind}", sources, budget)
            for kind, sources in (policy.patterns or {}).items()
        }
        self.has_forced = bool(forced)
        self._has_allowed = bool(policy.allow or policy.allow_patterns)

    def forced(self, text: str, budget: Budget) -> list[Span]:
        """The matches of `deny` and `patterns`, which no other key can hide."""
        found: list[tuple[str, Sequence[tuple[int, int]]]] = []
        count = 0
        for kind, name, places in self._searches(text, budget):
            budget.foresee_matches(count := count + len(places), name)
            found.append((kind, places))
        return [Span(start, end, kind) for kind, places in found for start, end in places]

    def _searches(self, text: str, budget: Budget) -> Iterator[tuple[str, str, Sequence[tuple[int, int]]]]:
        for kind, finder in self._deny.items():
            yield kind, f"`deny.{kind}`", list(islice(finder.places(text), budget.matches_left + 1))
        data = text.encode() if self._patterns else b""
        for kind, patterns in self._patterns.items():
            for pattern in patterns:
                yield kind, pattern.name, pattern.find(data, budget)

    def is_wanted(self, span: Span) -> bool:
        least = self._min_score.get(span.label) if isinstance(self._min_score, Mapping) else self._min_score
        if least is None:
            least = self._model_scores.get(span.label, 0) if span.source == "model" else 0
        return span.label in self._wanted and span.score >= least

    def not_allowed(
        self, text: str, candidates: list[Candidate], seen: Sequence[Span], budget: Budget
    ) -> list[Candidate]:
        """Without what lies inside an allowed value: the name in an allowed address is allowed with it."""
        if not self._has_allowed or not candidates:
            return candidates
        allowed = self._allow.find(text)
        if self._allow_patterns:
            places = {(span.start, span.end) for span in (*seen, *(one.span for one in candidates))}
            for start, end in places:
                value = text[start:end].encode()
                if any(pattern.matches_whole(value, budget) for pattern in self._allow_patterns):
                    allowed.append((start, end))
        allowed.sort()
        starts = [start for start, _ in allowed]
        reach = [0, *accumulate((end for _, end in allowed), max)]
        return [
            one
            for one in candidates
            if one.rank == Rank.POLICY or reach[bisect_right(starts, one.span.start)] < one.span.end
        ]


def _forced_kinds(policy: Policy) -> set[str]:
    tables = {"deny": policy.deny or {}, "patterns": policy.patterns or {}}
    for key, table in tables.items():
        for kind in table:
            if not is_kind_name(kind):
                raise PolicyError(f"the policy's `{key}` has the kind {named(kind)}; write it in snake_case")
    return {kind for table in tables.values() for kind, entries in table.items() if entries}


def _check_names(key: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            choices = ", ".join(sorted(known))
            raise PolicyError(
                f"the policy's `{key}` has the unknown name {named(name)}; choose from {choices}"
            )


def _spellings(values: Iterable[str]) -> Iterator[str]:
    """Literals are sought in the view, so each also counts in the form that it has there."""
    for value in values:
        yield value
        yield make_view(Text(value)).text
