"""CPU time of the view and the rules: start-up, short texts, real files and hostile input.

python -m benchmarks.rules.throughput FOLDER...
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.rules.corpus import sample
from benchmarks.rules.examples import fill
from pii_worker import rules
from pii_worker.text.view import make_view

SHORT = {
    "clean": "Could you explain why this loop never ends when the list is empty?",
    "email and phone": "Write to ada@example.com or ring (415) 555-0132 before noon.",
    "password": "DB_PASSWORD=plum4tree",
}
# Each is repeated to fill a text, with fresh random characters in its slots.
HOSTILE = [
    *'a1 .@:-+(="\\密',
    *["x.", "a@", "a@b.", "a@b.cc ", "1.", "1 ", "1-", "a:", "1::", "abcd:", "+1 ", "://a:", "sk-", "eyJ"],
    *["pwd=", 'pwd="', "pwd=a(", "pwd=“", "token=", "pw is ", "pw ", "pw a", "密码", "密码a", "<token "],
    *["curl ", "mysql ", "--password ", "set_", "secret_", "sk-xxxxxx", "<<begin RSA>>", "<<base64 64>>\n"],
    *["<<digits 3>> ", "<<digits 4>> ", "0<<digits 1>> ", "<<digits 9>>,", "<<digits 16>> ", "<<hex 64>>"],
    *["tel <<digits 7>> ", "tel ssn sin nhs bsn acct <<digits 3>> <<digits 3>> <<digits 3>> "],
    *["+4<<digits 1>> <<digits 3>> <<digits 3>> <<digits 2>> <<digits 2>> ", "0<<digits 3>> <<digits 6>> "],
    *["GB<<digits 2>> ", "1.2.3.<<digits 1>> ", "<<base64 64>>"],
    *[
        "one ",
        "seed word ",
        "一",
        "王@",
        "/home/a",
        "7z -p",
        "7z ",
        "PASS a\n",
        "user=a:",
        "born 1",
        "住所市1",
    ],
    *[
        "a=<<base64 24>> ",
        "-----BEGIN CERTIFICATE-----pwd=<<alnum 9>> ",
        "1-",
        "ip-1-2-3-4 ",
        "adresse 1 rue A",
    ],
    *["%41", "%252525", "&amp;", "&#1", "=3D", "=\n", "=?utf-8?q?", "?a=b+", "<b>a</b>", "<b a ", "\x1b[1m"],
    *[
        "zip sshpass -p a1b2 ",
        "curl --auth a:b1c2 ",
        "a 1\n",
        "a 1111 1111\n1111 1111 ",
        "ab-<<alnum 12>>\n",
        "415 472 0132 \n",
    ],
]


def seconds(texts: Sequence[str], rounds: int = 3) -> float:
    """The best of several passes."""
    best = float("inf")
    for _ in range(rounds):
        began = time.process_time()
        for text in texts:
            view = make_view(text)
            for reading in (view, *view.earlier):
                rules.find(reading.text)
        best = min(best, time.process_time() - began)
    return best


def hostile_text(unit: str, size: int) -> str:
    rng = random.Random(0)
    return fill(unit * (size // len(fill(unit, rng))), rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--mb", type=float, default=3, help="megabytes to read from each folder")
    options = parser.parse_args()
    print(f"first call: {seconds([SHORT['clean']], 1) * 1e3:.0f} ms")
    for name, text in SHORT.items():
        print(f"short text, {name}: {seconds([text] * 1000) * 1e3:.1f} µs")
    for folder in options.folders:
        texts = [text for _, text in sample(folder, int(options.mb * 1e6))]
        size = sum(len(text.encode()) for text in texts) / 1e6
        print(
            f"{folder}: {size / seconds(texts, 1):.1f} MB/s at first sight, {size / seconds(texts):.1f} again"
        )
    costs = []
    for unit in HOSTILE:
        small, large = (hostile_text(unit, size) for size in (10_000, 40_000))
        rules.find(small[:500])
        costs.append((*(seconds([text], 1) * 1e6 / len(text.encode()) for text in (large, small)), unit))
    print(f"the slowest of {len(HOSTILE)} hostile texts, in µs per byte at 10,000 and 40,000 characters:")
    for large_cost, small_cost, unit in sorted(costs, reverse=True)[:8]:
        print(f"  {small_cost:5.2f} {large_cost:5.2f}  {unit!r}")


if __name__ == "__main__":
    main()
