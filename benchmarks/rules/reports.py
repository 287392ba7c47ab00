"""Cases written after faults that were reported against other tools. Their expectations are model-labelled.

Each has a `text`, the values that masks `must_cover`, and the strings that they `must_not_flag`. So that no
key is committed, the files hold slots such as `<<hex 32>>`, and `{{base64 TEXT}}` for the base64 of a text.
"""

import base64
import json
import random
import re
from pathlib import Path
from typing import Any

from benchmarks.rules.examples import SLOT, fill

FOLDER = Path(__file__).parents[2] / "tests" / "rules" / "reports"
SETS = ("user-reports", "user-reports-2", "user-reports-3", "coding-agents", "config-secrets")


def load_reports(name: str) -> list[dict[str, Any]]:
    """The cases of the set `name`, one of `SETS`, with their slots filled."""
    cases = [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    for case in cases:
        case["text"] = _filled(case["text"])
        for entry in case["must_cover"]:
            entry["value"] = _filled(entry["value"])
    return cases


def _filled(text: str) -> str:
    """A slot is its own seed, so it reads the same in a text and in its expected values."""
    text = SLOT.sub(lambda slot: fill(slot[0], random.Random(slot[0])), text)
    return re.sub(
        r"(?s)\{\{base64 (.*?)\}\}", lambda plain: base64.b64encode(plain[1].encode()).decode(), text
    )
