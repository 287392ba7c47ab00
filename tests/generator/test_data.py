"""The data files are well formed."""

from collections import Counter

import pytest

from pii_manifests import KINDS
from pii_trainer.synthetic.corpus import DATA, LANGUAGES, lines_of, load_corpus
from pii_trainer.synthetic.grammar import PARTICLES
from pii_trainer.synthetic.people import PARTS
from pii_trainer.synthetic.template import Choice, Number, Run, Slot, parse
from pii_trainer.synthetic.values import COMPUTED, LOCAL

CORPUS = load_corpus()


def nodes(template):
    for node in template:
        yield node
        if isinstance(node, Choice):
            for option in node.options:
                yield from nodes(option)


def all_templates():
    for language in LANGUAGES:
        for listed in CORPUS.words[language].values():
            yield from ((language, entry) for entry in listed.entries)
    for (folder, _), frames in CORPUS.frames.items():
        yield from ((folder if folder in LANGUAGES else "en", frame) for frame in frames)
    for fields in CORPUS.fields.values():
        yield from (("en", field.value) for field in fields)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Hi {first2}!", ("Hi ", Slot("first", None, 2), "!")),
        ("{en.addr}", (Slot("addr", "en", None),)),
        ("[a|{pw}|]", (Choice((("a",), (Slot("pw", None, None),), ())),)),
        ("{#2-4}", (Run("0123456789", 2, 4),)),
        ("{01..12}", (Number(1, 12, 2),)),
        (r"\{name}\n", ("{", "name}", "\n")),
        ('{"a": [1]} ${HOME}', ('{"a": [1]} ${HOME}',)),
    ],
)
def test_notation(source, expected):
    assert parse(source) == expected


def test_every_slot_is_defined():
    unknown = {
        node.name
        for language, template in all_templates()
        for node in nodes(template)
        if isinstance(node, Slot)
        and not any(
            node.name in known
            for known in (CORPUS.words[node.language or language], PARTS, PARTICLES, COMPUTED, LOCAL)
        )
    }
    assert unknown == set()


def test_no_list_is_hidden_by_a_computed_slot():
    assert set(CORPUS.words["zh"]) & {*PARTS, *COMPUTED} == set()


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_slot_has_the_same_kind_as_in_english(language):
    english, other = CORPUS.words["en"], CORPUS.words[language]
    assert [
        name for name, listed in other.items() if listed.kind != getattr(english.get(name), "kind", None)
    ] == []
    assert {listed.kind for listed in english.values()} == {*KINDS, None}


def test_choices_are_not_nested():
    # The notation has no nesting, so an outer choice would stay behind as text.
    stray = [
        template
        for _, template in all_templates()
        if any(isinstance(node, Choice) for node in template)
        and any(
            isinstance(node, str) and "|" in node.replace(" | ", "").replace("||", "") for node in template
        )
    ]
    assert stray == []


def test_no_frame_is_written_twice():
    counts = Counter(line for path in DATA.glob("frames/*/*.txt") for line in lines_of(path))
    assert [line for line, count in counts.items() if count > 1] == []
