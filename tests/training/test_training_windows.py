from random import Random

import numpy as np

from pii_trainer.datasets import Example
from pii_trainer.training.blurring import blurred
from pii_trainer.training.windows import batches, cut_windows
from pii_worker.model.tags import bioes_labels
from pii_worker.text.spans import Span

TAGS = bioes_labels(["private_person", "phone"])


def example(text, *values, kinds=None):
    spans = tuple(Span(text.index(value), text.index(value) + len(value), kind) for value, kind in values)
    return Example(text, spans, kinds=kinds)


def allowed(letters, item):
    (window,) = cut_windows([item], letters, TAGS, 64)
    return [" ".join(np.array(TAGS)[row]) for row in window.allowed[1:-1]]


def test_spans_become_bioes_tags(letters):
    item = example("a 123 X", ("123", "phone"), ("X", "private_person"))
    assert allowed(letters, item) == ["O", "B-phone", "I-phone", "E-phone", "S-private_person"]


def test_a_kind_that_is_not_labelled_is_not_ruled_out(letters):
    item = example("1 X", ("X", "private_person"), kinds=frozenset({"private_person"}))
    assert allowed(letters, item) == ["O B-phone I-phone E-phone S-phone", "S-private_person"]


def test_the_longer_of_two_overlapping_spans_wins(letters):
    item = example("X123", ("X1", "private_person"), ("123", "phone"))
    assert allowed(letters, item) == ["S-private_person", "B-phone", "I-phone", "E-phone"]


def test_a_long_text_loses_no_token(letters):
    text = "word \ud800 " * 100
    windows = list(cut_windows([Example(text), Example(" ")], letters, TAGS, 32))
    assert max(len(window.ids) for window in windows) <= 32
    read = [token for window in windows for token in window.ids[1:-1]]
    assert read == letters.encode("word " * 100, add_special_tokens=False).ids


def test_batches_hold_every_window_once_within_the_budget(letters):
    windows = list(cut_windows([Example("a" * size) for size in range(1, 40)], letters, TAGS, 64))
    found = batches(windows, 100, Random(0))
    assert sorted(index for batch in found for index in batch) == list(range(len(windows)))
    assert all(len(batch) * max(len(windows[i].ids) for i in batch) <= 100 for batch in found)


def test_blurring_changes_the_words_around_a_new_kind_only():
    rng = Random(0)
    new = example("ask Ann about the big T-1 today", ("T-1", "ticket"))
    copies = [blurred(new, ["ticket"], ["word"], rng) for _ in range(20)]
    assert len({copy.text for copy in copies}) > 5
    assert all(" Ann " in c.text and [c.text[s.start : s.end] for s in c.spans] == ["T-1"] for c in copies)
    old = example("call me on 123", ("123", "phone"))
    assert all(blurred(old, ["ticket"], ["word"], rng) == old for _ in range(20))
