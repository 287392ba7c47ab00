"""The rules beside detect-secrets, on real files with made-up secrets planted in them.

    python -m benchmarks.rules.planted FOLDER... [--list]

The rules find a secret only if a span covers all of it; detect-secrets, if it reports anything on that line.
A report on any other line counts as a false alarm for either, even if the file does hold a secret there.
"""

import argparse
import random
import string
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings

from benchmarks.rules.corpus import sample
from benchmarks.rules.examples import fill, unmark
from pii_worker import rules
from pii_worker.rules.table import load_rules

# Vendors for which detect-secrets has a plugin.
SHARED = {
    "artifactory",
    "aws",
    "discord_bot",
    "github",
    "gitlab",
    "jwt",
    "mailchimp",
    "npm",
    "openai",
    "pypi",
}
SHARED |= {"sendgrid", "slack", "slack_webhook", "square", "stripe", "telegram", "twilio"}
NAMED = ['api_key = "{}"', '"client_secret": "{}",', "export SERVICE_TOKEN={}", "const authToken = '{}';"]
UNNAMED = ['client = Client("{}")', "# it fails with {} since Monday"]
PASSWORDS = ['password = "{}"', '"db_password": "{}",', "DB_PASSWORD={}", 'url = "postgres://app:{}@db/shop"']
TOOLS = ("rules", "detect-secrets", "detect-secrets, no entropy plugins")
PER_FILE = 3


class Planted(NamedTuple):
    group: str
    value: str
    line: str


def invent(rng: random.Random, vendors: dict[str, str]) -> Planted:
    group = rng.choice(["vendors both know", "other vendors", "keys with no prefix", "passwords"])
    if group == "passwords":
        word = rng.choice(["Harbour", "maple", "Quartz", "tundra"]) + str(rng.randrange(10, 9999))
        noise = "".join(rng.choices(string.ascii_letters + string.digits + "!%^*_-", k=rng.randint(10, 20)))
        value, lines = rng.choice([word, noise]), PASSWORDS
    elif group == "keys with no prefix":
        value, lines = fill(rng.choice(["<<hex 32>>", "<<alnum 24>>", "<<base64 40>>"]), rng), NAMED
    else:
        name = rng.choice([name for name in vendors if (name in SHARED) == (group == "vendors both know")])
        value, lines = unmark(fill(vendors[name], rng))[0], NAMED + UNNAMED
    return Planted(group, value, rng.choice(lines).format(value))


def by_rules(lines: list[str], planted: dict[int, Planted]) -> set[int]:
    text = "\n".join(lines)
    reported = set()
    for span in rules.find(text, {"common_secret"}):
        number = text.count("\n", 0, span.start)
        if number not in planted or planted[number].value in text[span.start : span.end]:
            reported.add(number)
    return reported


def by_detect_secrets(path: Path) -> tuple[set[int], set[int]]:
    """The lines reported by all its secret plugins, and by those that do not go by entropy."""
    found = [secret for secret in scan_file(str(path)) if "Public IP" not in secret.type]
    certain = [secret for secret in found if "Entropy" not in secret.type]
    return {secret.line_number - 1 for secret in found}, {secret.line_number - 1 for secret in certain}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--mb", type=float, default=1, help="megabytes to read from each folder")
    parser.add_argument("--list", action="store_true", help="print the misses and false alarms")
    options = parser.parse_args()
    rng = random.Random(0)
    vendors = {rule.name: rule.match[0] for rule in load_rules("vendors")}
    totals: Counter[str] = Counter()
    counts: Counter[tuple[str, str]] = Counter()
    files = [file for folder in options.folders for file in sample(folder, int(options.mb * 1e6), half=1)]
    with tempfile.TemporaryDirectory() as scratch, default_settings() as settings:
        # This filter would send what is found to the vendors, to see whether it works.
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        for path, text in files:
            lines = text.splitlines()
            numbers = sorted(rng.sample(range(len(lines) + PER_FILE), PER_FILE))
            planted = {number: invent(rng, vendors) for number in numbers}
            for number, secret in planted.items():
                lines.insert(number, secret.line)
                totals[secret.group] += 1
            copy = Path(scratch, path.name)
            copy.write_text("\n".join(lines), encoding="utf-8")
            for tool, reported in zip(
                TOOLS, (by_rules(lines, planted), *by_detect_secrets(copy)), strict=True
            ):
                counts.update((tool, planted[n].group if n in planted else "false alarms") for n in reported)
                if options.list:
                    for number in sorted(
                        reported - set(planted) if tool != "rules" else reported ^ set(planted)
                    ):
                        print(f"{tool}: {path.name}: {lines[number].strip()[:120]}")
    print(f"{len(files)} files, {sum(len(text.encode()) for _, text in files) / 1e6:.1f} MB\n")
    print(f"| | planted | {' | '.join(TOOLS)} |\n|---|---|---|---|---|")
    for row in [*sorted(totals), "false alarms"]:
        print(f"| {row} | {totals.get(row, '')} | {' | '.join(str(counts[tool, row]) for tool in TOOLS)} |")


if __name__ == "__main__":
    main()
