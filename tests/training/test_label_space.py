import json

import pytest

from pii_manifests import PiiError
from pii_trainer.training.labels import read_label_space, read_labelled


def space(tmp_path, document):
    path = tmp_path / "labels.json"
    path.write_text(json.dumps(document))
    return read_label_space(path)


@pytest.mark.parametrize(
    ("document", "kinds"),
    [
        ({"span_class_names": ["employee_id", "O", "secret"]}, ["employee_id", "common_secret"]),
        ({"ner_class_names": ["O", "B-Ticket", "I-Ticket", "E-Ticket", "S-Ticket"]}, ["ticket"]),
        ({"span_class_names": ["O", "private_email"], "num_labels": 5}, ["email"]),
    ],
)
def test_label_spaces(tmp_path, document, kinds):
    assert space(tmp_path, document) == kinds


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "Expected `object`"),
        ({"span_class_names": ["ticket"]}, "must list O"),
        ({"span_class_names": ["O", "ticket", "Ticket"]}, "twice"),
        ({"span_class_names": ["O", "a/b"]}, "snake_case"),
        ({"span_class_names": ["O", "a"], "num_labels": 3}, "must be 5"),
        ({"span_class_names": ["O", "a"], "ner_class_names": ["O", "B-a"]}, "ner_class_names"),
    ],
)
def test_bad_label_spaces(tmp_path, document, cause):
    with pytest.raises(PiiError, match=cause):
        space(tmp_path, document)


def labelled_kinds(tmp_path, rows, labelled=None, declared=()):
    path = tmp_path / "data.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return [example.kinds for example in read_labelled([str(path)], labelled, declared, declared)[path]]


def test_which_kinds_a_file_labels(tmp_path):
    named, clean = {"text": "Bo", "spans": {"private_person": [[0, 2]]}}, {"text": "Hi"}
    assert labelled_kinds(tmp_path, [named, clean]) == [{"private_person"}] * 2
    assert labelled_kinds(tmp_path, [named], declared=["ticket"]) == [{"private_person", "ticket"}]
    assert labelled_kinds(tmp_path, [named, clean | {"kinds": ["url"]}])[1] == {"url"}
    assert labelled_kinds(tmp_path, [named], labelled=["email"]) == [{"email"}]
    assert labelled_kinds(tmp_path, [clean]) == [None]


def test_a_label_that_was_not_declared_is_an_error(tmp_path):
    with pytest.raises(PiiError, match=r"label ticket.*--label-space-json"):
        labelled_kinds(tmp_path, [{"text": "T1", "spans": {"ticket": [[0, 2]]}}])
