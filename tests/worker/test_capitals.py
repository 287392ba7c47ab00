import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pii_worker import Detector
from pii_worker.model.capitals import recased


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("paid to INES R. O'HARA-LUND today", "paid to Ines R. O'Hara-Lund today"),
        ("NÚÑEZ, JOSÉ и ПЁТР ОРЛОВ", "Núñez, José и Пётр Орлов"),
        *[(same, same) for same in ("the NASA API_KEY", "MAX_SIZE MIN_SIZE", "ONE\nTWO", "GB29 NWBK 6016")],
    ],
)
def test_only_several_words_in_a_row_are_recased(text, expected):
    assert recased(text) == expected


@settings(derandomize=True, max_examples=300)
@given(st.text("ABİǄẞΣЯ ß.'-"))
def test_no_offset_moves(text):
    assert len(recased(text)) == len(text)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("DER VERTRAG WURDE GESTERN VON HENRIKE SOMMERFELD UNTERSCHRIEBEN.", "HENRIKE SOMMERFELD"),
        ("PLEASE SEND THE KEYS TO ODALYS BRANNIGAN BEFORE NOON.", "ODALYS BRANNIGAN"),
    ],
)
def test_the_built_in_model_finds_a_name_among_capitals(text, name):
    assert [text[span.start : span.end] for span in Detector().detect(text)] == [name]
