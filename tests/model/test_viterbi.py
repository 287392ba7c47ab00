"""The decoder against two references that share no code with it: brute force, and plain Viterbi."""

import itertools
import json
import math

import numpy as np
import pytest

import standins
from pii_manifests.documents import load_runtime
from pii_worker.model import decoding, viterbi
from pii_worker.model.adapters import load_adapter
from pii_worker.model.tags import BIAS_NAMES
from pii_worker.model.tokens import Tokens

SEEDS = range(12)


class Case:
    """One adapter with random biases, and the score of a move by the book."""

    def __init__(self, folder, family, rng, scale):
        manifest = load_runtime(folder)
        self.labels = standins.labels_of(family)
        self.bioes = manifest.tag_scheme == "bioes"
        self.is_pplx = family == "pplx"
        self.six = {name: 0.0 if self.is_pplx else scale * rng.normal() for name in BIAS_NAMES}
        self.begin, self.end = scale * rng.normal(size=2) * self.is_pplx
        config = json.loads((folder / "config.json").read_text())
        config |= {"viterbi_b_bias": float(self.begin), "viterbi_e_bias": float(self.end)}
        table = {f"transition_bias_{name}": value for name, value in self.six.items()}
        calibration = {"operating_point": {"transition_biases": table}}
        self.adapter = load_adapter(manifest.adapter, manifest.tag_scheme, config, calibration)
        self.grammar = self.adapter.grammar({} if family == "openai" else self.six)
        self.first = np.array([self.move(None, b) for b in self.labels])
        self.moves = np.array([[self.move(a, b) for b in self.labels] for a in self.labels])
        self.last = np.array([-math.inf if self.bioes and a[0] in "BI" else 0 for a in self.labels])

    def move(self, a, b):
        own = 0 if a is None else self.begin * (b[0] == "B") + self.end * (a[0] == "E")
        a = a or "O"
        if b[0] in "IE":
            name = "inside_to_continue" if b[0] == "I" else "inside_to_end"
            return self.six[name] + own if a[0] in "BI" and a[2:] == b[2:] else -math.inf
        if self.bioes and a[0] in "BI":
            return -math.inf
        if a == "O":
            return self.six["background_stay" if b == "O" else "background_to_start"] + own
        return self.six["end_to_background" if b == "O" else "end_to_start"] + own

    def score(self, logits, path):
        moves = sum(self.moves[a, b] for a, b in itertools.pairwise(path))
        return self.first[path[0]] + moves + self.last[path[-1]] + logits[range(len(path)), path].sum()

    def brute_force(self, logits):
        totals = self.first + logits[0]
        for row in logits[1:]:
            totals = totals[..., None] + self.moves + row
        return list(np.unravel_index((totals + self.last).argmax(), totals.shape))

    def best_score(self, logits):
        best = self.first + logits[0]
        for row in logits[1:]:
            best = (best[:, None] + self.moves).max(axis=0) + row
        return (best + self.last).max()


def mostly_clean(rng, tokens, labels):
    logits = rng.normal(size=(tokens, labels))
    logits[:, 0] += rng.choice([9, 5, 2.5, -3], size=tokens, p=[0.8, 0.1, 0.05, 0.05])
    for token in rng.integers(tokens, size=tokens // 15):
        logits[token, rng.integers(labels)] += rng.uniform(5, 30)
    return logits.astype(np.float32)


def one_letter_tokens(count):
    starts = np.arange(count, dtype=np.int32)
    return Tokens(starts, starts, starts + 1)


@pytest.mark.parametrize("family", standins.FAMILIES)
@pytest.mark.parametrize("scale", [0, 1.5])
def test_equals_brute_force(standin, family, scale):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        case = Case(standin(family), family, rng, scale)
        for tokens in range(1, 6 if len(case.labels) < 15 else 4):
            logits = 3 * rng.normal(size=(tokens, len(case.labels))).astype(np.float32)
            assert viterbi.best_path(logits, case.grammar).tolist() == case.brute_force(logits)


@pytest.mark.parametrize("family", standins.FAMILIES)
@pytest.mark.parametrize("scale", [0, 0.5])
def test_skipping_clean_text_loses_nothing(standin, family, scale):
    skipped = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        case = Case(standin(family), family, rng, scale)
        logits = mostly_clean(rng, 400, len(case.labels))
        path = viterbi.best_path(logits, case.grammar).tolist()
        assert case.score(logits.astype(float), path) == pytest.approx(case.best_score(logits), abs=1e-3)
        skipped += viterbi.anchors(logits, case.grammar).sum()
    assert skipped > 200


def test_clean_text_takes_no_python_steps(standin, monkeypatch):
    case = Case(standin("openai"), "openai", np.random.default_rng(0), 0.5)
    logits = np.zeros((50_000, 33), np.float32)
    logits[:, 0] = 12
    logits[25_000, case.labels.index("I-secret")] = 90
    searched, search = [], viterbi._search
    monkeypatch.setattr(
        viterbi, "_search", lambda rows, *rest: searched.append(len(rows)) or search(rows, *rest)
    )
    assert np.flatnonzero(viterbi.best_path(logits, case.grammar)).tolist() == [24_999, 25_000, 25_001]
    assert sum(searched) < 40


@pytest.mark.parametrize("family", standins.FAMILIES)
@pytest.mark.parametrize("argmax", [False, True])
def test_letting_rows_go_early_changes_nothing(standin, family, argmax, monkeypatch):
    rng = np.random.default_rng(1)
    case = Case(standin(family), family, rng, 0.3)
    logits = mostly_clean(rng, 3000, len(case.labels))
    starts = np.cumsum(rng.random(3000) < 0.8, dtype=np.int32)
    tokens = Tokens(starts, starts, starts + 1)
    whole = list(decoding.decode([logits], tokens, case.adapter, case.grammar, argmax=argmax))
    monkeypatch.setattr(decoding, "_BLOCK_TOKENS", 50)
    parts = np.array_split(logits, 200)
    assert list(decoding.decode(parts, tokens, case.adapter, case.grammar, argmax=argmax)) == whole
    assert len(whole) > 50
    assert len(list(decoding._blocks(parts, np.zeros(3000, bool), case.adapter.tags, case.grammar))) > 10


def test_guard_keeps_the_tokens_of_one_character_together(standin):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        case = Case(standin("guard"), "guard", rng, 0)
        logits = 3 * rng.normal(size=(3, 21)).astype(np.float32)
        tokens = Tokens(*np.array([[0, 0, 0], [0, 1, 1], [1, 2, 2]], np.int32))
        carried = [case.labels.index("O" if label == "O" else "I" + label[1:]) for label in case.labels]
        paths = [(a, b, carried[b]) for a in range(21) for b in range(21)]
        first, second, _ = (case.labels[n] for n in max(paths, key=lambda path: case.score(logits, path)))
        expected = [(0, 2 if second[0] == "I" else 1, first[2:])] * (first != "O")
        expected += [(1, 2, second[2:])] * (second[0] == "B")
        assert [e[:3] for e in decoding.decode([logits], tokens, case.adapter, case.grammar)] == expected


def test_argmax_reads_ill_formed_tags(standin):
    case = Case(standin("hf_bioes"), "hf_bioes", np.random.default_rng(0), 0)
    tags = ["I-PER", "E-PER", "E-PER", "B-PER", "I-LOC", "O", "B-PER"]
    logits = np.eye(len(case.labels), dtype=np.float32)[[case.labels.index(tag) for tag in tags]]
    found = decoding.decode([logits], one_letter_tokens(7), case.adapter, case.grammar, argmax=True)
    assert [e[:3] for e in found] == [
        (0, 2, "PER"),
        (2, 3, "PER"),
        (3, 4, "PER"),
        (4, 5, "LOC"),
        (6, 7, "PER"),
    ]


@pytest.mark.parametrize(("family", "name"), [("pplx", "private_person"), ("openai", "secret")])
def test_a_final_tie_goes_as_the_makers_break_it(standin, family, name):
    case = Case(standin(family), family, np.random.default_rng(0), 0)
    logits = np.array([[label[0] == "S" for label in case.labels]], np.float32)
    assert case.labels[viterbi.best_path(logits, case.grammar)[0]] == f"S-{name}"


def test_scores(standin):
    for family, expected in (
        ("pplx", 1 / (1 + math.exp(-4))),
        ("openai", (math.exp(3) / (math.exp(3) + 32) + math.exp(5) / (math.exp(5) + 32)) / 2),
    ):
        case = Case(standin(family), family, np.random.default_rng(0), 0)
        logits = np.zeros((2, len(case.labels)), np.float32)
        logits[[0, 1], [case.labels.index("B-secret"), case.labels.index("E-secret")]] = 3, 5
        [entity] = decoding.decode([logits], one_letter_tokens(2), case.adapter, case.grammar)
        assert entity.score == pytest.approx(expected, abs=1e-6)
