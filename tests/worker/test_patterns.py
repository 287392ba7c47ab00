"""The limits on a policy's patterns and literals."""

import random
from types import SimpleNamespace

import pytest

from pii_worker import CancelledError, Detector, LimitError, PolicyError
from pii_worker.monitor import Monitor
from pii_worker.policy import patterns
from pii_worker.policy.patterns import Budget, Pattern

WIDE = "[01]*1[01]{900}z"
BITS = format(random.Random(0).getrandbits(1_000_000), "b")
ALONE = {"model": False, "rules": False}


@pytest.fixture(scope="module")
def detector(standin):
    return Detector(standin("pplx"))


def use_clock(monkeypatch, read):
    monkeypatch.setattr(patterns, "time", SimpleNamespace(thread_time=read))


def test_a_quadratic_pattern_fails_closed(detector):
    with pytest.raises(LimitError, match=r"patterns\.slow\[0\]") as caught:
        detector.detect("a" * 1_000_000, policy={"patterns": {"slow": ["a.*z|a"]}})
    assert caught.value.limit == "pattern_work"


@pytest.mark.parametrize("method", ["find", "matches_whole"])
@pytest.mark.parametrize("before", [0, 3_000_000, 6_000_000])
def test_a_slow_stretch_is_refused_before_the_search_that_cannot_be_stopped(method, before):
    data = (" " * before + BITS).ljust(7_000_000).encode()
    pattern, searched = Pattern(WIDE, "`wide`"), []
    regex = pattern._regex
    pattern._regex = SimpleNamespace(finditer=lambda part: searched.append(len(part)) or regex.finditer(part))
    with pytest.raises(LimitError, match="`wide`"):
        getattr(pattern, method)(data, Budget())
    assert max(searched) < 20_000


def test_a_match_is_whole_across_the_parts_of_a_long_text(detector, monkeypatch):
    monkeypatch.setattr(patterns, "_UNWATCHED_STEPS", 0)
    text = f"王 <{'芳' * 5000}> 王"
    [span] = detector.detect(text, policy={"patterns": {"tag": ["<[^>]*>"]}, **ALONE})
    assert text[span.start : span.end] == text[2:-2]


def test_many_honest_matches_fit_the_budget(detector):
    assert (
        len(detector.detect("T-1 " * 50_000, policy={"patterns": {"ticket": [r"T-\d+"]}, **ALONE})) == 50_000
    )


def test_quick_searches_cost_nothing_on_a_coarse_clock(monkeypatch):
    microseconds = iter(range(0, 10**9, 7))
    use_clock(monkeypatch, lambda: next(microseconds) // 15_625 * 0.015625)
    monkeypatch.setattr(patterns, "PATTERN_WORK_MS", 20)
    pattern, budget = Pattern("a", "`a`"), Budget()
    assert all(pattern.find(b"ba", budget) == [(1, 2)] for _ in range(30_000))


@pytest.mark.parametrize("key", ["patterns", "allow_patterns"])
def test_compiling_is_budgeted_for_what_a_request_adds(key, monkeypatch):
    def policy(word):
        sources = [f"{word}{number}" for number in range(20)]
        return {key: {"code": sources} if key == "patterns" else sources, "model": False}

    tenths = iter(range(10**9))
    use_clock(monkeypatch, lambda: next(tenths) / 10)
    detector = Detector(policy=policy("own"))
    assert detector.detect_many([], policy={"min_score": 0.5}) == []
    with pytest.raises(LimitError, match=f"work budget at `{key}"):
        detector.detect_many([], policy=policy("added"))


@pytest.mark.parametrize("source", ["a" * 100_001, "[" + r"\pL" * 1001 + "]"], ids=["long", "classes"])
def test_a_pattern_that_is_slow_to_parse_is_refused(detector, source):
    with pytest.raises(PolicyError, match=r"`patterns\.code\[0\]` is too large"):
        detector.detect("a", policy={"patterns": {"code": [source]}})


def test_allow_patterns_can_be_cancelled():
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(CancelledError):
        Pattern("a", "`a`").matches_whole(b"a", Budget(0, monitor))


@pytest.mark.parametrize("key", ["patterns", "deny"])
def test_matches_are_counted_over_the_request_and_before_inference(standin, monkeypatch, key):
    monkeypatch.setattr(patterns, "MAX_MATCHES", 4)
    detector = Detector(standin("pplx"), policy={key: {"one": ["q"], "two": ["z"]}}, cache_mb=0)
    for texts in (["q q q q q"], ["q q q z z"], ["q q q", "z z"]):
        with pytest.raises(LimitError, match=f"passed 4 matches at `{key}") as caught:
            detector.detect_many(texts)
        assert (caught.value.limit, caught.value.max) == ("matches", 4)
    assert detector._engine.model().inference.tokens_inferred == 0
    # A text with an invisible character is searched in two forms, and counts once.
    assert [len(spans) for spans in detector.detect_many(["q z\u200b", "z q"])] == [2, 2]


def test_many_patterns_on_many_short_texts_take_one_search_each(monkeypatch):
    searched = []
    find = Pattern.find
    monkeypatch.setattr(Pattern, "find", lambda self, *rest: searched.append(self.name) or find(self, *rest))
    policy = {"patterns": {"code": [rf"K{number}-\d+" for number in range(200)]}, **ALONE}
    found = Detector(policy=policy).detect_many([f"row {number}" for number in range(500)] + ["K7-1"])
    assert (sum(map(len, found)), searched) == (1, ["`patterns.code[7]`"])
