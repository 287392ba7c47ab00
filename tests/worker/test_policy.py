import msgspec
import pytest

from pii_manifests.documents import load_runtime
from pii_worker import Detector, Policy, PolicyError

TEXT = "Alice mailed bo@example.com about Falcon, ticket T-1042"


@pytest.fixture(scope="module")
def detector(standin):
    return Detector(standin("pplx"))


def values(detector, text=TEXT, **policy):
    return [text[span.start : span.end] for span in detector.detect(text, policy=Policy(**policy))]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, ["Alice", "bo@example.com"]),
        ({"kinds": ["email"]}, ["bo@example.com"]),
        ({"rules": False}, ["Alice"]),
        ({"model": False}, ["bo@example.com"]),
        ({"rules": False, "min_score": 0.999}, []),
        ({"min_score": {"private_person": 0.999}}, ["bo@example.com"]),
        ({"allow": ["Alice", "example.com"]}, ["bo@example.com"]),
        ({"allow_patterns": [r".*@example\.com", "Ali"]}, ["Alice"]),
        ({"decode": "argmax", "rules": False}, ["Alice"]),
        ({"biases": {"background_stay": 50}}, ["bo@example.com"]),
        ({"deny": {"project": ["Falcon"]}, "kinds": ["email"]}, ["bo@example.com", "Falcon"]),
        ({"patterns": {"ticket": [r"T-\d+", "x*y*Q*"]}, "rules": False, "model": False}, ["x", "T-1042"]),
        ({"deny": {"project": ["Falcon"]}, "allow": ["Falcon"], "min_score": 1, "rules": False}, ["Falcon"]),
    ],
)
def test_keys(detector, policy, expected):
    assert values(detector, **policy) == expected


def test_a_name_inside_an_allowed_value_is_allowed_with_it(detector):
    text = "Alice@example.com"
    assert values(detector, text, allow=[text]) == []
    assert values(detector, text, allow_patterns=[r".*@example\.com"], kinds=["private_person"]) == []


@pytest.mark.parametrize("text", ["Fal\u200bcon", "Ｆａｌｃｏｎ", "Fal\\u0063on"])
def test_a_denied_value_cannot_be_disguised(detector, text):
    assert values(detector, text, deny={"project": ["Falcon"]}, rules=False) == [text]


def test_a_pattern_matches_the_text_as_it_stands_too(detector):
    assert values(detector, "工号 Ａ１２ 😀", patterns={"badge": ["Ａ[０-９]+", "😀"]}) == ["Ａ１２", "😀"]


def test_a_request_replaces_keys_but_adds_to_deny_and_patterns(standin):
    detector = Detector(standin(), policy={"kinds": ["email"], "deny": {"project": ["Falcon"]}})
    assert values(detector, kinds=["private_person"], deny={"project": ["ticket"]}) == [
        "Alice",
        "Falcon",
        "ticket",
    ]
    assert values(detector) == ["bo@example.com", "Falcon"]
    assert detector.kinds == ("email", "project")


def test_the_manifests_scores_are_only_a_default(standin):
    manifest = msgspec.structs.replace(
        load_runtime(standin()), min_score={"private_person": 0.99, "email": 1}
    )
    detector = Detector(manifest)
    assert values(detector) == values(detector, min_score={"phone": 0}) == ["bo@example.com"]
    assert values(detector, min_score=0) == ["Alice", "bo@example.com"]


@pytest.mark.parametrize(
    ("policy", "named"),
    [
        ({"min_scor": 1}, "min_scor"),
        ({"kinds": ["emial"]}, "emial"),
        ({"kinds": "email"}, "kinds"),
        ({"min_score": 80}, "min_score"),
        ({"min_score": {"mail": 0.5}}, "mail"),
        ({"deny": {"My Project": ["x"]}}, "My Project"),
        ({"deny": {"project": [""]}}, "deny"),
        ({"patterns": {"ticket": ["ok", "(?<=secret9)"]}}, r"patterns\.ticket\[1\]"),
        ({"patterns": {"ticket": [r"a\C"]}}, r"\\C"),
        ({"allow_patterns": ["secret9("]}, r"allow_patterns\[0\]"),
        ({"decode": "secret9"}, "argmax, viterbi"),
        ({"biases": {"stay": 1}}, "`stay`"),
        ({"biases": {"background_stay": float("nan")}}, "biases"),
        ({"rules": False, "model": False}, "no detector"),
        ({"kinds": []}, "no detector"),
        ({"kinds": ["private_person"], "model": False}, "no detector"),
    ],
)
def test_a_bad_policy_is_refused_by_name(detector, policy, named, capfd):
    with pytest.raises(PolicyError, match=named) as caught:
        detector.detect("", policy=policy)
    assert "secret9" not in str(caught.value) + capfd.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content", ['rules = false\r\n[deny]\r\nx = ["王"]', '{"rules": false, "deny": {"x": ["王"]}}']
)
def test_files(tmp_path, encoding, content):
    (tmp_path / "policy").write_bytes(content.encode(encoding))
    assert Policy.load(tmp_path / "policy") == Policy(rules=False, deny={"x": ["王"]})


@pytest.mark.parametrize("content", ["a = 1\nsecret9 secret9", '{"a": 1,\nsecret9}', "[secret9]\n[secret9]"])
def test_a_broken_file_is_placed_but_not_quoted(tmp_path, content):
    (tmp_path / "policy").write_text(content)
    with pytest.raises(PolicyError, match="line 2") as caught:
        Policy.load(tmp_path / "policy")
    assert "secret9" not in str(caught.value)
