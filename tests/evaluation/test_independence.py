"""Thresholds set on the development set mean nothing if the model was trained on its wording."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

from pii_trainer.recipe import development

WORDS = 8
CHINESE_CHARACTERS = 12


def runs(text):
    """Every long run of words or Chinese characters. Case, numbers and punctuation make no difference."""
    words = re.findall(r"\b[a-z']{2,}\b|\b[ai]\b", text.lower())
    characters = re.findall(r"[\u4e00-\u9fff]", text)
    for units, length in ((words, WORDS), (characters, CHINESE_CHARACTERS)):
        for start in range(len(units) - length + 1):
            yield " ".join(units[start : start + length])


def shared_runs(texts):
    owners = {run: example.id for example in development.examples() for run in runs(example.text)}
    return {owners[run]: run for text in texts for run in runs(text) if run in owners}


def test_a_borrowed_sentence_is_noticed():
    borrowed = [
        "What's the secret to a really crisp ROAST {food}?",
        "把这段话改得正式一点：这事儿{rest}",
    ]
    assert {name.partition(":")[0] for name in shared_runs(borrowed)} == {"clean_en_requests", "clean_zh"}


def test_no_long_run_is_shared_with_the_generators_data():
    paths = list(Path(str(files("pii_trainer.synthetic")), "data").rglob("*.txt"))
    assert paths
    assert shared_runs(path.read_text(encoding="utf-8") for path in paths) == {}


@pytest.mark.extras
def test_no_long_run_is_shared_with_generated_texts():
    pytest.importorskip("faker")
    from pii_trainer.synthetic import generate

    assert shared_runs(example.text for example in generate(5000, seed=0)) == {}
