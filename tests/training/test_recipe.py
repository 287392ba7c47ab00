from random import Random

import numpy as np
import pytest

from pii_trainer.datasets import Example, write_examples
from pii_trainer.training.windows import cut_windows
from pii_worker.model.tags import bioes_labels
from pii_worker.text.spans import Span

pytestmark = pytest.mark.extras
torch = pytest.importorskip("torch")

from pii_installer.export import load_classifier  # noqa: E402
from pii_trainer.recipe import mining, public_sets, student  # noqa: E402
from pii_trainer.synthetic import variation  # noqa: E402


def named(text, *names):
    spans = (Span(text.index(name), text.index(name) + len(name), "private_person") for name in names)
    return Example(text, tuple(spans))


def values(example):
    return [example.text[span.start : span.end] for span in example.spans]


def test_tweets_lose_titles_links_and_handles(tmp_path):
    rows = [named("RT @news: Sir Tom Reed's here http://t.co/x", "Sir Tom Reed's"), named("hi @bo_1", "bo_1")]
    write_examples(rows, tmp_path / public_sets.FILES[0])
    write_examples([named("thank God", "God")], tmp_path / public_sets.FILES[1])
    (tweet,) = public_sets.tweets(tmp_path)
    assert (tweet.text, values(tweet), tweet.kinds) == (
        "Sir Tom Reed's here",
        ["Tom Reed"],
        {"private_person"},
    )


def test_edits_keep_spans_on_their_values():
    tweet = named("We met in Leeds with Tom Reed, who believes in Ann", "Tom Reed", "Ann")
    moved = variation.unfamiliar(tweet, ["Ouagadougou"], Random(0))
    assert moved.text == "We met in Ouagadougou with Tom Reed, who believes in Ann"
    full, single = values(variation.swapped(moved, ["Ngozi Okafor"], Random(0)))
    assert full == "Ngozi Okafor"
    assert single in ("Ngozi", "Okafor")


def test_narrowing_drops_the_units_that_repeat_others(checkpoint, letters):
    model, _ = load_classifier(checkpoint())
    for layer in model.bert.encoder.layer:
        for weight in layer.intermediate.dense.parameters():
            weight.data[16:] = weight.data[:16].repeat(3, *[1] * (weight.ndim - 1))
    rng = Random(0)
    texts = [Example("".join(rng.choices("abcdefgh1234 .", k=50))) for _ in range(40)]
    windows = list(cut_windows(texts, letters, ["O"], 64))
    ids = torch.tensor(windows[0].ids)[None]
    before = model(ids).logits
    student.narrow(model, windows, 48)
    assert model.bert.encoder.layer[0].intermediate.dense.weight.shape == (48, 32)
    assert (model(ids).logits - before).norm() < 0.05 * before.norm()


def test_mining_prefers_what_the_model_gets_wrong(checkpoint, letters):
    model, _ = load_classifier(checkpoint())
    model.classifier = torch.nn.Linear(32, 5)
    model.classifier.bias.data[0] = 9
    texts = [named("Tom", "Tom"), *[Example("cat")] * 8, named("Ann", "Ann")]
    windows = list(cut_windows(texts, letters, bioes_labels(["private_person"]), 64))
    chosen = mining.hardest(model, windows, 0.2, Random(0))
    assert [np.all(window.allowed[:, 0]) for window in chosen] == [False, False]


def test_cropping_keeps_the_mistake_and_whole_values(letters):
    name = "N" * 40
    (window,) = cut_windows(
        [named(f"{'a' * 60} X {name} {'b' * 30}", name)], letters, bioes_labels(["private_person"]), 192
    )
    losses = (window.ids == letters.token_to_id("X")).astype(np.float32)
    kept = [letters.id_to_token(token).removeprefix("##") for token in mining.cropped(window, losses).ids]
    assert "".join(kept) == f"[CLS]{'a' * 48}X{name}[SEP]"


def test_rewording_spares_names_and_clues():
    changed = variation.reworded(named("Thank Tom Reed.", "Tom Reed"), ["roast"], [], Random(0))
    assert (changed.text, values(changed)) == ("Roast Tom Reed.", ["Tom Reed"])
    clued = Example("my password is x", (Span(15, 16, "common_secret"),))
    assert variation.reworded(clued, ["roast"], [], Random(0)) == clued
