"""The screen. Its mechanics are tested with a stand-in that hits where the stand-in model finds a name."""

import shutil
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from pii_manifests.documents import load_runtime
from pii_worker import InferenceError, ModelError, Text
from pii_worker.engine import Engine
from pii_worker.model.loading import BUILTIN
from pii_worker.model.reader import Screening
from pii_worker.model.screen import SCREEN_FILE, Hits, Screen, is_settled, plan_stretches
from pii_worker.model.windows import Window
from pii_worker.monitor import Monitor

CODE = Path(sysconfig.get_path("stdlib"), "selectors.py").read_text(encoding="utf-8")
WINDOW = Window(100, 290, 116, 274)
LONG_TEXT_WINDOW = 78
WEAK, STRONG = -1.0, 9.0


class HitsOn:
    def __init__(self, ids, logit):
        self.ids, self.logit = ids, logit

    def run(self, _outputs, feed):
        return [np.where(np.isin(feed["input_ids"], self.ids), self.logit, -9.0)]


def screened(folder, words="Alice", logit=WEAK):
    engine = Engine(replace(load_runtime(folder), window=192, stride=32))
    model = engine.model()
    screen = Screen(HitsOn(model.tokenizer.encode([words], Monitor())[0].ids, logit), None)
    model._screening = Screening(lambda: screen, is_own=True)
    return engine


def values(engine, text, **policy):
    return [text[span.start : span.end] for span in engine.detect([Text(text)], policy, Monitor())[0].spans]


def cost(engine, text, **policy):
    before = engine.model().inference.tokens_inferred
    values(engine, text, **policy)
    return engine.model().inference.tokens_inferred - before


def lines(count, every):
    return "".join(f"{number} word and{' Alice' * (number % every == 7)}\n" for number in range(count))


@pytest.mark.parametrize("every", [9, 53, 400])
@pytest.mark.parametrize("logit", [WEAK, STRONG])
def test_what_the_screen_marks_is_found_as_without_it(standin, every, logit):
    engine, text = screened(standin(), logit=logit), lines(2000, every)
    with_screen, without = (engine.detect([Text(text)], {"screen": on}, Monitor())[0] for on in (None, False))
    assert len(with_screen.spans) == text.count("Alice")
    assert (with_screen.spans, with_screen.tokens) == (without.spans, without.tokens)
    assert with_screen.tokens == len(engine.model().tokenizer.encode([text], Monitor())[0].ids)


def test_the_model_is_spared_the_rest(standin):
    engine, text = screened(standin()), lines(2000, 400)
    inferred = cost(engine, text)
    assert 0 < inferred < 0.15 * engine.tokens_read
    read = engine.tokens_read - engine.model().tokens_screened_out
    assert LONG_TEXT_WINDOW * text.count("Alice") <= read <= inferred


@pytest.mark.parametrize("screen", [None, False])
def test_only_a_long_text_is_read_in_short_windows(standin, screen):
    engine, lengths = screened(standin()), []
    graph = engine.model().inference.graph
    graph.run = lambda windows, run=graph.run: lengths.extend(map(len, windows)) or run(windows)
    values(engine, "word " * 150 + "Alice", screen=screen)
    assert lengths == [151]
    values(engine, lines(300, 9), screen=screen)
    assert max(lengths[1:]) == LONG_TEXT_WINDOW


def test_a_strong_hit_has_its_window_read_without_a_stretch_first(standin):
    doubtful, sure, text = screened(standin()), screened(standin(), logit=STRONG), lines(2000, 400)
    inferred = cost(sure, text)
    assert inferred % LONG_TEXT_WINDOW == 0
    assert 0 < inferred < cost(doubtful, text)


def test_a_short_text_is_read_whole_and_rules_read_everything(standin):
    engine, ending = screened(standin()), "ask Zed at zed@fernmail.net"
    assert values(engine, ending) == ["Zed", "zed@fernmail.net"]
    assert values(engine, lines(7, 99) * 50 + ending) == ["zed@fernmail.net"]
    assert values(engine, lines(7, 99) * 50 + ending, screen=False) == ["Zed", "zed@fernmail.net"]


def test_a_value_that_rules_report_does_not_wake_the_model(standin):
    text = lines(7, 99) * 200 + "write to zed@fernmail.net\n"
    assert cost(screened(standin(), "@"), text) == 0
    assert cost(screened(standin(), "@"), text, rules=False) > 0
    assert cost(screened(standin(), "@"), text, kinds=["private_person"]) > 0


def test_a_value_across_a_cut_is_one_span(standin):
    name = " ".join(["Alice"] * 2000)
    assert values(screened(standin()), f"word {name} word") == [name]


@pytest.mark.parametrize("screen", [None, False])
def test_after_an_edit_most_comes_from_the_cache(standin, screen):
    engine, text = screened(standin()), lines(6000, 53)
    cold = cost(engine, text, screen=screen)
    for edited in (text + "and Alice", text[900:], text[:40_000] + "Alice " + text[40_000:]):
        assert cost(engine, edited, screen=screen) < 0.1 * cold
    assert values(engine, edited, screen=screen) == values(screened(standin()), edited, screen=screen)


def test_a_failing_screen_fails_the_request(standin):
    engine = screened(standin())
    engine.model()._screening.load()._session = None
    with pytest.raises(InferenceError, match="screen = false"):
        values(engine, lines(500, 99))


def test_few_hits_give_stretches_and_many_or_a_strong_one_the_window():
    def plan(every, strong=()):
        return plan_stretches(WINDOW, Hits(np.array(every), np.array(strong, int)))

    assert plan([20, 400], strong=[20, 400]) == []
    assert plan(range(120, 270, 20)) == plan([130], strong=[130]) == [WINDOW]
    first, second = plan([130, 133, 250])
    assert first.start < first.keep_start < 130 < 133 < first.keep_end < first.end < second.start


@pytest.mark.parametrize(
    ("token", "logit", "settled"), [(15, -9, True), (15, 9, False), (15, -1, False), (2, 9, True)]
)
def test_any_sign_of_a_value_unsettles_a_stretch(token, logit, settled):
    logits = np.tile(np.float32([0, -9]), (30, 1))
    logits[token, 1] = logit
    assert is_settled(Window(150, 180, 158, 172), WINDOW, logits, [0]) is settled


def test_the_built_in_screen_passes_over_code_and_stops_at_values():
    planted = {
        "# Ask Imogen Achterberg before changing this.": "Imogen Achterberg",
        "# 这段代码是欧阳丽华写的": "欧阳丽华",
        "# We live at 18 Larch Road, Derby DE22 1FT now.": "18 Larch Road, Derby DE22 1FT",
    }
    first, *others = CODE.split("\nclass ", len(planted))
    text = first + "".join(f"\n{line}\nclass {part}" for line, part in zip(planted, others, strict=True))
    engine = Engine(threads=2)
    assert set(values(engine, text)) >= set(planted.values())
    assert engine.model().tokens_screened_out > 0.7 * engine.tokens_read


def test_a_damaged_screen_is_refused(tmp_path):
    shutil.copytree(BUILTIN, tmp_path / "model")
    (tmp_path / "model" / SCREEN_FILE).write_bytes(b"damaged")
    with pytest.raises(ModelError, match=SCREEN_FILE):
        Engine(tmp_path / "model")


@pytest.mark.parametrize("family", ["hf", "openai"])
def test_another_model_is_screened_only_when_asked(standin, family):
    engine, text = Engine(standin(family)), f"{CODE[:3000]}\nPlease tell Alice about it.\n{CODE[3000:6000]}"
    assert values(engine, text) == ["Alice"]
    assert engine.model().tokens_screened_out == 0
    assert values(engine, text, screen=True) == ["Alice"]
    assert engine.model().tokens_screened_out > 0.25 * engine.tokens_read


def test_a_model_with_a_kind_of_its_own_is_never_screened(standin):
    manifest = load_runtime(standin())
    engine = Engine(replace(manifest, label_mapping=manifest.label_mapping | {"PASSWORD": "project"}))
    assert values(engine, f"{CODE[:3000]} hunter {CODE[3000:6000]}", screen=True) == ["hunter"]
    assert engine.model().tokens_screened_out == 0
