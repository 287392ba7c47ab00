import itertools
import json
import traceback
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import standins
from pii_worker import Detector, InputError, LimitError, Text
from pii_worker.engine import Engine
from pii_worker.monitor import Monitor
from pii_worker.text.offsets import in_units

PARTS = [
    *("Alice", "Quorra", "王芳", "hunter", "bo@example.com", "</s>", "[SEP]", "\\n", "\\u0041", "１"),
    *' \n"é\u0301😀\u200b\ud800',
    "👩\u200d💻",
]
texts = st.lists(st.sampled_from(PARTS), max_size=40).map("".join)


@pytest.fixture(scope="module", params=standins.FAMILIES)
def any_detector(request, standin):
    return Detector(standin(request.param))


@pytest.fixture(scope="module")
def detector(standin):
    return Detector(standin("pplx"))


def found(detector, text, **options):
    raw = text.text if isinstance(text, Text) else text
    return [(raw[span.start : span.end], span.source) for span in detector.detect(text, **options)]


def test_offsets_in_every_unit(any_detector):
    text = "😀 e\u0301 \ud800 Alice，王芳。👩\u200d💻 Quorra"
    spans = any_detector.detect(text)
    expected = ["Alice", "王芳", "Quorra"]
    assert [text[span.start : span.end] for span in spans] == expected
    for unit, encoding, width in (("utf8", "utf-8", 1), ("utf16", "utf-16-le", 2)):
        data = text.encode(encoding, "surrogatepass")
        cut = [data[span.start * width : span.end * width] for span in in_units(text, spans, unit)]
        assert [value.decode(encoding) for value in cut] == expected


@given(texts, st.booleans())
def test_spans_are_sorted_disjoint_and_cut_nothing(any_detector, text, rules):
    spans = any_detector.detect(text, policy={"rules": rules, "deny": {"x": ["👩", "é", "u00"]}})
    assert all(0 <= span.start < span.end <= len(text) and 0 <= span.score <= 1 for span in spans)
    assert all(a.end <= b.start for a, b in itertools.pairwise(spans))
    for edge in (edge for span in spans for edge in (span.start, span.end) if 0 < edge < len(text)):
        assert not unicodedata.combining(text[edge])
        assert "\u200d" not in text[edge - 1 : edge + 1]
        assert text[edge - 1] != "\\"
        assert "\\u" not in text[max(0, edge - 5) : edge]


@given(st.lists(texts, max_size=5))
def test_results_depend_on_no_other_text_and_no_cache(standin, detector, batch):
    alone = Detector(standin("pplx"), cache_mb=0)
    assert detector.detect_many(batch + batch) == 2 * [alone.detect(text) for text in batch]


def test_threads_share_a_detector(standin):
    detector = Detector(standin(), cache_mb=0)
    batch = ["word " * count + "Alice" for count in range(0, 200, 5)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detector.detect, batch)) == detector.detect_many(batch)


def test_a_name_at_the_end_of_a_long_text(standin):
    assert found(Detector(standin(window=512)), "word " * 40_000 + "Quorra") == [("Quorra", "model")]


def test_context_is_read_but_never_reported(detector):
    assert found(detector, "k8Wz3vQp") == []
    assert found(detector, Text("k8Wz3vQp", "password")) == [("k8Wz3vQp", "rule")]
    assert found(detector, Text("word Zed", "Alice bo@example.com")) == [("Zed", "model")]
    assert found(detector, Text("", "Alice")) == []


def test_json_spans_stay_inside_keys_and_values(detector):
    document = json.dumps({"Alice": "x\nbo@example.com", "who": ["王芳", "Zed"], "card": 4111111111111111})
    assert [value for value, _ in found(detector, Text(document, format="json"))] == [
        "Alice",
        "bo@example.com",
        "\\u738b\\u82b3",
        "Zed",
        "4111111111111111",
    ]


def test_a_span_across_json_syntax_is_cut_to_the_values(detector):
    text = Text('{"a": "one", "b": -12.5, "c": true}', format="json")
    spans = found(detector, text, policy={"patterns": {"x": ["ne.*12", "true"]}})
    assert [value for value, _ in spans] == ["ne", "-12.5"]


def test_a_secret_is_found_where_it_recurs_as_a_whole_word(standin):
    detector = Detector(standin())
    text = "password=k8Wz3vQp\nthen k8Wz3vQp, 用k8Wz3vQp登录, not xk8Wz3vQp"
    assert found(detector, text) == [("k8Wz3vQp", "rule"), *[("k8Wz3vQp", "repeat")] * 2]


@pytest.mark.parametrize(
    ("value", "kind", "repeated"),
    [
        ("Okafor", "private_person", True),
        ("李娜", "private_person", True),
        ("李", "private_person", False),
        ("will", "private_person", False),
        ("1234", "common_secret", False),
        ("okafor", "account", True),
        ("Okafor", "private_address", False),
    ],
)
def test_only_distinctive_names_accounts_and_secrets_repeat(detector, value, kind, repeated):
    spans = detector.detect(
        f"{value} and {value}", policy={"patterns": {kind: [f"^{value}"]}, "model": False}
    )
    assert [span.source for span in spans] == ["rule", "repeat"][: 1 + repeated]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (r'  "password": "t4\\nQuince72\\",', r"t4\\nQuince72\\"),
        (r'password = "Quince72\\"', r"Quince72\\"),
        ("id,pin\n1,4821.0\n2,9930.0\n", "4821.0"),
    ],
)
def test_a_secret_is_masked_whole_however_it_is_written(text, secret):
    assert secret in Detector(policy={"model": False}).redact(text).vault.values()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.detect(b"secret9"), "not bytes"),
        (lambda d: d.detect_many("secret9"), "list of texts"),
        (lambda d: d.detect(Text("a", format="secret9")), "format"),
        (lambda d: d.detect(Text('{"a": secret9}', format="json")), "column 7"),
        (lambda d: d.redact("a", style="secret9"), "style"),
        (lambda _: Detector(threads=0), "threads"),
    ],
)
def test_a_wrong_argument_is_named_but_not_quoted(detector, call, message):
    with pytest.raises(InputError, match=message) as caught:
        call(detector)
    assert "secret9" not in "".join(traceback.format_exception(caught.value.with_traceback(None)))


@pytest.mark.parametrize(
    ("batch", "limit"),
    [
        ([Text("王" * 200_000)] * 2, "text_bytes"),
        ([Text("")] * 65_537, "texts"),
        ([Text("Alice"), Text("[" * 65 + "]" * 65, format="json")], "nesting"),
    ],
)
def test_a_limit_is_met_before_any_inference(standin, batch, limit):
    engine = Engine(standin(), max_text_mb=1)
    with pytest.raises(LimitError) as caught:
        engine.detect(batch, None, Monitor())
    assert (caught.value.limit, engine.model().inference.tokens_inferred) == (limit, 0)


def test_appending_to_a_text_infers_only_its_end(standin):
    engine = Engine(standin())
    text = " ".join(map(str, range(2000)))
    engine.detect([Text(text)], None, Monitor())
    cold = engine.model().inference.tokens_inferred
    assert len(engine.detect([Text(text + " Alice")], None, Monitor())[0].spans) == 1
    assert cold < engine.model().inference.tokens_inferred <= cold + 2 * 32 < 1.01 * cold


def test_the_cache_keeps_to_its_size(standin):
    engine = Engine(standin("pplx"), cache_mb=1)
    engine.detect([Text(" ".join(map(str, range(5000))))], None, Monitor())
    assert 2**19 < engine.cache.size <= 2**20
