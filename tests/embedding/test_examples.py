"""The example hosts, and the examples in the manual's pages for hosts."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("embedding.md", "chat.md", "redact.md")
GUIDE = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in PAGES)
# A block of code is an example if a block of its output follows.
EXAMPLES = re.findall(r"```(python|js|sh)\n((?:(?!```).)*)```\n\n```text\n(.*?)```", GUIDE, re.DOTALL)


def node():
    return shutil.which("node") or pytest.skip("needs Node.js")


@pytest.fixture(params=["node-plain/host.mjs", "node-jsonrpc/host.js"])
def host(request):
    script = ROOT / "examples" / request.param
    if script.with_name("package.json").exists() and not script.with_name("node_modules").exists():
        pytest.skip(f"needs `npm install` in {script.parent.name}")
    command = [node(), script, sys.executable]
    return lambda *arguments: subprocess.run(
        [*command, *arguments], capture_output=True, encoding="utf-8", timeout=120
    )


def test_a_host_masks_a_prompt_and_restores_the_streamed_reply(host, model):
    done = host("-m", "pii_worker", "--manifest", model)
    assert done.stdout.splitlines() == [
        "found email: ada@example.org",
        "found payment_card: 4111 1111 1111 1111",
        "sent: 🎉 Send the draft to <EMAIL_1>, and charge <PAYMENT_CARD_1>.",
        "shown: Done: 🎉 Send the draft to ada@example.org, and charge 4111 1111 1111 1111.",
    ]
    assert (done.returncode, done.stderr) == (0, "")


def test_a_host_sends_nothing_if_the_worker_dies(host):
    done = host("-Sc", "import sys; sys.stdin.buffer.read(1)")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("failed: ")


def test_every_program_in_the_guide_is_run():
    programs = [language for language, _, _ in EXAMPLES if language != "sh"]
    assert programs and programs == re.findall(r"```(python|js)\n", GUIDE)


@pytest.mark.parametrize(("language", "code", "output"), EXAMPLES, ids=[one[0] for one in EXAMPLES])
def test_an_example_in_the_guide_prints_what_it_says(language, code, output, tmp_path):
    if language == "js":
        shutil.copy(ROOT / "examples" / "node-plain" / "worker.mjs", tmp_path)
        command = [node(), "--input-type=module", "-e", code]
    elif language == "sh":
        command = [shutil.which("sh") or pytest.skip("needs a POSIX shell"), "-ec", code]
    else:
        command = [sys.executable, "-X", "utf8", "-c", code]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert (done.stdout, done.stderr, done.returncode) == (output, "", 0)
