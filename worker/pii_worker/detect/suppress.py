"""The one stage that drops spans: thresholds, the policy, harmless look-alikes, and the lists of names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pii_worker import rules
from pii_worker.detect import namesakes
from pii_worker.detect.columns import could_name_a_person
from pii_worker.detect.detection import Detection, Guesses
from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.detect.views import Viewed
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget
from pii_worker.text.characters import UNSPACED
from pii_worker.text.spans import Range, Ranges, Span

# In real text, a doubtful name is right more often if it is not just one word of a script with spaces.
_FULL_NAME = re.compile(rf"\w\.? \w|[{UNSPACED}]{{2}}")
_FULL_NAME_SHARE = 0.6


def suppress(detection: Detection, policy: CompiledPolicy, budget: Budget) -> Detection:
    """`detection` with only the candidates, and the model's guesses, that are to be reported."""
    viewed = detection.viewed
    found = [one for one in detection.candidates if one.rank == Rank.POLICY or policy.is_wanted(one.span)]
    spared: list[Range] = []
    for guesses in detection.guesses:
        for span in believed(guesses, policy):
            for candidate in guesses.in_document([span]):
                if _is_listed(guesses.text, span, policy) and not viewed.is_field(candidate.span):
                    spared.append((candidate.span.start, candidate.span.end))
                else:
                    found.append(candidate)
    found = list(_in_segments(viewed, found))
    allowed = Ranges()
    if policy.has_allowed:
        # An allowed value hides what is inside it, even if its own kind is not wanted.
        guessed = (one for guesses in detection.guesses for one in guesses.in_document(guesses.spans))
        allowed = _allowed(viewed, [*detection.candidates, *guessed, *found, *merge(found)], policy, budget)
        found = [
            one
            for one in found
            if one.rank == Rank.POLICY or not allowed.covers(one.span.start, one.span.end)
        ]
    return detection._replace(candidates=found, guesses=(), allowed=allowed, spared=Ranges(spared))


def believed(guesses: Guesses, policy: CompiledPolicy) -> Iterator[Span]:
    """Those of the model's spans that are wanted, score high enough, and are no known look-alike."""
    for span in guesses.spans:
        is_full_name = span.label == "private_person" and _FULL_NAME.search(
            guesses.text, span.start, span.end
        )
        is_wanted = policy.is_wanted(span, _FULL_NAME_SHARE if is_full_name else 1)
        if is_wanted and not (policy.uses_rules and rules.is_harmless(guesses.text, span)):
            yield span


def _is_listed(text: str, name: Span, policy: CompiledPolicy) -> bool:
    is_person = name.label == "private_person"
    if is_person and policy.keeps_public_figures and namesakes.is_public_figure(text, name):
        return True
    if is_person and policy.uses_rules and namesakes.is_eponym(text, name):
        return True
    # In `ruff@latest`, a program stands where a login might.
    return (is_person or name.label == "account") and policy.uses_rules and namesakes.is_software(text, name)


def _in_segments(viewed: Viewed, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Programs depend on keys, so the model's word is not taken for one that looks like an identifier."""
    for segment, candidate in viewed.by_segment(candidates):
        is_guess = candidate.rank == Rank.INFERRED and segment.role != "value"
        if not is_guess or could_name_a_person(viewed.part(segment).view.text):
            yield candidate


def _allowed(viewed: Viewed, seen: Sequence[Candidate], policy: CompiledPolicy, budget: Budget) -> Ranges:
    places = {(span.start, span.end) for span, _ in seen}
    matched = [place for place in places if policy.allows(viewed.value(*place), budget)]
    return Ranges([*viewed.search(policy.allow), *matched])
