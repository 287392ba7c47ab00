"""A file that is read in many windows gives what it gives when read whole."""

import pytest

from formats.test_tables import FORMS, ROWS
from pii_worker.engine import Engine
from pii_worker.files import stream
from pii_worker.formats import FORMATS, structures
from pii_worker.masking.edits import apply_edits

MANY = [[str(number), *ROWS[number % 2 * 3][1:]] for number in range(60)]
# Its column names come last.
WHOLE_ONLY = {"json split"}


@pytest.fixture(autouse=True)
def small_window(monkeypatch):
    monkeypatch.setattr(stream, "WINDOW", 900)
    monkeypatch.setattr(stream, "_AHEAD", 500)
    monkeypatch.setattr(stream, "_BEHIND", 100)
    monkeypatch.setattr(structures, "RESUME_REACH", 250)


@pytest.fixture(scope="module")
def engine():
    return Engine(policy={"model": False})


def streamed(engine, text, format="text", *, twice=False, detect=None):
    def chunks():
        return (text[at : at + 100] for at in range(0, len(text), 100))

    session = engine.session("label", None, memory=1 << 20)
    session.read = detect or session.read
    again = chunks if twice else None
    stretches = list(stream.mask_stream(chunks(), FORMATS[format], session, print, again))
    assert len(stretches) > 2
    return "".join(apply_edits(stretch.text, stretch.edits) for stretch in stretches)


@pytest.mark.parametrize("form", sorted(FORMS.keys() - WHOLE_ONLY))
def test_every_window_has_its_header(engine, mask, form):
    text = f"Some prose first.\n\n{FORMS[form](MANY)}\nAnd after.\n"
    assert streamed(engine, text) == mask(text)


def test_keys_stay_distinct_across_windows(engine):
    text = "{" + ", ".join(f'"u{number}@gmx.de": {number}' for number in range(200)) + "}"
    assert streamed(engine, text, "json").endswith('"<EMAIL> (199)": 198, "<EMAIL> (200)": 199}')


def test_a_value_in_the_last_row_is_masked_in_the_first(engine):
    text = "id,note,password\n1,he typed k8Wz3vQpX twice,\n" + "2,ok,\n" * 600 + "3,,k8Wz3vQpX\n"
    read = []

    def detect(documents):
        read.extend(document.text for document in documents if document.text and "<" not in document.text)
        return engine.read(documents)

    assert "k8Wz3vQpX" in streamed(engine, text, "csv")
    assert "k8Wz3vQpX" not in streamed(engine, text, "csv", twice=True, detect=detect)
    assert sum(window.endswith("k8Wz3vQpX\n") for window in read) == 1


def test_a_window_may_begin_in_the_padding_of_a_row():
    text = "pin,qty\n" + " " * 20_000 + "4821,3\n"
    assert FORMATS["csv"].read(text).resume(15_000) == (15_000, "pin,qty\n")
