import gzip
import unicodedata
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from pii_manifests import KINDS, PiiError
from pii_trainer.datasets import Example, write_examples
from pii_trainer.datasets.files import write_rows
from pii_trainer.datasets.rows import to_row
from pii_trainer.training.windows import UNKNOWN, cut_windows
from pii_worker.model.tags import bioes_labels
from pii_worker.text.spans import Span

pytestmark = pytest.mark.extras
torch = pytest.importorskip("torch")

from pii_installer.export import load_classifier  # noqa: E402
from pii_trainer.recipe import (  # noqa: E402
    build,
    code,
    corpora,
    labelling,
    mining,
    mixture,
    name_lists,
    reading,
    real_names,
    real_text,
    sets,
    stored,
    string_tables,
    student,
    vocabulary,
)
from pii_trainer.synthetic import variation  # noqa: E402
from pii_trainer.synthetic.sources import Excerpts  # noqa: E402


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
    passages = corpora.labelled(tmp_path / "set.jsonl", with_places=False)
    assert (passages[0].text, values(passages[0])) == ("Sir Tom Reed's here", ["Tom Reed"])
    assert passages[0].kinds == {"private_person"}
    assert [[span.label for span in passage.spans] for passage in passages[1:]] == [[UNKNOWN]] * 3


@pytest.mark.parametrize(("with_places", "labels"), [(True, ["location", UNKNOWN]), (False, [UNKNOWN])])
def test_places_are_taught_only_by_sets_that_label_them_well(tmp_path, with_places, labels):
    other = [{"start": start, "end": end, "label": "location"} for start, end in ((3, 7), (12, 22))]
    write_rows([{"text": "In Oslo, at 4 Kirk Row", "spans": [], "other": other}], tmp_path / "set.jsonl")
    (passage,) = corpora.labelled(tmp_path / "set.jsonl", with_places)
    assert [span.label for span in passage.spans] == labels
    assert ("location" in passage.kinds) is with_places


def test_unknown_words_teach_nothing(letters):
    (window,) = cut_windows([Example("a b", (Span(2, 3, UNKNOWN),))], letters, student.TAGS, 64)
    assert window.allowed[1:3].sum(axis=1).tolist() == [1, len(student.TAGS)]


def test_the_benchmarks_conversations_are_held_out(tmp_path):
    write_rows(
        [{"id": f"{sets.HELD_OUT}1", "text": "ls"}, {"id": "x", "text": "pwd"}], tmp_path / "set.jsonl"
    )
    assert [passage.text for passage in corpora.unlabelled(tmp_path / "set.jsonl")] == ["pwd"]


def test_each_set_is_used_in_the_way_of_its_folder():
    table = sets.load()
    assert all(use.student and not use.read for use in table.train.values())
    assert all(use.read and not use.student for use in table.unlabelled.values())
    assert {use.language for use in table.unlabelled.values()} <= {
        use.language for use in table.train.values()
    }


def test_listed_names_have_the_parts_of_their_language(tmp_path):
    rows = "locale part name\nja given 花子\nja surname 森\nxx given IDA\nxx surname BERG\n".replace(
        " ", "\t"
    )
    for name in name_lists.FILES:
        (tmp_path / name).write_bytes(gzip.compress(rows.encode()))
    drawn = {
        code: {one.text for one in name_lists.listed_names(tmp_path, code, 50, Random(0))}
        for code in ("en", "ja", "ru")
    }
    assert drawn == {"en": {"Ida", "Berg", "Ida Berg"}, "ja": {"森", "森花子"}, "ru": set()}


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
    assert set(KINDS) - mixture.absent_kinds(text) == unknown | {"private_person"}


def test_pruning_keeps_the_essential_pieces_then_those_that_are_used():
    from tokenizers import Tokenizer, models

    from pii_worker.model.loading import BUILTIN

    shipped = Tokenizer.from_file(str(BUILTIN / "tokenizer.json")).get_vocab()
    basics = [(text, -1.0) for text in shipped if (len(text) == 1 and ord(text) < 128) or text in "▁¶→¥..."]
    words = [("▁und", -1.0), ("▁oder", -2.0), ("▁aber,", -1.0), ("的人", -1.0), ("▁дом", -8.0)]
    base = [*((text, 0.0) for text in vocabulary.SPECIAL), *basics, *words]
    offered = vocabulary.usable_pieces(Tokenizer(models.Unigram(base, 3)))
    assert not {"▁aber,", "的人"} & {piece.text for piece in offered}
    kept = vocabulary.pruned(offered, ["дом дом дом und und"], len(offered) - 1)
    assert {piece.text for piece in offered} - {piece.text for piece in kept} == {"▁oder"}
    assert vocabulary.build_tokenizer(kept).encode("дом\n，").tokens == [
        "<s>",
        "▁дом",
        "▁\n",
        "▁",
        "，",
        "</s>",
    ]


def test_the_halves_of_a_scoring_set_share_nothing(tmp_path):
    write_examples([Example(f"text {number % 20}") for number in range(40)], tmp_path / "set.jsonl")
    tuning, test = (
        {e.text for e in real_names.examples(tmp_path / "set.jsonl", half)} for half in ("tuning", "test")
    )
    assert tuning and test and len(tuning) + len(test) == len(tuning | test) == 20


def test_mining_prefers_what_the_model_gets_wrong(checkpoint, letters, tmp_path):
    model, _ = load_classifier(checkpoint())
    model.classifier = torch.nn.Linear(32, 5)
    model.classifier.bias.data[0] = 9
    model.config.id2label = dict(enumerate(bioes_labels(["private_person"])))
    model.save_pretrained(tmp_path / "model")
    letters.save(str(tmp_path / "model" / "tokenizer.json"))
    texts = [named("Tom", "Tom"), *[Example("cat")] * 8, named("Ann", "Ann")]
    windows = list(cut_windows(texts, letters, bioes_labels(["private_person"]), 64))
    chosen = mining.hardest(reading.Tagger(tmp_path / "model"), windows, 0.2, Random(0))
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
    changed = real_text.in_traditional_script(named("后来刘伟开了门", "刘伟"))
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


def stand_in(letters, tags, row_for):
    """A tagger that gives every token of a window the probabilities `row_for(ids)`, by tag."""
    tagger = SimpleNamespace(tokenizer=letters, tags=tags)
    tagger.read = lambda ids: np.array([[row_for(ids).get(tag, 0) for tag in tags]] * len(ids), np.float32)
    tagger.share_of = lambda rows, kinds: reading.Tagger.share_of(tagger, rows, kinds)
    return tagger


def test_the_teacher_labels_mostly_where_the_student_is_wrong_and_only_its_own_kinds(tmp_path, letters):
    texts = [Example(f"{word} {number} x1") for number in range(50) for word in ("Q", "easy")]
    write_examples(texts, tmp_path / "a.jsonl")
    odd = letters.token_to_id("Q")
    doubtful = {"O": 0.7, "S-private_person": 0.1, "S-account": 0.2}
    pupil = stand_in(letters, student.TAGS, lambda ids: doubtful if odd in ids else {"O": 1})
    name = {"O": 0.25, "S-private_person": 0.75}
    teacher = stand_in(
        letters, bioes_labels(["private_person"]), lambda ids: name if odd in ids else {"O": 1}
    )
    windows = list(labelling.label(tmp_path / "a.jsonl", sets.Use("en", read=10), teacher, pupil))
    chosen = [window for window in windows if odd in window.ids]
    assert len(chosen) == 100 and 0 < len(windows) - 100 < 15
    stored.write(chosen, tmp_path / "a.npz")
    target = dict(zip(student.TAGS, stored.read(tmp_path / "a.npz")[-1].teacher[1].tolist(), strict=True))
    expected = {"O": 0.2, "S-private_person": 0.6, "S-account": 0.2}
    assert {tag: share for tag, share in target.items() if share} == pytest.approx(expected, abs=1e-3)


def test_a_build_stops_if_the_teacher_is_no_better(tmp_path):
    (tmp_path / "scores.json").write_text('{"teacher": {"mean": 0.8}, "first": {"mean": 0.85}}')
    with pytest.raises(PiiError, match="no better"):
        build.Build(tmp_path, tmp_path, "cpu").examine()
