"""The benchmark's texts. All are real, and neither the built-in model nor the screen was trained on them."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from benchmarks.quality import real_code
from pii_trainer.datasets import read_rows

# The start of these rows' ids. The screen's training leaves them out.
_SESSIONS = "swe-"
_CONVERSATION_BYTES = 260_000
_CODE_BYTES = 200_000
_PROSE_BYTES = 60_000
_LONGEST_REPEATED_LINE = 40
_PROSE = {
    "English": ("en_wikigold.jsonl.gz", "en_masc_news.jsonl.gz"),
    "Chinese": ("zh_uner_pud.jsonl.gz", "uner_zh_gsdsimp.dev.jsonl"),
}
LANGUAGES = tuple(_PROSE)


def conversation(data: Path) -> list[str]:
    """The turns of SWE-agent's sessions in `data`, with files of pip and NumPy as further tool output.

    Several sessions work on one task, so a long line is dropped when it recurs: a cold run must be cold.
    """
    rows = _texts(data / "unlabelled" / "en_coding_agents.jsonl.gz", _SESSIONS)
    seen: set[str] = set()
    turns = []
    for text in rows:
        lines = [line for line in text.split("\n") if len(line) < _LONGEST_REPEATED_LINE or line not in seen]
        seen.update(lines)
        turns.append("\n".join(lines) + "\n\n")
    room = _CONVERSATION_BYTES - sum(len(turn.encode()) for turn in turns)
    files = list(_files(["pip", "NumPy"], room, seed=1))
    for number, (name, text) in enumerate(files, 1):
        turns.insert(number * len(turns) // (len(files) + 1), f"$ cat {name}\n{text}\n\n")
    return turns


def code() -> str:
    """Source files of Rust, Java, pip and NumPy in equal parts, as far as those are installed."""
    names = [name for name, corpus in real_code.corpora().items() if corpus]
    return "\n".join(text for _, text in _files(names, _CODE_BYTES, seed=2))


def prose(data: Path, language: str) -> str:
    """Wikipedia and news in `language`, from the evaluation sets in `data`."""
    sets = [_texts(data / "eval" / name) for name in _PROSE[language]]
    return "\n".join(_up_to(_PROSE_BYTES, (text for pair in zip_longest(*sets) for text in pair if text)))


def _texts(path: Path, prefix: str = "") -> list[str]:
    return [row["text"] for _, row in read_rows(path) if str(row.get("id", "")).startswith(prefix)]


def _files(names: list[str], size: int, seed: int) -> Iterator[tuple[str, str]]:
    corpora = real_code.corpora()
    for name in names:
        yield from (
            (file.id, file.text) for file in real_code.sample(corpora[name], size // len(names), seed)
        )


def _up_to(size: int, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if size <= 0:
            return
        size -= len(text.encode())
        yield text
