import json

import pytest

from benchmarks.quality import real_code, reports
from benchmarks.quality.__main__ import main
from benchmarks.rules.reports import SETS, load_reports
from pii_trainer.datasets.files import write_rows
from pii_worker import Detector, Span


def spans(text, *values, label="private_person"):
    return [Span(text.rindex(value), text.rindex(value) + len(value), label) for value in values]


@pytest.mark.parametrize(
    ("masked", "faults"),
    [
        (["Ana Ruiz,", " Ana", " Ruiz"], []),
        (["Ana Ruiz,"], ["uncovered 'Ana Ruiz'"]),
        (["Ana Ruiz,", "Ana Rui"], ["uncovered 'Ana Ruiz'"]),
        (["Ana Ruiz,", "Ana Ruiz l"], ["flagged 'left'"]),
    ],
)
def test_the_pass_rule_of_user_reports(masked, faults):
    text = "Ana Ruiz, yes, Ana Ruiz left"
    case = {"text": text, "must_cover": [{"value": "Ana Ruiz"}], "must_not_flag": ["left"]}
    assert reports.faults(case, spans(text, *masked)) == faults


def test_only_names_on_a_line_of_credit_are_excused():
    text = " * @author Ana Ruiz 4417\n */\nclass Walker {}"
    found = [*spans(text, "Ana Ruiz", "Walker"), *spans(text, "4417", label="account")]
    assert [real_code.is_credit(text, span) for span in found] == [True, False, False]


def test_each_set_is_scored_on_the_kinds_that_it_labels(tmp_path, capsys):
    for name in ("uner_x", "unknown"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"text": "mail ana@example.com"}))
    (tmp_path / "rules.toml").write_text("model = false")
    assert main([str(tmp_path), f"--policy={tmp_path / 'rules.toml'}", "--only", "un"]) == 0
    names_only, everything = capsys.readouterr().out.strip().splitlines()[2:]
    assert names_only.endswith("| 0 of 1 (0.0%) |")
    assert everything.endswith("| 1 of 1 (100.0%) |")


def test_genres_count_names_apart_from_other_values(tmp_path, capsys):
    (tmp_path / "deny.toml").write_text('model = false\n[deny]\nprivate_person = ["Imelda", "Apgar"]')
    assert main([f"--policy={tmp_path / 'deny.toml'}", "--only", "genres"]) == 0
    clinical, mail = capsys.readouterr().out.strip().splitlines()[2:]
    assert clinical.endswith("| 1 of 40 (2.5%) |")
    assert mail == "| mail | 24 | 1 of 72 | 13 of 84 | - |"


def test_names_are_scored_for_each_language(tmp_path, capsys):
    rows = [
        {"text": f"{number}: Ana und Bo", "spans": [{"start": 3, "end": 6, "label": "private_person"}]}
        for number in range(10)
    ]
    write_rows(rows, tmp_path / "de_germeval2014.jsonl.gz")
    (tmp_path / "deny.toml").write_text('model = false\n[deny]\nprivate_person = ["Ana", "Bo"]')
    assert main([str(tmp_path), f"--policy={tmp_path / 'deny.toml'}", "--only", "languages"]) == 0
    row = capsys.readouterr().out.strip().splitlines()[-1]
    assert row.startswith("| German |")
    assert row.endswith("| 0.500 | 1.000 | 0.667 |")


_MISSED, _FLAGGED = "the model misses a name", "the model takes an ordinary word for a value"
UNSOLVED = {
    **dict.fromkeys(["zh-role-name-dev2", "it-surname-first-dev1"], _MISSED),
    **dict.fromkeys(
        ["eponym-filter", "eponym-dev", "eponym-dev3", "ansi-inside-dev", "ko-bank-account-dev1"], _FLAGGED
    ),
}


def marked(case):
    cause = UNSOLVED.get(case["id"])
    return pytest.param(
        case, id=case["id"], marks=[pytest.mark.xfail(reason=cause, strict=True)] * bool(cause)
    )


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.mark.parametrize("case", [marked(case) for name in SETS for case in load_reports(name)])
def test_the_built_in_model_passes_each_reported_case(detector, case):
    assert reports.faults(case, detector.detect(case["text"])) == []


def test_the_letter_of_an_appendix_is_no_initial(detector):
    masked = detector.redact("Ask Ada Okonkwo. See Appendix B. Okonkwo agreed.", style="label").text
    assert masked == "Ask <PRIVATE_PERSON>. See Appendix B. <PRIVATE_PERSON> agreed."


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Apply a Hann window to the signal.", []),
        ("Have Beck sign the waiver before Friday.", ["Beck"]),
        ("I asked Wilson how he feels; Wilson's disease has spread to the liver.", ["Wilson", "Wilson"]),
    ],
)
def test_an_eponym_is_left_alone_but_not_its_namesake(detector, text, names):
    assert [text[span.start : span.end] for span in detector.detect(text)] == names


def test_the_exports_of_a_module_are_no_list_of_people(detector):
    words = ["tril", "triu", "vander", "kron", "ogrid", "mgrid", "nditer", "asinh", "flipud", "matmul"]
    people = ["ines", "ruth", "marek", "tomas", "helga", "imran", "keiko", "pablo", "sanna", "yusuf"]
    text = f"__all__ = {words}\n__all__ += {words}\nowners = {people}\n"
    assert [text[span.start : span.end] for span in detector.detect(text)] == people
