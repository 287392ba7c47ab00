"""A table gives the same result in every form, wherever it stands."""

import json
import sqlite3

import pytest

from pii_worker import Detector

HEADER = ["id", "Surname", "Mobile", "PIN", "qty", "order_date", "sku"]
ROWS = [
    ["1", "Achebe", "07700900101", "4821", "12", "2024-03-01", "AB-20417"],
    ["2", "Brook", "7700 900102", "0093", "4821", "2024-03-02", "AB-88123"],
    ["3", "de la Cruz", "ask reception", "771", "7", "2024-03-05", "ZX-00931"],
    ["4", "Yılmaz", "07700900104", "5510", "1", "2024-03-09", "ZX-55210"],
]
MASKED = [[row[0], "<PRIVATE_PERSON>", "<PHONE>", "<COMMON_SECRET>", *row[4:]] for row in ROWS]


def joined(rows, separator, before="", after="\n"):
    return "".join(before + separator.join(row) + after for row in rows)


def quoted(rows, mark):
    return [[f"{mark}{cell}{mark}" for cell in row] for row in rows]


def boxed(rows):
    rule = "+" + "----+" * len(HEADER) + "\n"
    return rule + joined([HEADER], " | ", "| ", " |\n") + rule + joined(rows, " | ", "| ", " |\n") + rule


def html(rows, header="th"):
    top = joined([HEADER], f"</{header}><{header}>", f"<tr><{header}>", f"</{header}></tr>\n")
    return (
        f"<table>\n{top}" + joined(rows, '</td>\n <td class="c">', "<tr><td>", "</td></tr>\n") + "</table>\n"
    )


def insert(rows, columns=f"({', '.join(HEADER)}) "):  # noqa: B008
    return f"INSERT INTO staff {columns}VALUES\n" + joined(quoted(rows, "'"), ", ", "(", "),\n")[:-2] + ";\n"


CREATE = "CREATE TABLE `staff` (\n" + "".join(f"  `{name}` varchar(20), -- a, b\n" for name in HEADER)
CREATE += "  PRIMARY KEY (`id`)\n);\n"
FORMS = {
    "csv": lambda rows: joined([HEADER, *rows], ","),
    "semicolons, CRLF": lambda rows: joined([HEADER, *rows], ";", after="\r\n"),
    "quoted csv": lambda rows: joined(quoted([HEADER, *rows], '"'), ","),
    "tsv": lambda rows: joined([HEADER, *rows], "\t"),
    "spaced csv": lambda rows: joined([HEADER, *rows], ", "),
    "indented csv": lambda rows: joined([HEADER, *rows], ",", "    "),
    "a blank line after each row": lambda rows: joined([HEADER, *rows], ",", after="\r\r\n"),
    "a remark between rows": lambda rows: joined([HEADER, rows[0], ["# moved in May"], *rows[1:]], ","),
    "units in the header": lambda rows: joined([["id(n)", *HEADER[1:-1], "sku(new)"], *rows], ","),
    "title rows": lambda rows: "Exported,2024-03-01,,,,,\n" + joined([HEADER, *rows], ","),
    "second table": lambda rows: "a,b,c\n1,2,3\n4,5,6\n" + joined([HEADER, *rows], ","),
    "row names": lambda rows: joined([HEADER, *([f"r{row[0]}", *row] for row in rows)], "\t"),
    "markdown": lambda rows: joined([HEADER, [":--"] * 7, *rows], " | ", "| ", " |\n"),
    "markdown, no border": lambda rows: joined([HEADER, ["---"] * 7, *rows], "|"),
    "quoted markdown": lambda rows: joined([HEADER, ["-"] * 7, *rows], " | ", "> | ", " |\n"),
    "psql": lambda rows: (
        joined([HEADER], " | ", " ") + "+".join(["----"] * 7) + "\n" + joined(rows, " | ", " ")
    ),
    "psql, expanded": lambda rows: "".join(
        f"-[ RECORD {row[0]} ]---\n" + joined(zip(HEADER, row, strict=True), " | ") for row in rows
    ),
    "mysql": boxed,
    "box drawing": lambda rows: boxed(rows).translate(str.maketrans("|+", "│┼")).replace("----", "────"),
    "aligned": lambda rows: joined([HEADER, ["---"] * 7, *rows], "   "),
    "html": html,
    "html, no th": lambda rows: html(rows, "td"),
    "insert": insert,
    "an insert for each row": lambda rows: "".join(insert([row]) for row in rows),
    "create and insert": lambda rows: CREATE + insert(rows, ""),
    "copy": lambda rows: (
        f"COPY public.staff ({', '.join(HEADER)}) FROM stdin;\n" + joined(rows, "\t") + "\\.\n"
    ),
    "json records": lambda rows: json.dumps([dict(zip(HEADER, row, strict=True)) for row in rows], indent=1),
    "python records": lambda rows: repr([dict(zip(HEADER, row, strict=True)) for row in rows]),
    "json columns": lambda rows: json.dumps(dict(zip(HEADER, zip(*rows, strict=True), strict=True))),
    "json by index": lambda rows: json.dumps(
        {name: {row[0]: row[index] for row in rows} for index, name in enumerate(HEADER)}
    ),
    "json split": lambda rows: json.dumps({"data": rows, "columns": HEADER}),
    "json rows": lambda rows: json.dumps([HEADER, *rows]),
    "csv in a json string": lambda rows: json.dumps({"output": joined([HEADER, *rows], ",")}),
}


@pytest.mark.parametrize("around", ["{}", "Here is the export, as promised:\n\n{}\nThanks, and see you.\n"])
@pytest.mark.parametrize("form", FORMS)
def test_a_column_is_masked_whole_and_the_others_stay(mask, form, around):
    expected = MASKED
    if (
        form == "psql, expanded"
    ):  # Here each value stands alone, so the odd one has no column to speak for it.
        expected = [MASKED[0], MASKED[1], [*MASKED[2][:2], "ask reception", *MASKED[2][3:]], MASKED[3]]
    assert mask(around.format(FORMS[form](ROWS))) == around.format(FORMS[form](expected))


def test_masked_sql_loads_and_restores_exactly(mask):
    script = (
        "CREATE TABLE people (id, last_name, phone, note);\n"
        "INSERT INTO people VALUES (1, 'O''Neill', 4155550132, 'C:\\'), (2, upper('Ito'), 2125550187, NULL);"
    )
    database = sqlite3.connect(":memory:")
    database.executescript(mask(script))
    assert database.execute("SELECT * FROM people").fetchall() == [
        (1, "<PRIVATE_PERSON>", "<PHONE>", "C:\\"),
        (2, "<PRIVATE_PERSON>", "<PHONE>", None),
    ]


def test_mysql_escapes(mask):
    statement = "INSERT INTO t (`surname`,`n`) VALUES ('%s',1),('%s',2);"
    assert mask(statement % ("D\\'Arcy", "Wu")) == statement % ("<PRIVATE_PERSON>", "<PRIVATE_PERSON>")


def test_hl7_fields_are_known_by_their_place(mask):
    message = (
        "MSH|^~\\&|LAB|EAST|||202501020304||ADT^A04|7|P|2.5\rPID|1||%s^^^GH^MR||%s^%s||%s|M|||%s^^Ames^IA||%s"
    )
    values = ("5512093", "Quill", "Rafe", "19710203", "8 Mill Row", "5155550111")
    kinds = ("ACCOUNT", "PRIVATE_PERSON", "PRIVATE_PERSON", "PRIVATE_DATE", "PRIVATE_ADDRESS", "PHONE")
    assert mask(message % values) == message % tuple(f"<{kind}>" for kind in kinds)


@pytest.mark.parametrize(
    "table",
    [
        "host,db1\npassword,{}\nport,5432\n",
        "password,{}\nhost,db1\nport,5432\n",
        "| Setting | Value |\n|---|---|\n| Port | 25 |\n| SMTP password | {} |\n",
        'user,password,role\n"kim,{},ops\n',
        "user,note,password\n1,a,x1y2z3w\n2,one,two,{}\n",
        "Benutzer;Passwort\n1;{}\n",
        "编号,密码\n1,{}\n",
    ],
)
def test_awkward_headers(mask, table):
    masked = mask(table.format("heron7lake"))
    assert "heron7lake" not in masked
    assert ("5432" in masked) == ("5432" in table)


def test_most_cells_speak_for_the_rest(mask):
    table = "ref,reach\n1,a1@fastmail.com\n2,b2@gmx.de\n3,c3 at gmx dot de\n4,d4@163.com\n5,n/a\n"
    assert mask(table) == "ref,reach\n1,<EMAIL>\n2,<EMAIL>\n3,<EMAIL>\n4,<EMAIL>\n5,n/a\n"


@pytest.mark.parametrize(
    "text",
    [
        "| Name | Type | About |\n|---|---|---|\n| password | str | A password |\n| wait | int | Delay |\n",
        "type User struct {\n\tPassword  string\n\tCreatedAt  time.Time\n\tRetries  int\n}\n",
        "def f(\n    name, email, password,\n    timeout, retries, verbose,\n):\n",
        "Give us your name, email, phone\nand address, and then, please, wait.\n",
        'cursor.execute("INSERT INTO users (surname, password) VALUES (%s, %s)", row)',
        "cursor.execute(\"INSERT INTO users (surname, password) VALUES ('%s', '{password}')\")",
        'show((Stream *)log,"Password");\nshow((Stream *)out,step_2a);\n',
    ],
)
def test_what_only_looks_like_a_table_of_values_stays(mask, text):
    assert mask(text) == text


@pytest.mark.parametrize("form", ["csv", "markdown", "insert", "json records", "json split", "html"])
def test_the_policys_fields(mask, form):
    expected = [[*row[:4], "<STOCK>", row[5], "<STOCK>"] for row in ROWS]
    policy = {"fields": {"stock": ["QTY", "s*u"]}, "rules": False}
    assert mask(FORMS[form](ROWS), **policy) == FORMS[form](expected)


def test_allow_and_kinds_apply_to_columns(mask):
    masked = mask(FORMS["csv"](ROWS), allow=["Achebe"], kinds=["private_person", "common_secret"])
    assert masked.splitlines()[1:3] == [
        "1,Achebe,07700900101,<COMMON_SECRET>,12,2024-03-01,AB-20417",
        "2,<PRIVATE_PERSON>,7700 900102,<COMMON_SECRET>,4821,2024-03-02,AB-88123",
    ]


def test_a_value_across_lines_that_look_like_a_table_leaves_nothing(mask):
    address = "Rose Cottage,Mill Lane\nOtley,Yorkshire"
    assert mask(address, deny={"home": [address]}) == "<HOME>,<HOME>\n<HOME>,<HOME>"


def test_a_seed_phrase_in_a_list(mask):
    words = "orbit canyon velvet ladder pepper mosquito tunnel walnut fiber cactus harbor zebra"
    assert json.loads(mask(json.dumps({"mnemonic": words.split()}))) == {"mnemonic": ["<COMMON_SECRET>"] * 12}


def test_names_down_the_side_of_a_wide_table(mask):
    table = "Field,A,B\nSurname,{0},{0}\nPIN,{1},{1}\nQty,1234,7\n"
    assert mask(table.format("Birch", "9876")) == table.format("<PRIVATE_PERSON>", "<COMMON_SECRET>")


def test_one_column(mask):
    assert mask('password\nsunflower\n"moon river"\n') == 'password\n<COMMON_SECRET>\n"<COMMON_SECRET>"\n'


def test_sql_functions_and_dollar_quotes(mask):
    statement = "INSERT INTO t (dob, surname) VALUES (TO_DATE('{}', 'yyyy-mm-dd'), $${}$$);"
    assert mask(statement.format("1975-01-01", "O'Hara")) == statement.format(
        "<PRIVATE_DATE>", "<PRIVATE_PERSON>"
    )


@pytest.mark.parametrize("label", ["Total", "Grand Total:", "SUMME"])
def test_the_row_of_sums_is_no_name(label):
    masked = Detector().redact(f"Surname,Amount\nVane,3\nOkoro,4\nPrice,5\n{label},12\n").text
    assert masked.splitlines()[-2:] == ["<PRIVATE_PERSON_3>,5", f"{label},12"]
