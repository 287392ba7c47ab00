"""The public sets on which names in real text are scored. Never train on them.

Each set is split in two by a hash of its texts. The tuning half sets the threshold for names, so only the
test half says how the model does on new text.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pii_trainer.datasets import Example, read_examples
from pii_trainer.synthetic.variation import PERSON

Half = Literal["tuning", "test"]

# A few sets are far larger than the rest, and would take most of the time.
_MOST_BYTES = {"tuning": 45_000, "test": 120_000}

LANGUAGE_OF = {
    "uner_en_ewt.dev.jsonl": "English",
    "en_tab.jsonl.gz": "English",
    "en_gum.jsonl.gz": "English",
    "en_gentle.jsonl.gz": "English",
    "en_masc_news.jsonl.gz": "English",
    "en_wikigold.jsonl.gz": "English",
    "wnut17.dev.jsonl": "English",
    "uner_zh_gsdsimp.dev.jsonl": "Chinese",
    "zh_uner_pud.jsonl.gz": "Chinese",
    "zh_weibo.jsonl.gz": "Chinese",
    "zh_massive.jsonl.gz": "Chinese",
    "de_germeval2014.jsonl.gz": "German",
    "fr_massive.jsonl.gz": "French",
    "es_meddocan.jsonl.gz": "Spanish",
    "pt_lener_br.jsonl.gz": "Portuguese",
    "it_kind_fiction.jsonl.gz": "Italian",
    "nl_europeana.jsonl.gz": "Dutch",
    "ru_factrueval.jsonl.gz": "Russian",
    "ja_wikinews.jsonl.gz": "Japanese",
    "ko_massive.jsonl.gz": "Korean",
}


def examples(path: Path, half: Half) -> Iterator[Example]:
    """The opening texts of one `half` of the set at `path`, with only their names labelled."""
    room = _MOST_BYTES[half]
    for example in read_examples(path, kinds=[PERSON]):
        content = example.text.encode(errors="replace")
        if room > 0 and zlib.crc32(content) % 2 == (half == "test"):
            room -= len(content)
            yield example
