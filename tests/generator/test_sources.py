import sysconfig
from pathlib import Path

import pytest

from pii_manifests import PiiError
from pii_trainer.synthetic import default_clean_sources, generate
from pii_trainer.synthetic.sources import may_be_personal

pytest.importorskip("faker")
pytestmark = pytest.mark.extras


def write_code(path, marker):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"    {marker}_{n} = compute({n})\n" for n in range(60)))


def test_real_code_appears_clean_and_with_planted_values(tmp_path):
    write_code(tmp_path / "module.py", "real_line")
    found = [e for e in generate(600, 0, [tmp_path]) if "real_line" in e.text]
    assert {bool(e.spans) for e in found} == {True, False}
    assert not any("real_line" in e.text[span.start : span.end] for e in found for span in e.spans)


@pytest.mark.parametrize("name", ["lib.rs", "Main.java", "pip/main.py", "numpy/core.py", "AUTHORS.txt"])
def test_held_out_code_is_never_read(tmp_path, name):
    write_code(tmp_path / name, "held_out")
    write_code(tmp_path / "module.py", "real_line")
    text = "".join(e.text for e in generate(200, 0, str(tmp_path)))
    assert "real_line" in text
    assert "held_out" not in text


def test_a_file_that_is_not_text_is_passed_over(tmp_path):
    (tmp_path / "blob.txt").write_bytes(b"\xff\xfe\n" * 500)
    assert [e.id.rsplit("-")[-1] for e in generate(100, 0, [tmp_path])].count("real") == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Author: someone", True),
        ("# mail bugs to dev@example.org", True),
        ("# Margaret found this case", True),
        ("# after D. Knuth", True),
        ("host = '203.0.113.9'", True),
        ("password = 'swordfish'", True),
        ("host = '127.0.0.1'", False),
        ("password = read_password()", False),
        ("@property\ndef name(self): ...", False),
    ],
)
def test_excerpts_that_may_hold_a_value_are_recognised(text, expected):
    assert may_be_personal(text) is expected


def test_a_missing_source_is_refused_at_once(tmp_path):
    with pytest.raises(PiiError, match="does not exist"):
        generate(1, 0, [tmp_path / "absent"])


def test_default_sources_start_with_the_standard_library():
    sources = default_clean_sources()
    assert sources[0] == Path(sysconfig.get_path("stdlib"))
    assert all(source.is_dir() for source in sources)
    assert {"pip", "numpy"}.isdisjoint(source.name for source in sources)
