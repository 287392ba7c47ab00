import json
import os
import re
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from stdnum import iban, luhn
from stdnum.cn import ric

from pii_manifests import KINDS, PiiError
from pii_trainer.synthetic import carriers, generate
from pii_trainer.synthetic.corpus import LANGUAGES, load_corpus
from pii_trainer.synthetic.grammar import declined
from pii_trainer.synthetic.listings import listing
from pii_trainer.synthetic.locales import Locales
from pii_trainer.synthetic.passage import spans_of, text_of
from pii_trainer.synthetic.records import draw_record
from pii_trainer.synthetic.scene import Scene
from pii_trainer.synthetic.template import parse

pytest.importorskip("faker")
pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def examples():
    return list(generate(6000, seed=1))


def scene(language="en", seed=0, **options):
    rng = Random(seed)
    return Scene(rng, load_corpus(), Locales(rng), language, **options)


def labelled(passage):
    return [(text_of(passage)[span.start : span.end], span.label) for span in spans_of(passage)]


def values(examples, kind):
    return [e.text[span.start : span.end] for e in examples for span in e.spans if span.label == kind]


def test_a_seed_gives_the_same_examples_in_any_process():
    program = (
        "from pii_trainer.synthetic import generate\n"
        "print(ascii([(e.text, e.spans) for e in generate(3000, 1)]))"
    )
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout.split(b"), (")
        for seed in ("1", "2")
    )
    assert len(first) >= 3000
    assert first == second


def test_seeds_differ_and_a_shorter_run_is_a_prefix(examples):
    assert list(generate(50, seed=1)) == examples[:50]
    assert [e.text for e in generate(50, seed=-1)] != [e.text for e in examples[:50]]


def test_half_is_clean_and_every_kind_is_common(examples):
    assert sum(not e.spans for e in examples) / len(examples) == pytest.approx(0.5, abs=0.01)
    counts = Counter(span.label for e in examples for span in e.spans)
    assert set(counts) == set(KINDS)
    assert min(counts.values()) > 80


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_the_kinds_that_need_a_clue_and_clean_texts(examples, language):
    own = [example for example in examples if example.id.split("-")[3] == language]
    kinds = {span.label for example in own for span in example.spans}
    assert kinds >= {"private_person", "private_address", "private_date", "account", "common_secret"}
    assert sum(not example.spans for example in own) > len(own) / 3


def test_spans_are_sorted_disjoint_and_trimmed(examples):
    for example in examples:
        end = 0
        for span in example.spans:
            value = example.text[span.start : span.end]
            assert end <= span.start < span.end <= len(example.text)
            assert value == value.strip()
            end = span.end


def test_no_name_holds_a_title(examples):
    title = re.compile(r"^(Mr|Mrs|Ms|Dr|Prof)\b\.? |(先生|女士|老师|经理)$")
    assert [name for name in values(examples, "private_person") if title.search(name)] == []


def test_no_loopback_address_or_variable_is_labelled(examples):
    assert [ip for ip in values(examples, "ip_address") if ip.startswith(("127.", "0."))] == []
    assert [key for key in values(examples, "common_secret") if key.startswith(("${", "<", "{{"))] == []


def test_every_mail_address_is_labelled(examples):
    for example in examples:
        for found in re.finditer(r"\w@(gmail|outlook|qq|163)\.com", example.text):
            assert any(span.start <= found.start() and found.end() <= span.end for span in example.spans)


def test_a_frame_has_spans_exactly_when_it_is_filed_as_personal():
    for (folder, personal), frames in load_corpus().frames.items():
        filler = scene(folder if folder in LANGUAGES else "en")
        assert [frame for frame in frames if bool(spans_of(filler.fill(frame))) != personal] == []


def test_a_person_is_the_same_throughout_an_example():
    name, again, other = labelled(scene().fill(parse("Dr. {last}, {last} and {last2}")))
    assert name == again != other
    assert name[1] == "private_person"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_famous_are_names_too(language):
    filler = scene(language)
    for _ in range(100):
        assert {kind for _, kind in labelled(filler.fill(parse("{celebrity}")))} == {"private_person"}


def test_a_person_keeps_one_login():
    login, again, other = labelled(scene().fill(parse("{same_login} {same_login} {same_login2}")))
    assert login == again != other
    assert login[1] == "account"


def test_a_listing_has_several_rows_and_never_labels_root_or_a_bot():
    filler = scene()
    passages = [listing(filler, personal=True) for _ in range(300)]
    assert all("\n" in text_of(passage) and "…" not in text_of(passage) for passage in passages)
    assert any("dependabot" in text_of(passage) for passage in passages)
    names = [value for passage in passages for value, kind in labelled(passage) if kind != "email"]
    assert [name for name in names if name == "root" or "[bot]" in name] == []


@pytest.mark.parametrize(
    ("name", "sex", "case", "expected"),
    [
        ("Павел Ильич Громов", "male", "instrumental", "Павлом Ильичем Громовым"),
        ("Юрий Олегович Вольский", "male", "dative", "Юрию Олеговичу Вольскому"),
        ("Ольга Петровна Зимина", "female", "genitive", "Ольги Петровны Зиминой"),
        ("Мария Львовна Шевченко", "female", "accusative", "Марию Львовну Шевченко"),
    ],
)
def test_russian_names_are_declined(name, sex, case, expected):
    assert " ".join(declined(tuple(name.split()), sex, case)) == expected


def test_a_korean_particle_agrees_with_the_name():
    assert text_of(scene("ko").fill(parse("민준{ko_subject} 지우{ko_object}"))) == "민준이 지우를"


def test_a_blank_scene_puts_unlabelled_placeholders():
    passage = scene(blank=True).fill(parse("password={pw}"))
    assert labelled(passage) == []
    assert len(text_of(passage)) > len("password=")


@pytest.mark.parametrize(
    ("slot", "is_valid"),
    [
        ("v_card", lambda number: luhn.is_valid(re.sub("[ -]", "", number))),
        ("v_iban", lambda number: iban.is_valid(number, check_country=False)),
        ("v_resident_id", lambda number: ric.calc_check_digit(number) == number[-1]),
    ],
)
def test_check_digits_hold(slot, is_valid):
    filler = scene()
    assert all(is_valid(filler.word(slot)) for _ in range(100))


def test_json_is_valid_and_its_spans_lie_in_values():
    filler = scene()
    for _ in range(300):
        passage = carriers._json(draw_record(filler, personal=True))
        fields = json.loads(text_of(passage), object_pairs_hook=list)
        for value, _ in labelled(passage):
            assert json.loads(f'"{value}"') in [str(field) for _, field in fields]


def test_a_negative_count_is_refused():
    with pytest.raises(PiiError, match="0 or more"):
        generate(-1, seed=0)
