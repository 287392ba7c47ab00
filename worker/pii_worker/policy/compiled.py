"""A policy made ready to use: checked against the detectors, with its lists and patterns compiled."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from pii_manifests import KINDS, is_kind_name
from pii_manifests.validation import named
from pii_worker.errors import PolicyError
from pii_worker.policy.patterns import Budget, Patterns
from pii_worker.policy.settings import Policy, to_json
from pii_worker.text.literals import Finder
from pii_worker.text.spans import Span
from pii_worker.text.view import make_view


class Detectors(NamedTuple):
    """What the rules and the model offer.

    Attributes:
        label_kinds: Those of `rule_kinds` that are found only under a label, a header or a key. The rules
            cannot stand in for a model on these.
        extra_kinds: Those of `model_kinds` that are off unless a policy names them.
        model_scores: The model's own thresholds, by kind.
    """

    rule_kinds: Collection[str]
    label_kinds: Collection[str]
    model_kinds: Collection[str]
    extra_kinds: Collection[str]
    model_scores: Mapping[str, float]
    bias_names: Collection[str]


class CompiledPolicy:
    """`policy`, for these `detectors`. Compiling its patterns is charged to `budget`, if given.

    Attributes:
        kinds: The kinds that can be reported.
        rule_kinds: The kinds that the rules must look for.
        fingerprint: The same for equal policies, and so part of a cache's key.
    """

    def __init__(self, policy: Policy, detectors: Detectors, budget: Budget | None) -> None:
        self.fingerprint = to_json(policy)
        self.uses_rules = policy.rules is not False
        self.keeps_public_figures = policy.public_figures != "mask"
        self.argmax = policy.decode == "argmax"
        self.biases = dict(policy.biases or {})
        _check_names("biases", self.biases, detectors.bias_names)
        self._min_score = policy.min_score
        self._model_scores = detectors.model_scores

        forced = _forced_kinds(policy)
        known = {*KINDS, *detectors.model_kinds, *forced}
        _check_names("kinds", policy.kinds or (), known)
        _check_names("min_score", policy.min_score if isinstance(policy.min_score, Mapping) else (), known)
        usual = known.difference(detectors.extra_kinds) if policy.kinds is None else policy.kinds
        self._wanted = frozenset([*usual, *(policy.extra_kinds or ())])
        from_model = self._wanted.intersection(detectors.model_kinds if policy.model is not False else ())
        self.rule_kinds = self._wanted.intersection(detectors.rule_kinds if self.uses_rules else ())
        self.uses_model = bool(from_model)
        if lacking := set(policy.extra_kinds or ()) - from_model:
            raise PolicyError(
                f"the policy's `extra_kinds` lists {min(lacking)}, which only a model finds, and no model "
                "that does is on; use the built-in model, or leave that kind out"
            )
        # The screen has learnt only the usual kinds, and would hide the others.
        has_extra = not from_model.isdisjoint(detectors.extra_kinds)
        self.screen = False if has_extra and policy.screen is None else policy.screen
        found = from_model | self.rule_kinds | forced
        if not (from_model or forced or self.rule_kinds.difference(detectors.label_kinds)):
            raise PolicyError(
                "the policy leaves no detector: turn on `rules` or `model`, list `kinds` that they find, "
                "or add `deny`, `patterns` or `fields`"
            )
        self.kinds = (*(kind for kind in KINDS if kind in found), *sorted(found.difference(KINDS)))

        if policy.allow_patterns and self.uses_rules:  # An allowed value of any kind hides what is inside it.
            self.rule_kinds = frozenset(detectors.rule_kinds)
        self.allow = Finder(_spellings(policy.allow or ()))
        self._allow_patterns = Patterns("allow_patterns", policy.allow_patterns or (), budget)
        self._deny = {
            kind: Finder(_spellings(values), whole_words=False)
            for kind, values in (policy.deny or {}).items()
        }
        self._patterns = {
            kind: Patterns(f"patterns.{kind}", sources, budget)
            for kind, sources in (policy.patterns or {}).items()
        }
        self._fields = [
            (kind, name.strip().casefold().split("*"))
            for kind, names in (policy.fields or {}).items()
            for name in names
        ]
        self.has_allowed = bool(policy.allow or policy.allow_patterns)
        self.has_searches = bool(self._deny or self._patterns)
        self.has_fields = bool(self._fields)

    def search(self, text: str, budget: Budget) -> list[Span]:
        """The matches of `deny` and `patterns` in `text`. No other key can hide them."""
        found: list[tuple[str, Sequence[tuple[int, int]]]] = []
        count = 0
        for kind, name, places in self._searches(text, budget):
            count += len(places)
            budget.check_matches(count, name)
            found.append((kind, places))
        return [Span(start, end, kind) for kind, places in found for start, end in places]

    def _searches(self, text: str, budget: Budget) -> Iterator[tuple[str, str, Sequence[tuple[int, int]]]]:
        for kind, finder in self._deny.items():
            yield kind, f"`deny.{kind}`", list(islice(finder.places(text), budget.matches_left + 1))
        data = text.encode() if self._patterns else b""
        for kind, patterns in self._patterns.items():
            for pattern in patterns.that_may_match(data, budget):
                yield kind, pattern.name, pattern.find(data, budget)

    def field_kind(self, keys: Sequence[str]) -> str | None:
        """The kind that `fields` gives to a value under `keys`. The nearest key counts first."""
        names = [key.strip().casefold() for key in reversed(keys)]
        return next((kind for name in names for kind, parts in self._fields if _fits(name, parts)), None)

    def is_wanted(self, span: Span, share: float = 1) -> bool:
        """Whether `span` is of a kind that is asked for, and scores high enough.

        It needs only this `share` of the model's default threshold. One that the policy sets holds as it is.
        """
        least = self._min_score.get(span.label) if isinstance(self._min_score, Mapping) else self._min_score
        if least is None:
            least = share * self._model_scores.get(span.label, 0) if span.source == "model" else 0
        return span.label in self._wanted and span.score >= least

    def allows(self, value: str, budget: Budget) -> bool:
        """Whether all of `value`, as a view gives it, is in `allow` or matches one of `allow_patterns`."""
        if (0, len(value)) in self.allow.places(value):
            return True
        data = value.encode()
        return any(
            one.matches_whole(data, budget) for one in self._allow_patterns.that_may_match(data, budget)
        )


def _fits(name: str, parts: Sequence[str]) -> bool:
    """Whether `name` is `parts` with anything between them. Unlike `fnmatch`, it leaves `[` and `?` plain."""
    if len(parts) == 1:
        return name == parts[0]
    if not name.startswith(parts[0]):
        return False
    rest = name[len(parts[0]) :]
    for part in filter(None, parts[1:-1]):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return rest.endswith(parts[-1])


def _forced_kinds(policy: Policy) -> set[str]:
    tables = {"deny": policy.deny or {}, "patterns": policy.patterns or {}, "fields": policy.fields or {}}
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
        yield make_view(value).text
