import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker.formats.syntax import JSON_STRING, decoded
from pii_worker.text.view import make_view


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("a\u200bb\u00adc\ufeff", "abc"),
        ("电话：１３８，ｘ＠ｙ．ｃｎ", "电话：138，x@y.cn"),
        ("020\u00a07946\u20110958", "020 7946-0958"),
        ("Nguye\u0302\u0303n q\u0301 \u304b\u3099", "Nguy\u1ec5n q\u0301 \u304c"),
        ("a\ud800b", "a\ufffdb"),
        (r"to:\nbo@x.io\tnow", "to:\nbo@x.io\tnow"),
        (r"Regards,\nnancy", "Regards,\nnancy"),
        (r"well...\nnancy (ok).\ntom", "well...\nnancy (ok).\ntom"),
        (r"Q:\nWho?", "Q:\nWho?"),
        (r"{\"a\": \"\u738b\ud83d\ude00\"}", '{"a": "王😀"}'),
        (r"https:\/\/x.io", "https://x.io"),
        (r"one\\nbo@x.io", "one\nbo@x.io"),
        (r"a\u200bb", "ab"),
        (r'"C:\\Users\\nancy\\tmp"', r'"C:\Users\nancy\tmp"'),
        *[
            (path, path)
            for path in (
                r"C:\Users\nancy",
                r"open d:\temp\notes",
                r"C:\Program Files\nancy\tools",
                r"C:\Users\Bo Lin\notes",
                r"\\nas\team\rita",
                r"..\tests\nina",
                r"%APPDATA%\npm",
                r"src\lib\tom",
                r"CORP\nancy",
                r"^\d+\t$",
                "ends with \\",
            )
        ],
    ],
)
def test_what_detectors_read(text, read):
    assert make_view(text).text == read


def test_edges_take_escapes_whole_and_leave_invisibles_out():
    text = "x\u200b\\u738b\u200b\\u82b3\u200by"
    start, end = make_view(text).to_original(1, 3)
    assert text[start:end] == "\\u738b\u200b\\u82b3"


@given(st.text(st.sampled_from('a"\n\x08é王😀/')))
def test_a_json_string_reads_as_its_value(value):
    assert decoded(json.dumps(value), (JSON_STRING,)).text == f'"{value}"'


@given(
    st.lists(st.sampled_from([*'an \\"\u200b１\u0301\ud800', "\\n", "\\u00e9", "\\u200b", "C:"])), st.data()
)
def test_ranges_survive_the_way_there_and_back(parts, data):
    view = make_view("".join(parts) + "a")
    start = data.draw(st.integers(0, len(view.text) - 1))
    end = data.draw(st.integers(start + 1, len(view.text)))
    assert view.from_original(*view.to_original(start, end)) == (start, end)
