"""In each case «» mark the model's span."""

import pytest

from pii_worker import Span
from pii_worker.detect.boundaries import repair
from pii_worker.model import guard


def marked(case, kind):
    text, spans = "", []
    for part in case.split("«"):
        value, closed, rest = part.partition("»")
        if closed:
            spans.append(Span(len(text), len(text) + len(value), kind, 0.75, "model"))
        text += value + rest
    return text, spans


@pytest.mark.parametrize(
    ("kind", "case", "expected"),
    [
        ("email", "# ask m«arta@fjord.no»", ["marta@fjord.no"]),
        ("email", "Ask «marta@fjord».no.", ["marta@fjord.no"]),
        ("email", "so...«marta»@fjord.no- thanks", ["marta@fjord.no"]),
        ("email", "«marta»@«fjord».no", ["marta@fjord.no"]),
        ("email", "ask «marta»@home", ["marta"]),
        ("common_secret", 'key = "zz-live-«0a1b2c3d4e»";', ["zz-live-0a1b2c3d4e"]),
        ("common_secret", 'PASS="«t5!Gq#8@x"»', ["t5!Gq#8@x"]),
        ("common_secret", "«PW='t5!Gq#8x»'", ["t5!Gq#8x"]),
        ("common_secret", "«PW='t5!Gq»#8x'", ["t5!Gq#8x"]),
        ("common_secret", '«pass: "t5 Gq8x"»', ["t5 Gq8x"]),
        ("common_secret", '{«"pass": "t5Gq8x»"}', ["t5Gq8x"]),
        ("common_secret", "«PW='ab\\'cd'»", ["PW='ab\\'cd'"]),
        ("common_secret", '«"»', ['"']),
        ("common_secret", 'pass: "t5!«Gq»#8@x"', ["t5!Gq#8@x"]),
        ("common_secret", "PASS=t5!«Gq»#8x!\n", ["t5!Gq#8x!"]),
        ("common_secret", "it is «Tr0ub»4dor&3. Thanks", ["Tr0ub4dor&3"]),
        ("common_secret", "it is **«hunt»er2**!", ["hunter2"]),
        ("common_secret", "redis://app:«s3cr»et@cache:6379", ["s3cret"]),
        ("common_secret", "export KEY=«t5Gq8x &»& make", ["t5Gq8x"]),
        ("common_secret", "echo «t5Gq8x& |» login", ["t5Gq8x&"]),
        ("common_secret", 'pass: «" &"»', [" &"]),
        ("common_secret", "?token=«abc»123&page=2", ["abc123"]),
        ("phone", "手机：1«3512340987»。", ["13512340987"]),
        ("phone", "No. 9«876543210987654»", ["876543210987654"]),
        ("phone", '{"tel": «"+1-212-555-0147»"}', ["+1-212-555-0147"]),
        ("phone", "call +1-21«2-555-01»47.", ["212-555-0147"]),
        ("phone", "call me («2125550147»)", ["2125550147"]),
        ("phone", "«2125550147» 2125550148", ["2125550147"]),
        ("email", "«发marta@fjord.no»吧", ["marta@fjord.no"]),
        ("url", "see https://www.fjord.«no/mar»ta?tab=2.", ["https://www.fjord.no/marta?tab=2"]),
        ("url", "site=fjord.no/«marta», ok", ["fjord.no/marta"]),
        ("email", "«🎉 marta@fjord.no,» hi", ["marta@fjord.no"]),
        ("phone", "(mobile«) 07700 900123；»", ["07700 900123"]),
        ("private_person", "«🎉»", ["🎉"]),
        ("private_person", "al «Señor Ibarra» y la «Sra. Paz Ruiz»", ["Ibarra", "Paz Ruiz"]),
        ("private_person", "an «Frau Prof. Dr. Weber», «Mme Roux», «Sig.ra Neri»", ["Weber", "Roux", "Neri"]),
        ("private_person", "«M. Roux», «Don Hale», «Missy Lund»", ["M. Roux", "Don Hale", "Missy Lund"]),
        ("private_person", "See Annex «C. Roux» agreed, and so did «C. Weber».", ["Roux", "C. Weber"]),
        ("common_secret", "it is «t5Gq;»", ["t5Gq;"]),
        ("private_date", "born 1«979-11-02»", ["1979-11-02"]),
        ("private_date", "build 7-«1979-11-02»", ["1979-11-02"]),
        ("private_person", "Dear« O'Neill »", ["O'Neill"]),
        ("private_person", "Dear O'«Neill»", ["O'Neill"]),
        ("private_person", "«Wolf»ga«ng»'s desk", ["Wolfgang"]),
        ("private_person", "«Jean»-Luc, Anna-«Lena»", ["Jean-Luc", "Anna-Lena"]),
        ("private_person", "«Rene»\u0301e left", ["Rene\u0301e"]),
        ("private_person", "请问«王芳»在吗", ["王芳"]),
        ("private_person", "找«Ann»e吧", ["Anne"]),
        ("private_person", "`«`Anne`»`", ["Anne"]),
        ("account", "no. 00«4417»29", ["00441729"]),
        ("account", "a« \r\n»b", []),
    ],
)
def test_repair(kind, case, expected):
    text, spans = marked(case, kind)
    repaired = repair(text, spans)
    assert [text[span.start : span.end] for span in repaired] == expected
    assert all(span.score == 0.75 for span in repaired)


@pytest.mark.parametrize(
    ("kind", "case", "expected"),
    [
        ("ip_address", "from «(192.0.2.44),» then", ["192.0.2.44"]),
        ("ip_address", "from ip:«192.0.2».44 then", ["192.0.2.44"]),
        ("ip_address", "to «192.0.2.44:5432» now", ["192.0.2.44"]),
        ("ip_address", "to «192.0.2.44.»", ["192.0.2.44"]),
        ("ip_address", "to «[2001:db8::7]»:22", ["2001:db8::7"]),
        ("ip_address", "via «fe80::7%en1» now", ["fe80::7%en1"]),
        ("ip_address", "src«=192.0.2.44» now", ["=192.0.2.44"]),
        ("ip_address", "«192.0.2.4,192.0.2.5»", ["192.0.2.4,192.0.2.5"]),
        ("ip_address", "http://«192.0.2».44/x", ["192.0.2"]),
        ("ip_address", "version «10.2.3».4", ["10.2.3"]),
        ("ip_address", "«192.0».«2.44»", ["192.0", "2.44"]),
        ("url", "«amqp://管理员:口😀令@%s:%d»", ["管理员", "口😀令"]),
        ("url", '"«amqp://bo:pw1@{host}/»"', ["bo", "pw1"]),
        *[
            ("url", f"«amqp://{rest}»", [f"amqp://{rest}"])
            for rest in ("bo:pw1@%s?x=1", "bo:pw1@%s/q#f", "bo:pw1@mq.lan:5672", "bo:%s@%s")
        ],
        ("url", "x«amqp://bo:pw1@%s»", ["amqp://bo:pw1@%s"]),
        ("url", "«amqp://bo:pw1@%s».lan", ["amqp://bo:pw1@%s"]),
    ],
)
def test_guard_span_contract(kind, case, expected):
    text, spans = marked(case, kind)
    adjusted = guard.adjust(text, spans)
    assert [text[span.start : span.end] for span in adjusted] == expected
    if kind == "url" and len(adjusted) == 2:
        assert [span.label for span in adjusted] == ["account", "common_secret"]
