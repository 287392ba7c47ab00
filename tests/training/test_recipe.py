import unicodedata
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from pii_manifests import KINDS
from pii_trainer.datasets import Example, write_examples
from pii_trainer.datasets.files import write_rows
from pii_trainer.datasets.rows import to_row
from pii_trainer.training.windows import cut_windows
from pii_worker.model.tags import bioes_labels
from pii_worker.text.spans import Span

pytestmark = pytest.mark.extras
torch = pytest.importorskip("torch")

from pii_installer.export import load_classifier  # noqa: E402
from pii_trainer.recipe import (  # noqa: E402
    code,
    corpora,
    drills,
    labelling,
    mining,
    mixture,
    reading,
    real_names,
    rounds,
    string_tables,
    vocabulary,
)
from pii_trainer.synthetic import variation  # noqa: E402
from pii_trainer.synthetic.sources import Excerpts  # noqa: E402
from pii_trainer.training.loop import mean_loss  # noqa: E402


def named(text, *names):
    spans = (Span(text.index(name), text.index(name) + len(name), "private_person") for name in names)
    return Example(text, tuple(spans))


def values(example):
    return [example.text[span.start : span.end] for span in example.spans]


def test_real_text_loses_titles_links_and_doubtful_names(tmp_path):
    rows = [
        to_row(named("RT @news: Sir Tom Reed's here http://t.co/x", "Sir Tom Reed's")),
        to_row(named("hi @bo_1", "bo_1")),
        to_row(named("thank God", "God")),
        {"text": "play Ann", "spans": [], "other": [{"start": 5, "end": 8, "label": "other:artist_name"}]},
    ]
    write_rows(rows, tmp_path / "set.jsonl")
    (passage,) = corpora.labelled(tmp_path / "set.jsonl")
    assert (passage.text, values(passage)) == ("Sir Tom Reed's here", ["Tom Reed"])
    assert passage.kinds == {"private_person"}


def test_passages_keep_every_name_whole():
    text = f"{'Rain fell. ' * 11}Then came Anna\nReed. {'Snow fell. ' * 14}Bo left."
    parts = list(corpora.passages(named(text, "Anna\nReed", "Bo")))
    assert len(parts) > 2
    assert [value for part in parts for value in values(part)] == ["Anna\nReed", "Bo"]


def test_a_changed_place_keeps_spans_on_their_values():
    moved = variation.unfamiliar(
        named("We met in Leeds with Tom Reed", "Tom Reed"), ["Ouagadougou"], Random(0)
    )
    assert (moved.text, values(moved)) == ("We met in Ouagadougou with Tom Reed", ["Tom Reed"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Tom Reed", "Ngozi Okafor"),
        ("ann", "li"),
        ("ANN", "LI"),
        ("Ивану", "Олегу"),
        ("王芳", "李娜"),
        ("민수", "민수"),
    ],
)
def test_a_name_is_swapped_for_one_of_its_shape_and_case(old, new):
    names = variation.Names(named(name, name) for name in ("Ngozi Okafor", "Li", "Олегу", "Олег", "李娜"))
    swapped = names.swapped(named(f"({old})", old), Random(0))
    assert (swapped.text, values(swapped)) == (f"({new})", [new])


def test_recasing_keeps_spans_on_their_values():
    results = [variation.recased(named("Ask Jo Weiß now", "Jo Weiß"), Random(seed)) for seed in range(40)]
    assert {"ask jo weiß now", "Ask JO WEISS now"} <= {result.text for result in results}
    assert {value.casefold() for result in results for value in values(result)} == {"jo weiss"}


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("It rained", set()),
        ("Born 3 May", {"private_date", "private_address"}),
        ("Ring 555-0142", {*KINDS} - {"private_person"}),
    ],
)
def test_a_set_of_names_teaches_only_the_absence_of_what_cannot_be_there(text, unknown):
    passage = mixture.with_absent_kinds(Example(text, kinds=frozenset(["private_person"])))
    assert set(KINDS) - passage.kinds == unknown


@pytest.mark.parametrize(
    ("tags", "sureness", "expected"),
    [
        ("OBEO", 0.9, ["Ann Lee"]),
        ("OSSO", 0.9, ["Ann", "Lee"]),
        ("OBIE", 0.9, ["Ann Lee"]),
        ("OOOO", 1, []),
        ("OSOO", 0.25, None),
    ],
)
def test_the_teachers_tags_become_names_unless_it_is_in_doubt(tags, sureness, expected):
    text, rows = "hi Ann Lee!", np.zeros((4, 5))
    rows[:, 0] = 1 - sureness
    for row, tag in zip(rows, tags, strict=True):
        row[[name[0] for name in labelling.TAGS].index(tag)] += sureness
    spans = labelling.names_in(text, [(0, 2), (3, 6), (7, 10), (10, 11)], rows)
    assert (None if spans is None else values(Example(text, spans))) == expected


def test_added_pieces_are_new_cut_cleanly_and_are_used_if_possible():
    known = [vocabulary.Piece(text, -9) for text in (*vocabulary.SPECIAL, "▁", "▁und")]
    offered = [vocabulary.Piece(text, -1) for text in ("▁und", "▁oder", "▁aber,", "的人", "▁дом")]
    assert vocabulary.choose_additions(known, offered, ["дом und aber, 的人"], 3) == [4, 1]


def test_every_set_that_is_labelled_is_trained_on_and_no_other():
    assert mixture.TAUGHT.keys() == labelling.TOKENS.keys()


def test_the_halves_of_a_scoring_set_share_nothing(tmp_path):
    write_examples([Example(f"text {number % 20}") for number in range(40)], tmp_path / "set.jsonl")
    tuning, test = (
        {e.text for e in real_names.examples(tmp_path / "set.jsonl", half)} for half in ("tuning", "test")
    )
    assert tuning and test and len(tuning) + len(test) == len(tuning | test) == 20


def test_mining_prefers_what_the_model_gets_wrong(checkpoint, letters):
    model, _ = load_classifier(checkpoint())
    model.classifier = torch.nn.Linear(32, 5)
    model.classifier.bias.data[0] = 9
    texts = [named("Tom", "Tom"), *[Example("cat")] * 8, named("Ann", "Ann")]
    windows = list(cut_windows(texts, letters, bioes_labels(["private_person"]), 64))
    chosen = mining.hardest(reading.reader(model), windows, 0.2, Random(0))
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


def test_traditional_script_keeps_spans_on_their_values():
    changed = mixture.in_traditional_script(named("后来刘伟开了门", "刘伟"))
    assert (changed.text, values(changed)) == ("後來劉偉開了門", ["劉偉"])


def test_string_tables_are_clean_and_in_many_scripts():
    tables = [string_tables.string_table(Random(seed)) for seed in range(60)]
    assert not any(table.spans or table.kinds for table in tables)
    letters = {letter for table in tables for letter in table.text if letter.isalpha()}
    assert len({unicodedata.name(letter).split()[0] for letter in letters}) >= 4


def test_clean_code_has_lists_of_identifiers_and_renamed_products(tmp_path):
    source = tmp_path / "tool.py"
    source.write_text("# Python runs load_table once for python.org.\n" * 12)
    examples = list(code.clean_code(25, Excerpts([source]), ["gravel"], Random(0)))
    assert not any(example.spans for example in examples)
    assert any("# Gravel runs load_table once for python.org." in example.text for example in examples)
    assert any('"runs"' in example.text or "'runs'" in example.text for example in examples)


def test_a_miss_costs_more_only_where_there_is_a_value(checkpoint, letters):
    model, _ = load_classifier(checkpoint())
    model.classifier = torch.nn.Linear(32, 5)
    texts = [named("Tom", "Tom"), Example("cat")]
    windows = cut_windows(texts, letters, bioes_labels(["private_person"]), 64)
    ratios = [mean_loss(model, [replace(one, miss_cost=3)]) / mean_loss(model, [one]) for one in windows]
    assert ratios == pytest.approx([3, 1], abs=1e-3)


def test_rounds_start_from_whole_blends_of_earlier_rounds():
    starts = [plan.start for plan in rounds.ROUNDS] + [rounds.PUBLISHED]
    for number, shares in enumerate(starts, 1):
        assert shares is None or (max(shares) < number and sum(shares.values()) == pytest.approx(1))


def test_the_teacher_reads_mostly_what_the_student_doubts(tmp_path, letters):
    write_examples(
        [Example(f"{word} {number}") for number in range(50) for word in ("odd", "easy")],
        tmp_path / "a.jsonl",
    )

    def read(ids):
        return np.eye(5, dtype=np.float32)[np.zeros_like(ids)]

    labelled = labelling.label(tmp_path / "a.jsonl", 10_000, read, letters, lambda text: "odd" in text)
    words = [example.text.split()[0] for example in labelled]
    assert words.count("odd") == 50 and 0 < words.count("easy") < 15


@pytest.mark.parametrize(("clean", "expected"), [(0.999, False), (0.9, True), (0.3, True), (0.01, False)])
def test_the_student_doubts_what_is_neither_clean_nor_a_value(letters, clean, expected):
    assert labelling.is_doubtful(lambda ids: np.full((len(ids), 1), clean), letters, "Ann") is expected


def test_drills_write_a_name_in_each_rare_way():
    example = named("Ask Ida de Wit.", "Ida de Wit")
    results = [drills.restyled(example, Random(seed)) for seed in range(20)]
    assert {(result.text, *values(result)) for result in results} == {
        (f"Ask {name}.", name) for name in ("IDA DE WIT", "ida de wit", "de Wit, Ida")
    }
    drawn = list(drills.drills(40, [example], Random(0)))
    assert len(drawn) == 41 and {bool(one.spans) for one in drawn} == {True, False}
