import itertools

from hypothesis import given
from hypothesis import strategies as st

from pii_worker import Span
from pii_worker.detect.merge import Candidate, Rank, merge


def covered(spans):
    return {index for span in spans for index in range(span.start, span.end)}


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8), st.sampled_from(Rank))))
def test_merging_uncovers_nothing(found):
    candidates = [Candidate(Span(start, start + size, rank.name), rank) for start, size, rank in found]
    merged = [one.span for one in merge(candidates)]
    assert covered(merged) == covered(one.span for one in candidates)
    assert all(a.end <= b.start for a, b in itertools.pairwise(merged))


def test_the_label_is_the_policys_else_a_rules_else_the_longests():
    candidates = [
        Candidate(Span(0, 3, "short", 0.9, "model"), Rank.INFERRED),
        Candidate(Span(2, 9, "long", 0.5, "model"), Rank.INFERRED),
        Candidate(Span(4, 6, "rule", 0.95), Rank.RULE),
        Candidate(Span(8, 9, "denied"), Rank.POLICY),
    ]
    assert [merge(candidates[:count])[0].span for count in (2, 3, 4)] == [
        Span(0, 9, "long", 0.5, "model"),
        Span(0, 9, "rule", 0.95),
        Span(0, 9, "denied"),
    ]
