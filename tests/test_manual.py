"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from pii_worker import Detector
from pii_worker.policy.settings import parse_policy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["README.md", "docs/python.md"])
def test_python_examples(name):
    [example] = blocks(ROOT / name, "python")
    exec(example, {})


def test_the_first_command_prints_what_the_readme_shows():
    text = re.search(r'pii-redact "(.*)"', blocks(PAGES[0], "sh")[0])[1]
    done = subprocess.run(
        [sys.executable, "-m", "pii_worker.commands.redact", text], capture_output=True, text=True
    )
    assert done.stdout == blocks(PAGES[0], "text")[0]


def test_the_example_policy_loads():
    [example] = blocks(ROOT / "docs/policy.md", "toml")
    detector = Detector(policy=parse_policy(example.encode(), "the example"))
    assert [span.label for span in detector.detect("OPS-1234: support@example.com")] == ["ticket"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
