"""A file behind a gutter gives the result of the file itself, and the gutter stays as it is."""

import json

import pytest

from pii_worker import Detector, Text
from pii_worker.text.view import make_view

KEY = "\n".join(["Zm9yIHRoZSB0ZXN0cyBvbmx5OiBub3QgYSByZWFsIGtleSwgYW5kIG5ldmVyIHdh", "cyBvbmUgYXQgYWxs"])
FILES = {
    "csv": ("last_name,desk,pin\nMoss,4,7301\nLake,9,2845\nFrost,2,9037", ["Moss", "Frost", "7301", "9037"]),
    "one column": ("surname\nMoss\nLake\nFrost\nStone", ["Moss", "Stone"]),
    "yaml": ("env:\n  - name: DB_PASSWORD\n    value: fernhollow\n  - name: MODE", ["fernhollow"]),
    "env": ("MODE=dev\nSMTP_PASSWORD=fernhollow\nPORT=25", ["fernhollow"]),
    "json": ('{\n  "passwords": [\n    "fernhollow",\n    "mosswick"\n  ]\n}', ["fernhollow", "mosswick"]),
    "sql": ("INSERT INTO t (flat, surname) VALUES\n  ('a', 'Moss'),\n  ('b', 'Lake');", ["Moss", "Lake"]),
    "pem": (f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----", KEY.split()),
}
GUTTERS = {
    "cat -n": ("", "{:6}\t"),
    "arrow": ("", "{:6}→"),
    "tab": ("", "{}\t"),
    "bar": ("", "{:3} | "),
    "grep": ("", "{}:"),
    "grep -r": ("", "src/data.txt:{}:"),
    "diff": ("--- /dev/null\n+++ b/data.txt\n@@ -0,0 +1,9 @@\n", "+"),
    "quote": ("", "> "),
}


@pytest.fixture(scope="module")
def detector():
    return Detector(policy={"model": False})


def redact(detector, text, format):
    if format is None:
        result = detector.redact(text)
        return result.text, result.vault
    body = json.dumps({"messages": [{"role": "user", "content": text}]})
    result = detector.redact(Text(body, format=format))
    return json.loads(result.text)["messages"][0]["content"], result.vault


@pytest.mark.parametrize("format", [None, "json", "chat"])
@pytest.mark.parametrize("gutter", GUTTERS)
@pytest.mark.parametrize("name", FILES)
def test_values_are_masked_and_the_lines_restore_without_their_gutter(detector, name, gutter, format):
    (content, values), (heading, prefix) = FILES[name], GUTTERS[gutter]
    lines = content.split("\n")
    prefixes = [prefix.format(number) for number in range(1, len(lines) + 1)]
    masked, vault = redact(detector, heading + "\n".join(map(str.__add__, prefixes, lines)), format)
    assert [value for value in values if value in masked] == []
    shown = masked.removeprefix(heading).split("\n")
    assert [line[: len(its)] for line, its in zip(shown, prefixes, strict=True)] == prefixes
    assert [vault.restore(line[len(its) :]) for line, its in zip(shown, prefixes, strict=True)] == lines


def test_a_value_in_the_path_is_masked_on_every_line(detector):
    lines = enumerate(FILES["csv"][0].split("\n"), 1)
    masked = detector.redact("\n".join(f"/home/kvarnby/a.csv:{number}:{line}" for number, line in lines)).text
    assert masked.count("/home/<ACCOUNT_1>/a.csv:") == 4


@pytest.mark.parametrize(
    "text",
    [
        "id\tname\n1\tAnn\n2\tBo\n3\tCy",
        "1\tAnn\t4\n2\tBo\t5\n3\tCy\t6",
        "10:30 stand-up\n11:45 review\n12:15 lunch",
        "1-415-555-0132\n2-415-555-0133\n3-415-555-0134",
        "+44 20 7946 0958\n+44 20 7946 0959\n- milk",
        "kim.lee-1984-x@example.org\nbackup.db-2031-05-01",
        "see a.py:12: it fails\nhost:8080:80",
    ],
)
def test_look_alikes_keep_their_first_characters(text):
    assert make_view(text).text == text
