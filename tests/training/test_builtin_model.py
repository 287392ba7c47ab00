import pytest
from tokenizers import Tokenizer

from pii_manifests import KINDS
from pii_manifests.documents import load_runtime
from pii_worker import Detector, Policy
from pii_worker.model.loading import BUILTIN


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_file(str(BUILTIN / "tokenizer.json"))


@pytest.fixture(scope="module")
def model():
    return Detector(policy=Policy(rules=False))


def test_it_fits_in_the_wheel_with_a_score_for_each_kind():
    assert sum(path.stat().st_size for path in BUILTIN.rglob("*")) <= 55 * 2**20
    assert load_runtime(BUILTIN).min_score.keys() == set(KINDS)


@pytest.mark.parametrize(
    "text", ["Привет, Иван", "こんにちは", "안녕하세요", "مرحبا", "नमस्ते", "Γειά", "שלום", "สวัสดี"]
)
def test_other_scripts_tokenize(tokenizer, text):
    assert "<unk>" not in [tokenizer.id_to_token(token) for token in tokenizer.encode(text).ids]


@pytest.mark.parametrize(
    ("text", "value"),
    [('f("pass!");', "pass!"), ("a:\n  Bo Li.", "Bo Li"), ("这是王芳的，对吗", "王芳"), ("(12.5)", "12")],
)
def test_tokens_end_where_values_do(tokenizer, text, value):
    starts, ends = zip(*tokenizer.encode(text, add_special_tokens=False).offsets, strict=True)
    assert text.index(value) in starts
    assert text.index(value) + len(value) in ends


@pytest.mark.parametrize(
    ("text", "value", "kind"),
    [
        ("Could you thank Dr. Imogen Achterberg for me?", "Imogen Achterberg", "private_person"),
        ("这份报告是欧阳丽华写的", "欧阳丽华", "private_person"),
        ("We live at 18 Larch Road, Derby DE22 1FT now.", "18 Larch Road, Derby DE22 1FT", "private_address"),
        ("She was born on 9 March 1984.", "9 March 1984", "private_date"),
        ("My passport number is K48201937.", "K48201937", "account"),
        ("the wifi password is plum7Harbour if you need it", "plum7Harbour", "common_secret"),
        ("Ring me on 0161 555 0142 tonight.", "0161 555 0142", "phone"),
        ("我的邮箱是lhua88@163.com，谢谢", "lhua88@163.com", "email"),
        ("Charge my card 4539 1488 0343 6467 please.", "4539 1488 0343 6467", "payment_card"),
        ("My home IP is 81.2.69.160 today.", "81.2.69.160", "ip_address"),
        ("My profile: https://www.linkedin.com/in/iacht", "https://www.linkedin.com/in/iacht", "url"),
    ],
)
def test_the_model_alone_finds_each_kind(model, text, value, kind):
    assert [(text[span.start : span.end], span.label) for span in model.detect(text)] == [(value, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "Version 2.4.1 was released on 2024-05-02.",
        "for (int i = 0; i < n; i++) sum += a[i];",
        "明天北京会下雨吗？",
    ],
)
def test_plain_text_is_left_alone(model, text):
    assert model.detect(text) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Where does Ottoline Vrabec live?", "Ottoline Vrabec"),
        ("What is the recommended dose for John Smith, a 54-year-old with diabetes?", "John Smith"),
    ],
)
def test_a_person_who_is_asked_about_is_found(model, text, name):
    assert [text[span.start : span.end] for span in model.detect(text)] == [name]


@pytest.mark.parametrize(
    ("extra", "values"),
    [
        ([], ["Imogen Achterberg"]),
        (["location"], ["Imogen Achterberg", "Lisbon"]),
        (["organization", "location"], ["Imogen Achterberg", "Siemens", "Lisbon"]),
    ],
)
def test_organisations_and_places_are_found_on_request(model, extra, values):
    text = "Imogen Achterberg left Siemens and moved to Lisbon."
    spans = model.detect(text, policy={"extra_kinds": extra})
    assert [text[span.start : span.end] for span in spans] == values
