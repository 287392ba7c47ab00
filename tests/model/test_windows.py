import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import standins
from pii_worker import Detector
from pii_worker.model import tokens
from pii_worker.model.windows import plan_windows
from pii_worker.monitor import Monitor


@given(st.integers(0, 200), st.integers(1, 30), st.data())
def test_each_token_is_kept_where_it_is_farthest_from_a_cut(length, capacity, data):
    windows = plan_windows(length, capacity, data.draw(st.integers(0, capacity - 1)))

    def distance(window, token):
        left = token - window.start if window.start else math.inf
        return min(left, window.end - 1 - token if window.end < length else math.inf)

    kept = [window for window in windows for _ in range(window.keep_start, window.keep_end)]
    assert kept == [
        max((w for w in windows if w.start <= token < w.end), key=lambda w: distance(w, token))
        for token in range(length)
    ]


@pytest.mark.parametrize("family", standins.FAMILIES)
@pytest.mark.parametrize("stride", [0, 5])
def test_a_value_is_found_at_every_position_across_a_seam(standin, family, stride):
    detector = Detector(standin(family, window=16, stride=stride), policy={"rules": False})
    texts = [f"{'word ' * before}Alice Zed Wu{' word' * (40 - before)}" for before in range(41)]
    for text, spans in zip(texts, detector.detect_many(texts), strict=True):
        assert [text[span.start : span.end] for span in spans] == ["Alice Zed Wu"]


@pytest.mark.parametrize("family", ["pplx", "hf", "guard"])
def test_tokenizing_in_pieces_equals_tokenizing_whole(standin, family, monkeypatch):
    tokenizer = tokens.Tokenizer(standin(family) / "tokenizer.json")
    text = "Alice and  Quorra,\n王芳😀 wo\u0301rd=1234; " * 60
    [whole] = tokenizer.encode([text], Monitor())
    for size in (50, 51, 64, len(text) // 2, len(text) - 1):
        monkeypatch.setattr(tokens, "_PIECE", size)
        monkeypatch.setattr(tokens, "_MARGIN", 20)
        [pieces] = tokenizer.encode([text], Monitor())
        assert [part.tolist() for part in pieces] == [part.tolist() for part in whole]


@pytest.mark.parametrize("family", ["pplx", "hf", "guard"])
def test_a_word_longer_than_a_piece_is_still_covered(standin, family, monkeypatch):
    monkeypatch.setattr(tokens, "_PIECE", 128)
    monkeypatch.setattr(tokens, "_MARGIN", 2)
    text = "Alice" * 300
    [found] = tokens.Tokenizer(standin(family) / "tokenizer.json").encode([text], Monitor())
    covered = {
        index for start, end in zip(found.starts, found.ends, strict=True) for index in range(start, end)
    }
    assert covered == set(range(len(text)))


@pytest.mark.parametrize(
    ("family", "marker"), [("pplx", "<|endoftext|>"), ("hf", "[SEP]"), ("guard", "</s>")]
)
def test_a_special_token_string_is_just_text(standin, family, marker):
    path = standin(family) / "tokenizer.json"
    [found] = tokens.Tokenizer(path).encode([f"a {marker} b{marker}"], Monitor())
    assert standins.Tokenizer.from_file(str(path)).token_to_id(marker) not in found.ids
    assert len(found.ids) > 2 * len(marker)
