"""A text is masked the same by `Detector`, from a file in any windows, and from a pipe cut anywhere."""

import csv
import html
import io
import json
import random
import re
from itertools import pairwise

import pytest

from formats.test_tables import FORMS, HEADER, joined
from pii_worker import Vault
from pii_worker.engine import Engine
from pii_worker.files import stream
from pii_worker.formats import FORMATS, structures
from pii_worker.masking.edits import apply_edits

SURNAMES = [first + last for first in ("Ach", "Bro", "Yıl", "Oka") for last in ("ebe", "maz", "for", "nik")]
# Its column names come after its rows, further on than a window looks ahead.
TABLES = {name: form for name, form in FORMS.items() if name not in ("json split", "csv in a json string")}
TABLES |= {
    "two header rows": lambda rows: joined(
        [["a", "b", "c", "PIN", "d", "e", "f"], [*HEADER[:3], "value", *HEADER[4:]], *rows], ","
    ),
    "json split": lambda rows: json.dumps({"columns": HEADER, "data": rows}, indent=1),
    "json lines": lambda rows: "".join(
        json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows
    ),
    "names after values": lambda rows: json.dumps(
        [{"value": row[3], "name": "PIN"} for row in rows], indent=1
    ),
    "a name before a list": lambda rows: json.dumps({"name": "PIN", "values": [row[3] for row in rows]}),
    "one column": lambda rows: "```\npin\n" + "".join(f"{row[3]}\n" for row in rows) + "```\n",
    "cells of two lines": lambda rows: as_csv(
        [["id", "address"], *([row[0], f"{row[3]} Elm Road\nLeeds"] for row in rows)]
    ),
    "sql strings of two lines": lambda rows: (
        "INSERT INTO t (address, pin) VALUES\n"
        + ",\n".join(f"('{row[0]} Elm Road\nLeeds', '{row[3]}')" for row in rows)
        + ";\n"
    ),
    "table in a table": lambda rows: (
        f"<table><tr><th>n</th><th>about</th><th>pin</th></tr>\n<tr><td>1</td><td>{FORMS['html'](rows)}</td>"
        "<td>90417</td></tr>\n<tr><td>2</td><td>none</td><td>90418</td></tr></table>\n"
    ),
    "hl7": lambda rows: "".join(f"PID|1||{row[2]}^^^GH||{row[1]}^Rafe\n" for row in rows),
    "wrapped numbers": lambda rows: "".join(
        f"Paid by card 4111 1111\n1111 1111 on {row[5]}.\n" for row in rows
    ),
}


def as_csv(rows):
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows(rows)
    return file.getvalue()


def behind(gutter, heading=""):
    return lambda text: (
        heading
        + "".join(f"{gutter.format(number)}{line}\n" for number, line in enumerate(text.splitlines(), 1))
    )


def in_json(text):
    return json.dumps({"file": text, "pin": "90417"})


# Each with the format that it gives.
SETTINGS = {
    "alone": ("text", str),
    "in prose": ("text", "Here is the export, as promised:\n\n{}\nThanks, and see you.\n".format),
    "json string": ("json", in_json),
    "json string twice": ("json", lambda text: in_json(in_json(text))),
    "json string in a log": ("text", lambda text: f"12:00:01 sent {in_json(text)}\n12:00:02 done\n"),
    "python string": ("text", lambda text: repr({"file": text, "n": 1})),
    "cdata": ("html", '<?xml version="1.0"?>\n<file><![CDATA[{}]]></file>\n<pin>90417</pin>\n'.format),
    "pre": ("html", lambda text: f"<html><body><pre>{html.escape(text)}</pre></body></html>\n"),
    "cell": (
        "csv",
        lambda text: as_csv([["id", "file", "pin"], ["1", text, "90417"], ["2", "none", "90418"]]),
    ),
    "cat -n": ("text", behind("{:6}\t")),
    "grep -n": ("text", behind("{}:")),
    "grep -rn": ("text", behind("src/data.txt:{}:")),
    "numbers and bars": ("text", behind("{:3} | ")),
    "diff": ("text", behind("+", "--- /dev/null\n+++ b/data.txt\n@@ -0,0 +1,9 @@\n" + "+# a remark\n" * 90)),
    "quoted": ("text", behind("> ")),
    "cat -n in a json string": ("json", lambda text: in_json(behind("{:6}\t")(text))),
}
SOME_TABLES = ("csv", "markdown", "insert", "json records", "one column")
CASES = [(table, "in prose") for table in TABLES]
CASES += [(table, setting) for table in SOME_TABLES for setting in SETTINGS if setting != "in prose"]
CASES += [
    ("create and insert", "cat -n"),
    ("create and insert", "grep -rn"),
    ("tsv", "cell"),
    ("mysql", "cell"),
    ("cells of two lines", "cdata"),
]


@pytest.fixture(scope="module")
def engine():
    return Engine(policy={"model": False})


@pytest.fixture
def resize(monkeypatch):
    def run(window):
        monkeypatch.setattr(stream, "WINDOW", window)
        monkeypatch.setattr(stream, "_AHEAD", 600)
        monkeypatch.setattr(stream, "_BEHIND", 150)
        monkeypatch.setattr(structures, "RESUME_REACH", 250)

    return run


def some_rows(draw, count=30):
    """No value comes twice, so that none is masked only because it was found elsewhere."""
    pins, surnames = (
        draw.sample(range(3000, 9999), count),
        [a + b.lower() for a in SURNAMES for b in SURNAMES],
    )
    return [
        [str(number), surname, f"0770090{pin}", str(pin), "12", "2024-03-01", "AB-20417"]
        for number, (pin, surname) in enumerate(zip(pins, draw.sample(surnames, count), strict=True))
    ]


def in_pieces(text, size=50):
    return [text[at : at + size] for at in range(0, len(text), size)]


def with_pauses(text, cuts):
    return [
        chunk for start, end in pairwise([0, *sorted(cuts), len(text)]) for chunk in (text[start:end], "")
    ]


def stretches(engine, chunks, format="text", *, twice=False):
    session = engine.session("label", None, memory=1 << 20)
    again = (lambda: chunks) if twice else None
    return stream.mask_stream(chunks, FORMATS[format], session, lambda _: None, again)


def masked(*arguments, **options):
    return "".join(apply_edits(one.text, one.edits) for one in stretches(*arguments, **options))


def check(engine, rules_only, resize, text, format, draw):
    whole = masked(engine, [text], format)
    # A request has no format for CSV or JSON Lines, and finds them in plain text.
    is_plain = format == "csv" or "}\n{" in text
    assert (
        rules_only.redact({"text": text, "format": None if is_plain else format}, style="label").text == whole
    )
    line_ends = [end.end() for end in re.finditer("\n", text)]
    cuts = {*draw.sample(range(len(text)), 4), *draw.sample(line_ends, min(4, len(line_ends)))}
    cuts |= set(line_ends[: draw.randrange(8)])
    resize(1 << 18)
    assert masked(engine, with_pauses(text, cuts), format) == whole
    resize(draw.randrange(len(text) // 8, len(text) // 2))
    assert masked(engine, in_pieces(text), format, twice=draw.random() < 0.3) == whole
    return whole


@pytest.mark.parametrize(("table", "setting"), CASES)
def test_the_result_is_the_same_however_the_text_arrives(engine, rules_only, resize, table, setting):
    draw = random.Random(f"{table} {setting}")
    format, wrap = SETTINGS[setting]
    text = wrap(TABLES[table](some_rows(draw, 200 if table == "one column" else 30)))
    assert check(engine, rules_only, resize, text, format, draw) != text


@pytest.mark.parametrize(
    ("table", "format"),
    [
        ("csv", "csv"),
        ("title rows", "csv"),
        ("cells of two lines", "csv"),
        ("json records", "json"),
        ("json lines", "json"),
        ("names after values", "json"),
        ("table in a table", "html"),
    ],
)
def test_so_it_is_for_a_file_whose_name_gives_its_format(engine, rules_only, resize, table, format):
    draw = random.Random(table)
    text = TABLES[table](some_rows(draw))
    assert check(engine, rules_only, resize, text, format, draw) != text


WIDE = [f"reading_number_{number}" for number in range(100)]


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: joined(rows, ","),
        lambda rows: joined([rows[0], ["---"] * len(rows[0]), *rows[1:]], " | ", "| ", " |\n"),
        json.dumps,
        lambda rows: "<table>" + joined(rows, "</td><td>", "<tr><td>", "</td></tr>\n") + "</table>",
        lambda rows: (
            "CREATE TABLE t (\n{} text);\n".format(" text,\n".join(rows[0]))
            + joined(rows[1:], "','", "INSERT INTO t VALUES ('", "');\n")
        ),
    ],
    ids=["csv", "markdown", "json", "html", "sql"],
)
def test_so_it_is_for_rows_longer_than_a_window_looks_ahead(engine, rules_only, resize, form):
    rows = [[*WIDE, "pin"], *([*["12.250000"] * len(WIDE), str(4820 + number)] for number in range(3))]
    text = "Some words first.\n" * 30 + form(rows)
    assert check(engine, rules_only, resize, text, "text", random.Random(0)).count("<COMMON_SECRET>") == 3


def test_a_column_keeps_the_line_that_announces_it(engine, resize):
    text = "Some words.\n" * 20 + TABLES["one column"](some_rows(random.Random(0), 40))
    resize(1 << 18)
    for end in re.finditer("\n", text):
        assert masked(engine, with_pauses(text, [end.end()])) == masked(engine, [text])


def test_a_header_of_any_width_shows_its_table(mask):
    rows = [[*WIDE * 15, "pin"], *(["7"] * 1500 + [pin] for pin in ("4821", "5510"))]
    assert mask(joined(rows, ",")).count("<COMMON_SECRET>") == 2


@pytest.mark.parametrize(
    ("format", "first", "rest"),
    [
        ("json", '{\n "value": "sunflower",\n', ' "name": "SMTP_PASSWORD"\n}\n'),
        ("text", 'It said {"data": [["sunflower", 1]],\n', ' "columns": ["password", "qty"]}\n'),
        ("html", '<?xml version="1.0"?>\n<add value="sunflower"\n', ' key="Password"/>\n'),
        ("text", "password\nsunflower\n", "moonriver\n"),
        ("text", "password\r\nsunflower\r\n", "moonriver\r\n"),
        ("text", "password,sunflower\n", "host,db1\nport,25\n"),
        ("text", "1\tid,password\n2\t7,sunflower\n", "3\t8,moonriver\n"),
        ("csv", "id,mobile\n1,sunflower\n", "2,07700900101\n3,07700900102\n"),
    ],
)
def test_a_line_waits_if_the_next_may_say_what_it_holds(engine, format, first, rest):
    assert masked(engine, [first, "", rest], format) == masked(engine, [first + rest], format)
    assert "sunflower" not in masked(engine, [first, "", rest], format)


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("text", "2024-03-01 12:00:0{0},123 INFO sent to u{0}@gmx.de, took 1{0} ms"),
        ("text", '10.0.0.{0} - - "GET /a?b={0} HTTP/1.1" 200 512{0}'),
        ("text", 'level=info body={{"id": {0}, "note": "cut short'),
        ("text", "slow query: INSERT INTO t (a, b) VALUES ({0}, 'cut short"),
        ("text", "12:00:0{0}|INFO|worker {0}|started"),
        ("json", '{{"level": "info", "username": "admin", "value": {0}}}'),
        ("csv", "12:00:0{0},u{0}@gmx.de,login"),
        ("html", "<event><username>admin</username><n>{0}</n></event>"),
    ],
)
def test_a_log_flows_line_by_line(engine, format, line):
    lines = [line.format(number) + "\n" for number in range(1, 6)]
    chunks = [chunk for line in lines for chunk in (line, "")]
    assert [stretch.text for stretch in stretches(engine, chunks, format)] == [*lines, ""]


def test_a_pause_after_half_a_line_writes_the_lines_before_it(engine, resize):
    resize(1000)
    lines = "nothing of note\n" * 100
    written = [stretch.text for stretch in stretches(engine, [lines + "ann@g", "mx", "", ".de\n"])]
    assert ("".join(written[:-1]), written[-1]) == (lines, "ann@gmx.de\n")


def test_half_a_value_at_a_windows_edge_is_not_learnt(engine, resize):
    text = "the build heron7lak failed\n" + "and so on\n" * 70 + "password=heron7lak"
    resize(len(text))
    assert masked(engine, [text, "e99\n"]) == masked(engine, [text + "e99\n"])


@pytest.mark.parametrize("shift", range(10))
def test_restoring_reports_only_what_the_vault_lacks(resize, shift):
    resize(300)
    vault, unknown = Vault({"<EMAIL_1>": "ann@gmx.de"}), set()
    text = "x" * shift + "<EMAIL_1>" * 100 + "<EMAIL_2>" + "<EMAIL_1>" * 100
    restored = "".join(stream.restore_stream(in_pieces(text), FORMATS["text"], lambda: vault, unknown))
    assert (restored, unknown) == (text.replace("<EMAIL_1>", "ann@gmx.de"), {"<EMAIL_2>"})
