"""The files in `cases/`, through pii-redact and the built-in model."""

import email
import email.policy
import json
import random
import string
from pathlib import Path

import pytest

from pii_worker.commands.redact import main

CASES = Path(__file__).with_name("cases")
TOKEN = "ghp" + "_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=36))


def read(path):
    return path.read_bytes().replace(b"@GITHUB_TOKEN@", TOKEN.encode())


EXPECTED = [json.loads(line) for line in read(CASES / "expected.jsonl").splitlines()]
UNSOLVED = {
    "prose/chat.txt": "the model misses a name in lower-case chat",
}


def marked(case):
    cause = UNSOLVED.get(case["file"])
    marks = [pytest.mark.xfail(reason=cause, strict=True)] if cause else []
    return pytest.param(case, id=case["file"], marks=marks)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for case in EXPECTED:
        path = folder / "in" / case["file"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(read(CASES / case["file"]))
        # One at a time, since the files of a run share their values.
        assert main(["-f", str(path), "-o", str(folder / "out" / case["file"]), "--style", "label"]) == 0
    return folder / "out"


def decoded(path):
    if path.suffix != ".eml":
        return path.read_bytes().decode()
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    bodies = [part.get_content() for part in message.walk() if part.get_content_maintype() == "text"]
    return "\n".join([*map(str, message.values()), *bodies])


@pytest.mark.parametrize("case", [marked(case) for case in EXPECTED])
def test_case(masked, case):
    output = decoded(masked / case["file"])
    assert [value for value in case.get("hide", []) if value in output] == []
    assert [value for value in case.get("keep", []) if value not in output] == []
    assert output == case.get("equals", output)
