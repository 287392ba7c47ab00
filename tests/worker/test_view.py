import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.robustness.view_target import PARTS, check_view
from pii_worker.formats.syntax import JSON_STRING, decoded
from pii_worker.text.view import DEPTH, View, make_view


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


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("\x1b[01;31m\x1b[Kkim\x1b[m\x1b[K@x.io", "kim@x.io"),
        ("\x1b[38;2;9;9;9mkim\x1b(B\x1b[m\x1b[2Cbo", "kim bo"),
        (r"\u001b[32mkim\u001b[0m", "kim"),
        (r"\033[1mkim\033[0m ^[[32mbo^[[0m #033[32mli#033[0m", "kim bo li"),
        ("[32mkim[0m rate(x[5m])", "kim rate(x[5m])"),
        ("to=kim%40x.io%2C%20Zo%C3%AB%2c%e7%8e%8b%F0%9F%98%80", "to=kim@x.io, Zoë,王😀"),
        ("Jos%E9 %6b%69%6d", "José kim"),
        ("u=%2Fa%3Fe%3Dkim%2540x.io", "u=/a?e=kim@x.io"),
        ("?q=Kim+Lee&t=%2B1+415&m=kim+news%40x.io", "?q=Kim Lee&t=+1 415&m=kim+news@x.io"),
        ("name=Kim+Lee&x=1", "name=Kim Lee&x=1"),
        ("kim&#64;x&#x2e;io Zo&euml; &amp;#39;&nbsp;&#64x", "kim@x.io Zoë ' @x"),
        ('<p>k<b>i</b><span class="hit" data-n="3">m</span><wbr>@x.io</p>', "\nkim@x.io\n"),
        ("<td>Tel</td><td>555</td>", "\tTel\t555\t"),
        ("<b>Name</b>Kim<!-- -->!", "Name Kim!"),
        ('<a href="mailto:kim@x.io">Kim</a>', '<a href="mailto:kim@x.io">Kim'),
        ("&lt;b&gt;kim&lt;/b&gt;@x.io", "kim@x.io"),
        ("Zo=C3=\r\n=AB =3D port=2025", "Zoë = port=2025"),
        ("Herr M=FCller", "Herr Müller"),
        ("do write to ki=\nm@x.io", "do write to kim@x.io"),
        ("=?UTF-8?Q?Zo=C3=AB_L?=\n =?utf-8?q?ee?= hi", "Zoë Lee hi"),
        ("=?utf-8?B?Wm/DqyBMZWU=?= =?gb2312?b?zfW3vA==?=", "Zoë Lee王芳"),
        ("=?koi8-r?q?=E1=CE=CE=C1?=", "Анна"),
        ("card 5555 5555\r\n> 5555 4444.", "card 5555 5555 5555 4444."),
        ("card 555555555\n5554444 ok", "card 5555555555554444 ok"),
        ("card 5555 55\n55 5555 4444 ok", "card 5555 5555 5555 4444 ok"),
        ("in 2024 5555 5555\n5555 4444 ok", "in 2024 5555 5555 5555 4444 ok"),
        ("card 5555 5555\n5555 4444 12/29", "card 5555 5555 5555 4444 12/29"),
        (
            "ring 415-555-\n0132 or (415)\n555-0133, +44 20\n7946 0958",
            "ring 415-555-0132 or (415) 555-0133, +44 20 7946 0958",
        ),
        (
            "phone: 415 555\n0132, account 4821 9375\n1022 ok",
            "phone: 415 555 0132, account 4821 9375 1022 ok",
        ),
        ("to GB82\nWEST 1234 5698 7654 32 today", "to GB82 WEST 1234 5698 7654 32 today"),
        ("zz-a8Kq2LmX\n9pRt4VwZ7bN\nc3Hd\nnext", "zz-a8Kq2LmX9pRt4VwZ7bNc3Hd\nnext"),
    ],
)
def test_encodings_and_markup_are_read_through(text, read):
    assert make_view(text).text == read


@pytest.mark.parametrize(
    "text",
    [
        "100% of a%b, '%d %s %02x %da'",
        "LIKE '%4155550132%'",
        "x=a+b; ?sig=Zm9vYmFyYmF6cXV4Zm9vYmFy+YQ&n=1",
        "a &b; R&D &copy=1",
        "List<B> x; pw = 'a<b>7'",
        "rate(x[5m])",
        "x=20 y=40 colour=3D4F5A",
        "export EMPTY=\nOTHER=1",
        "the key is: Zm9vYmFyYmF6cXV4Zm9vYmE=\nnext line",
        "=?zlib?b?eJw=?= =?utf-8?b?!?=",
        "5555 5555\n5555 4444\n1000 2000",
        "GET / 200 5120\n2031-04-12 10:00:00 GET",
        "a,55555555\n55554444,b",
        "ring +44 20 7946 0958\n12 High Street",
        "Tel: 555-0132\n120 High Street",
        "ring 415-555-0132\n415-555-0133 too",
        "zz-a8Kq2LmX9pRt\nzz-4VwZ7bNc3Hd1",
        "from my_package_name\nimportSomething",
    ],
)
def test_look_alikes_are_left_as_they_are(text):
    assert make_view(text) == View(text)


def test_decoding_stops_at_its_depth():
    text = "@"
    for _ in range(DEPTH):
        text = quote(text)
    assert make_view(text).text == "@"
    assert make_view(quote(text)).text == "%40"


def test_the_text_before_each_guess_is_kept():
    view = make_view("\x1b[1mpw=a%2520b card 5555 5555\n5555 4444")
    assert [one.text.partition(" card")[0] for one in view.earlier] == ["pw=a%2520b", "pw=a%20b", "pw=a b"]
    assert all("\n" in one.text for one in view.earlier)


@pytest.mark.parametrize(
    ("text", "value", "masked"),
    [
        ("a \x1b[1mkim\x1b[0m@\x1b[1mx.io\x1b[0m b", "kim@x.io", ["kim", "@", "x.io"]),
        ("<i>55 55</i>&nbsp;<b>44</b> 33", "55 55 44 33", ["55 55", "44", "33"]),
        ("kim%\x1b[1m40x\x1b[0m.io", "kim@x.io", ["kim%", "40x", ".io"]),
        ("<td>Kim</td><td>Lee</td>", "Kim\tLee", ["Kim", "Lee"]),
        ("do write to ki=\nm@x.io", "kim@x.io", ["ki=\nm@x.io"]),
        ("hi =?utf-8?b?Wm/DqyBMZWU=?=!", "Lee", ["=?utf-8?b?Wm/DqyBMZWU=?="]),
        ("=?utf-8?q?hi_Zo=C3=AB?=", "Zoë", ["Zo=C3=AB"]),
    ],
)
def test_masks_cover_the_value_and_go_around_markup(text, value, masked):
    view = make_view(text)
    start = view.text.index(value)
    assert [text[first:last] for first, last in view.to_pieces(start, start + len(value))] == masked


@given(st.lists(st.sampled_from(PARTS), max_size=30))
def test_the_map_holds_for_any_mixture(parts):
    check_view("".join(parts))
