"""Seams. The window is shrunk, so that small inputs have many."""

import csv
import io
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pii_worker import Span, Vault
from pii_worker.detect.detection import Detection
from pii_worker.detect.known import KnownValues
from pii_worker.detect.merge import Candidate, Rank
from pii_worker.detect.views import Viewed
from pii_worker.files import stream
from pii_worker.formats import FORMATS, structures
from pii_worker.masking.edits import apply_edits
from pii_worker.masking.masker import Masker
from pii_worker.session import Session

WINDOW = 96
VALUE = re.compile(
    r"(?P<email>[a-zé]+@mail)|(?P<phone>555\d{4})|(?P<url>\(.{0,8}?\))|(?P<account>#+)"
    r"|(?P<common_secret>-----BEGIN PRIVATE KEY-----[\w\n]+-----END PRIVATE KEY-----)",
    re.DOTALL,
)
reusing_fixtures = settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def small_window(monkeypatch):
    monkeypatch.setattr(stream, "WINDOW", WINDOW)
    monkeypatch.setattr(structures, "RESUME_REACH", 32)
    monkeypatch.setattr(stream, "_AHEAD", 48)
    monkeypatch.setattr(stream, "_BEHIND", 24)


class Run:
    """Redacts `text`, arriving `step` characters at a time, and notes what the detector was shown."""

    def __init__(self, text, suffix, step=17, style="numbered", memory=None):
        self.suffix, self.step, self.read = suffix, step, []
        session = Session(self._detect, KnownValues(memory), Masker(style, keeps_entries=memory is None))
        format, chunks = self._chunks(text)
        stretches = list(stream.mask_stream(chunks, format, session, lambda _: None))
        assert "".join(stretch.text for stretch in stretches) == text
        self.text = "".join(apply_edits(stretch.text, stretch.edits) for stretch in stretches)
        self.vault = Vault(session.entries)

    def restored(self):
        format, chunks = self._chunks(self.text)
        return "".join(stream.restore_stream(chunks, format, lambda: self.vault, set()))

    def _chunks(self, text):
        chunks = (text[at : at + self.step] for at in range(0, len(text), self.step))
        return stream.choose_format(chunks, self.suffix)

    def _detect(self, documents):
        self.read += documents
        return [self._find(Viewed(document)) for document in documents]

    def _find(self, viewed):
        found = [
            Candidate(Span(*part.to_document(*match.span()), match.lastgroup), Rank.RULE)
            for part in viewed.parts
            for match in VALUE.finditer(part.view.text)
        ]
        return Detection(viewed, found)


def labelled(text):
    return VALUE.sub(lambda found: f"<{found.lastgroup.upper()}>", text)


def joined(*words, most=40):
    return st.lists(st.sampled_from(words), max_size=most).map(" ".join)


PROSE = joined(
    "ann@mail", "bé@mail", "5550101", "(a\nb)", '("q",)', "filler text", "\r\n", '"', "\\", "😀", ","
)
STEPS = st.integers(1, 60)
DOCUMENTS = st.recursive(
    st.one_of(PROSE, st.sampled_from([None, True, 5550101, -1.5e10, 7])),
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["k", 'a"b', "é", ""]), inner)
    ),
    max_leaves=12,
)


@reusing_fixtures
@given(st.lists(PROSE, max_size=4).map(" ".join), STEPS)
def test_text_is_masked_as_if_read_whole(text, step):
    assert Run(f"so: {text}", ".txt", step, "label").text == labelled(f"so: {text}")
    assert Run(f"so: {text}", ".txt", step).restored() == f"so: {text}"


def mapped(value):
    if isinstance(value, list):
        return [mapped(item) for item in value]
    if isinstance(value, dict):
        return {key: mapped(item) for key, item in value.items()}
    return labelled(value) if isinstance(value, str) else "<PHONE>" if value == 5550101 else value


@reusing_fixtures
@given(st.lists(DOCUMENTS, max_size=4), STEPS, st.sampled_from([None, 1]), st.booleans())
def test_json_is_masked_as_if_read_whole(value, step, indent, escaped):
    document = json.dumps(value, indent=indent, ensure_ascii=escaped)
    assert json.loads(Run(document, ".json", step, "label").text) == mapped(value)
    restored = Run(document, ".json", step).restored()
    assert json.loads(restored, parse_int=str) == json.loads(document, parse_int=str)


@reusing_fixtures
@given(st.lists(DOCUMENTS, max_size=4), STEPS)
def test_json_lines_are_masked_line_by_line(values, step):
    run = Run("".join(json.dumps(value) + "\r\n" for value in values), ".jsonl", step, "label")
    assert [json.loads(line) for line in run.text.split("\r\n")[:-1]] == mapped(values)


@reusing_fixtures
@given(
    joined("{", "}", "[", "]", '"k":', ",", '"', '"a ann@mail"', "ann@mail", "1", "\n", "\\", "x" * 50), STEPS
)
def test_broken_json_is_still_read(text, step):
    assert "ann@mail" not in Run(text, ".json", step, "label").text


@reusing_fixtures
@given(st.lists(st.tuples(PROSE, PROSE, PROSE), max_size=4), STEPS, st.sampled_from(",;\t|"))
def test_tables_are_masked_cell_by_cell(rows, step, separator):
    rows = [("one", "two", "three"), *rows]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    result = Run(file.getvalue(), ".csv", step, "label").text
    expected = [[labelled(cell) for cell in row] for row in rows]
    assert list(csv.reader(io.StringIO(result, newline=""), delimiter=separator)) == expected
    assert Run(file.getvalue(), ".csv", step).restored() == file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "ann@mail and so on " * 300),
        (".json", json.dumps({"users": [{"mail": "ann@mail"}] * 300})),
        (".json", json.dumps({"log": ["é ann@mail\n" * 300]})),
        (".jsonl", json.dumps("é ann@mail\n" * 300)),
        (".csv", 'id,note\n1,"' + 'say ""hi""\nann@mail ' * 300 + '"\n'),
        (".csv", "id,note\n1," + "ann@mail and so on " * 300),
    ],
    ids=["line", "document", "string", "bare string", "quoted cell", "cell"],
)
def test_nothing_is_read_whole_however_long(suffix, text):
    run = Run(text, suffix, style="label")
    assert run.text == text.replace("ann@mail", "<EMAIL>")
    assert max(len(read.text) for read in run.read) < 4 * WINDOW


def test_every_part_of_a_long_document_has_its_keys():
    run = Run(json.dumps({"user": {"phones": [5550101] * 200}}), ".json")
    assert len(run.read) > 5
    values = [one for read in run.read for one in read.segments if one.role == "value" and one.layers]
    assert {one.keys for one in values} == {("user", "phones")}


@pytest.mark.parametrize("before", range(0, WINDOW, 7))
def test_a_private_key_longer_than_the_overlap_is_masked_whole(before):
    key = "-----BEGIN PRIVATE KEY-----\n" + "abcdefghi\n" * 5 + "-----END PRIVATE KEY-----"
    assert Run(f"{'.' * before}\n{key}\n{'.' * 200}", ".pem", style="label").text == (
        f"{'.' * before}\n<COMMON_SECRET>\n{'.' * 200}"
    )


def test_a_value_longer_than_the_window_is_one_span():
    assert Run(f"a {'#' * 5 * WINDOW} b", ".txt").text == "a <ACCOUNT_1> b"


def test_a_placeholder_shown_after_its_number_was_used_still_restores():
    text = "ann@mail" + " and so on" * 50 + " <EMAIL_1>"
    run = Run(text, ".txt")
    assert run.text.endswith("on <EMAIL_2>")
    assert run.restored() == text


def test_without_a_vault_recent_values_are_remembered_and_old_ones_are_not():
    session = Session(None, KnownValues(40), Masker("label", keeps_entries=False))
    session.read = lambda documents: [Detection(Viewed(document), []) for document in documents]

    def mask(text, found):
        document = FORMATS["text"].read(text)
        candidates = [Candidate(Span(0, len(text), "account"), Rank.RULE)] * found
        [edits] = session.mask([Detection(Viewed(document), candidates)])
        return apply_edits(text, edits)

    for number in range(10):
        mask(f"member-{number}", found=True)
    assert mask("member-0 member-9", found=False) == "member-0 <ACCOUNT>"
    assert session.entries == {}
