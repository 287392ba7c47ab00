"""Files as people save them."""

import codecs
import gzip
import io
import json
import re
import zipfile

import pytest

from pii_worker.files.stream import choose_format
from pii_worker.rules.fields import context_for

MAIL = "maria.keller@fastmail.com"
LETTER = f"Dear Maria Keller,\r\n\r\n\r\n  write to {MAIL}\t\rbye\n\nno last line end"


def labelled(text):
    for value, kind in [
        (MAIL, "EMAIL"),
        *((name, "PRIVATE_PERSON") for name in ("Maria Keller", "王小明", "Zoë Müller")),
    ]:
        text = text.replace(value, f"<{kind}>")
    return text


@pytest.mark.parametrize("bom", ["", "\ufeff"], ids=["bare", "bom"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_keeps_every_other_byte(redact_file, codec, bom):
    text = f"{bom}{LETTER} 王小明 😀"
    assert redact_file("a.txt", text.encode(codec)) == labelled(text).encode(codec)


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("gb18030", "你好，王小明！\r\n"),
        ("cp1252", "“Zoë Müller” €5\n"),
        ("cp1252", "row\n" * 40_000 + "Zoë Müller;Köln;12 €\n"),
        ("cp1251", "Иванова пишет: Maria Keller не придёт\n"),
        ("cp932", "氏名は王小明です。よろしくお願いします。\n"),
        ("cp949", "이름,도시\nMaria Keller,서울\n"),
        ("cp950", "請打電話給王小明\n"),
    ],
    ids=["Chinese", "Western", "late accent", "Russian", "Japanese", "Korean", "Big5"],
)
def test_a_code_page_is_named_or_else_guessed_aloud(redact, redact_file, codec, text):
    content, expected = f"first\n{text}".encode(codec), labelled(f"first\n{text}").encode(codec)
    assert redact_file("a.txt", content, "--encoding", codec) == expected
    code, out, err = redact("-f", "a.txt")
    assert (code, out) == (0, expected)
    # Some code pages spell a text alike.
    guess = re.search(r"a.txt: is read as (\w+);.*--encoding", err)[1]
    assert content.decode(guess) == f"first\n{text}"


@pytest.mark.parametrize("text", ["€", "a 😀😀😀 ½½ ©®", "ÃŸÃ¼Ã¶ Ã©Ã¨"])
def test_valid_utf8_is_never_taken_for_a_code_page(redact_file, text):
    assert redact_file("a.txt", f"{text} 王小明") == f"{text} <PRIVATE_PERSON>"


@pytest.mark.parametrize(
    ("codec", "bom", "named"),
    [
        ("utf-16-be", "\ufeff", "utf-16"),
        ("utf-16-le", "", "utf-16"),
        ("utf-8", "", "utf-8-sig"),
        ("utf-8", "\ufeff", "windows-1252"),
        ("utf-32-le", "\ufeff", "utf-8"),
    ],
)
def test_a_named_encoding_adds_no_bom_and_yields_to_one(redact_file, codec, bom, named):
    text = f"{bom}你好，王小明！"
    assert redact_file("a.txt", text.encode(codec), "--encoding", named) == labelled(text).encode(codec)


def test_a_folder_may_mix_utf8_with_the_named_encoding(redact, folder):
    (folder / "in").mkdir()
    for codec in ("utf-8", "gb18030"):
        (folder / "in" / codec).write_bytes("你好王小明".encode(codec))
    assert redact("-f", "in", "-o", "out", "--encoding", "gb18030").code == 0
    for codec in ("utf-8", "gb18030"):
        assert (folder / "out" / codec).read_text(codec) == "你好<PRIVATE_PERSON>"


def test_bytes_that_an_encoding_would_change_are_refused(redact, folder):
    (folder / "a.txt").write_bytes(b"sum \x87\x90 x")
    code, _, err = redact("-f", "a.txt", "--encoding", "cp932")
    assert code == 1 and "would not keep its bytes" in err


def office():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("visio/document.xml", MAIL)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("a.pptx", office(), "Office"),
        ("book.csv", office(), "Office"),
        ("a.xls", b"<html>an export</html>", "Office"),
        ("old", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Office"),
        ("a.txt.gz", gzip.compress(b"\0\1"), "binary"),
        ("nul.txt", f"{MAIL}\0{MAIL}.".encode(), "binary"),
        ("late.txt", b"text\n" * 20_000 + b"\0", "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize(
    "mode", [["-o", "out"], ["--check"], ["-o", "out", "--encoding", "latin-1"]], ids=" ".join
)
def test_what_is_not_text_is_refused_by_name(redact, folder, name, content, what, mode):
    (folder / name).write_bytes(content)
    code, out, err = redact("-f", name, *mode)
    assert (code, out) == (1, b"")
    assert name in err and what in err and err.count("\n") == 1
    assert [path.name for path in folder.iterdir()] == [name]


@pytest.mark.parametrize("content", [b"", b"\n", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, b"a"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_all_but_empty_files(redact, folder, name, content):
    (folder / name).write_bytes(content)
    assert redact("-f", name)[:2] == (0, content)


@pytest.mark.parametrize("name", ["a.json", "a.JSON", "export.log"])
def test_json_stays_valid_and_keeps_its_spacing(redact_file, name):
    document = '\ufeff{\r\n\t"who" : "%s\\n",\r\n\t"card":%s, "n": 1.50\r\n}\r\n\r\n'
    expected = document % ("<PRIVATE_PERSON>", '"<PAYMENT_CARD>"')
    document %= (r"Zo\u00eb M\u00fcller", 4111111111111111)
    assert redact_file(name, document) == expected


def test_a_json_file_gives_what_the_json_format_gives(redact_file, rules_only):
    document = json.dumps({"password": "Xk29!fjq0Lm", "to": [MAIL], "card": 4111111111111111}, indent=2)
    expected = rules_only.redact({"text": document, "format": "json"}, style="label").text
    assert "Xk29" not in expected
    assert redact_file("a.json", document) == expected


def test_a_broken_line_among_json_lines_is_read_as_text(redact, folder):
    lines = '{"card": 4111111111111111}\n\n{"to": "MAIL, cut sh\n{"card": 4111111111111111}'
    (folder / "a.jsonl").write_text(lines.replace("MAIL", MAIL), newline="")
    code, out, err = redact("-f", "a.jsonl")
    assert code == 0 and "not all of it is valid JSON" in err
    assert out.decode() == lines.replace("MAIL", "<EMAIL>").replace("4111111111111111", '"<PAYMENT_CARD>"')


def test_json_with_comments_is_still_redacted(redact, folder):
    document = f'{{\n  "a": 1, // ask {MAIL}\n  "to": ["{MAIL}",],\n}}\n'
    (folder / "a.json").write_text(document, newline="")
    assert redact("-f", "a.json").out.decode() == labelled(document)


def test_documents_written_back_to_back(redact_file):
    assert redact_file("a.json", '{"card":4111111111111111}' * 3) == '{"card":"<PAYMENT_CARD>"}' * 3


def test_a_value_used_as_a_key_is_masked(redact):
    code, out, err = redact(f'{{"{MAIL}": 1}}\n{{"jonas@gmx.de": "{MAIL}"}}')
    assert (code, out.decode(), err) == (0, '{"<EMAIL>": 1}\n{"<EMAIL>": "<EMAIL>"}\n', "")


def test_json_nested_too_deep_is_an_error(redact, folder):
    (folder / "a.json").write_text("[" * 100 + "]" * 100)
    code, _, err = redact("-f", "a.json")
    assert code == 1 and "nested" in err


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "export.txt"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_tables_keep_their_shape(redact_file, name, separator, line_end):
    rows = [
        ("name", "password", "directions"),
        ('"Jo ""Ace"" Lee"', "Xk29!fjq0Lm", '"7 Oak Lane\r\nBath"'),
        ("Maria Keller", "", '"at 12 Elm Road, Leeds ""rear"""'),
    ]
    expected = [
        rows[0],
        ('"<PRIVATE_PERSON>"', "<COMMON_SECRET>", '"<PRIVATE_ADDRESS>"'),
        ("<PRIVATE_PERSON>", "", '"at <PRIVATE_ADDRESS> ""rear"""'),
    ]
    table, expected = ("".join(separator.join(row) + line_end for row in each) for each in (rows, expected))
    assert redact_file(name, table) == expected


def contexts(text, suffix=".csv"):
    segments = choose_format([text], suffix)[0].read(text).segments
    return {text[one.start : one.end].strip(): context_for(one.keys) for one in segments}


@pytest.mark.parametrize(
    "text",
    [
        "id,pin,city\n1,value,Bath\n",
        '"id", "pin", "city"\n"1", "value", "Bath"\n',
        "sep=:\nid:pin:city\n1:value:Bath\n",
        "Staff list\n\nid,pin,city\n1,value,Bath\n",
        "Staff list;;\nExported 2024-05-01;;\n;;\nid;pin;city\n1;value;1,50\n2;other;2,50\n",
        "# exported by us, for you\nid,pin,city\n1,value,Bath\n2,other\n3,more,Leeds\n",
        "Report,Staff\nid,pin,city\n1,value,Bath\n",
        ",pin,2024\n0,value,5\n",
        "id,pin,,\n1,value,,\n,,,\n",
        "id,pin\n1,value,\n2,other,\n",
        "pin\nvalue\nother\n",
        "Key,Value\ncolour,red\npin,value\n",
        "token,Xk29!fjq0Lm\npin,value\n",
    ],
)
def test_the_header_is_found_and_serves_as_context(text):
    assert contexts(text)["value"] == "pin"


def test_a_table_with_no_header_has_its_first_row_redacted(redact, folder):
    table = f"1,Maria Keller,{MAIL}\n2,王小明,\n"
    (folder / "a.csv").write_bytes(table.encode())
    code, out, err = redact("-f", "a.csv")
    assert (code, out.decode()) == (0, labelled(table))
    assert "no header row" in err
    assert contexts(table)["王小明"] is None


def test_a_piped_table_with_no_header_is_read_cell_by_cell():
    assert "Ann Lee" in contexts("1,Ann Lee,Bath\n2,Bo,York\n3,Cy,Hull\n", suffix="")


def test_an_unclosed_quote_hides_nothing(redact_file):
    table = f'id,note\n1,"open\n2,{MAIL}\n'
    assert redact_file("a.csv", table) == labelled(table)


@pytest.mark.parametrize(
    "text",
    [
        "Hi Bob, hello\nRegards, Ann\n",
        "a,b=1,2\nc,d=3,4\n",
        "[INFO] started\n",
        "[1] Smith, 2020\n",
        "[server]\n",
    ],
)
def test_prose_code_and_logs_are_read_as_plain_text(text):
    assert contexts(text, "") == {text.strip(): None}
