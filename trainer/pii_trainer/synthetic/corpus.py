"""The data files, loaded: word lists, frames and record fields."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .template import Choice, Slot, Template, parse

DATA = Path(__file__).parent / "data"
# These have frames for everyday sentences and forms only. Code and records are written in the first two.
FURTHER_LANGUAGES = ("de", "fr", "es", "pt", "it", "nl", "ru", "ja", "ko")
LANGUAGES = ("en", "zh", *FURTHER_LANGUAGES)
UNSPACED_LANGUAGES = ("zh", "ja")
_WEIGHT = re.compile(r"(\d+)\* ")


@dataclass(frozen=True, slots=True)
class WordList:
    """What a slot may become. With a `kind`, the whole result is one span of that kind."""

    entries: tuple[Template, ...]
    kind: str | None


@dataclass(frozen=True, slots=True)
class Field:
    """A record's field: its possible names, in lower-case words, and its value."""

    keys: tuple[str, ...]
    value: Template
    personal: bool


Words = Mapping[str, WordList]


@dataclass(frozen=True, slots=True)
class Corpus:
    """Everything that examples are made from."""

    words: Mapping[str, Words]  # by language
    frames: Mapping[tuple[str, bool], tuple[Template, ...]]  # by folder, and whether they hold a value
    fields: Mapping[str, tuple[Field, ...]]  # by the subject of the record


def lines_of(path: Path) -> Iterator[str]:
    """The lines of the data file at `path`, without comments and empty lines."""
    lines = path.read_text(encoding="utf-8").split("\n")
    return (line for line in lines if line and not line.startswith(";;"))


@cache
def load_corpus() -> Corpus:
    """Every data file. A word list that a language lacks is taken from English."""
    english = _read_words("en")
    words = {"en": english, "zh": english | _read_words("zh")}
    shared = english | _read_words("shared")
    words |= {language: shared | _read_words(language) for language in FURTHER_LANGUAGES}
    frames: dict[tuple[str, bool], list[Template]] = {}
    for path in sorted(DATA.glob("frames/*/*.txt")):
        for frame in map(parse, lines_of(path)):
            frames.setdefault((path.parent.name, _is_personal(frame, english)), []).append(frame)
    fields = {
        path.stem: tuple(_field(line, english) for line in lines_of(path))
        for path in sorted(DATA.glob("fields/*.txt"))
    }
    return Corpus(words, {key: tuple(found) for key, found in frames.items()}, fields)


def _read_words(language: str) -> dict[str, WordList]:
    """`@slot [kind]` opens a list. ` | ` or a line break ends an entry, and `3* ` weights it."""
    lists: dict[tuple[str, str], list[Template]] = {}
    for path in sorted(DATA.glob(f"words/{language}/*.txt")):
        for line in lines_of(path):
            if line.startswith("@"):
                name, _, kind = line[1:].partition(" ")
                entries = lists.setdefault((name, kind), [])
                continue
            for entry in line.split(" | "):
                weight = _WEIGHT.match(entry)
                entries += [parse(entry[weight.end() :])] * int(weight[1]) if weight else [parse(entry)]
    return {name: WordList(tuple(entries), kind or None) for (name, kind), entries in lists.items()}


def _field(line: str, words: Words) -> Field:
    keys, _, source = line.partition(" = ")
    value = parse(source)
    return Field(tuple(keys.split(", ")), value, _is_personal(value, words))


def _is_personal(template: Template, words: Words) -> bool:
    """Whether it holds a labelled slot. A list without a kind is all clean or all personal."""
    for node in template:
        if isinstance(node, Choice) and any(_is_personal(option, words) for option in node.options):
            return True
        listed = words.get(node.name) if isinstance(node, Slot) else None
        if listed and (listed.kind or _is_personal(listed.entries[0], words)):
            return True
    return False
