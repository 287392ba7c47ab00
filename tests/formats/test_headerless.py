"""Columns of names in a table with no header, with a stand-in for the model's opinion."""

import pytest

from pii_worker.detect import reading
from pii_worker.engine import Engine
from pii_worker.formats import FORMATS
from pii_worker.model.reader import Reading
from pii_worker.text.spans import Span

FAMILY = ["Stone", "Price", "Young", "Oyelaran", "Banks", "Achebe"]
GIVEN = ["Will", "Imogen", "Hope", "Bisi", "Rose", "Ngozi"]
TOWNS = ["Leeds", "Austin", "Lyon", "Osaka", "Kiel", "Porto"]
# It knows a name only under a header, and half of the surnames only beside a given name.
SEEN_ALONE = {*GIVEN, *FAMILY[::2], "Austin"}


@pytest.fixture(scope="module")
def engine():
    return Engine(threads=1)


@pytest.fixture
def mask(engine, monkeypatch):
    def by_model(reader, work, _monitor):
        readings = []
        for request, _ in work:
            text, lead_in = reader._input(reader._model, request)
            is_name = request.context == "name" and not SEEN_ALONE.isdisjoint(text[lead_in:].split(", "))
            spans = [Span(lead_in, len(text), "private_person", 0.99, "model")] * is_name
            readings.append(Reading(spans, 0, None))
        return readings

    monkeypatch.setattr(reading.Reader, "_by_model", by_model)

    def run(columns, separator=","):
        session = engine.session("label", None)
        text = "".join(separator.join(row) + "\n" for row in zip(*columns, strict=True))
        [result] = session.redact(session.read([FORMATS["csv"].read(text)]))
        return [
            list(its) for its in zip(*(row.split(separator) for row in result.text.splitlines()), strict=True)
        ]

    return run


IDS, MASKED = [str(number) for number in range(1041, 1047)], ["<PRIVATE_PERSON>"] * 6


@pytest.mark.parametrize("separator", ",;\t")
def test_both_parts_of_a_name_are_masked_and_the_town_stays(mask, separator):
    assert mask([IDS, FAMILY, GIVEN, TOWNS], separator) == [IDS, MASKED, MASKED, TOWNS]
    assert mask([IDS, TOWNS, GIVEN, FAMILY], separator) == [IDS, TOWNS, MASKED, MASKED]


def test_a_first_row_that_looks_like_a_header_is_masked_too(mask):
    assert mask([GIVEN, TOWNS]) == [MASKED, TOWNS]


def test_a_column_under_a_real_header_is_not_tried(mask):
    columns = [["Qty", *IDS], ["Variety", *GIVEN]]
    assert mask(columns) == columns
