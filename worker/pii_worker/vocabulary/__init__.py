"""What the detectors know of language, each fact once.

| File | Holds |
|---|---|
| `terms.toml` | what each language calls a password, a phone, an account and so on |
| `clues.toml` | the words that say what the number after them is |
| `field_names.toml` | the names of columns and keys |
| `words.toml` | shorter lists, such as titles and the accounts that are nobody's |
| `ordinary_words.txt` | English words that are no name or secret by themselves |
| `public_figures.txt`, `software*.txt`, `eponyms.toml` | the names that are left alone |

The other files, and the rules' patterns, take terms in as `<<password>>` or, by language, `<<password.de>>`.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
_REFERENCE = re.compile(r"<<([\w.]+)>>")
_LONGEST_PLAIN_NUMBER = 4


@cache
def terms(name: str) -> tuple[str, ...]:
    """The terms for a thing in every language, as "password", or in some, as "password.de.fr"."""
    thing, *languages = name.split(".")
    by_language = _terms()[thing]
    listed = (
        term.strip() for language in languages or by_language for term in by_language[language].split(",")
    )
    return tuple(dict.fromkeys(listed))


def phrases(listed: str) -> list[str]:
    """The entries of a list that is divided by commas, with the terms that it refers to."""
    written_out = _REFERENCE.sub(lambda reference: ",".join(terms(reference[1])), listed)
    return [phrase.strip() for phrase in written_out.split(",")]


def pattern(name: str) -> str:
    """The `terms` called `name` as alternatives, for `re` and RE2. An underscore may stand for a space."""
    return "|".join(
        term.replace(" ", "[ _]").replace("'", "['’]") for term in sorted(terms(name), key=len)[::-1]
    )


@cache
def words(name: str) -> frozenset[str]:
    """One of the lists in `words.toml`. A term of several words gives its last."""
    written_out = _REFERENCE.sub(
        lambda reference: " ".join(term.split()[-1] for term in terms(reference[1])), _word_lists()[name]
    )
    return frozenset(written_out.split())


def is_ordinary(value: str) -> bool:
    """Whether `value` is a common English word, a default account's name or a small number."""
    if value.isdigit():
        return len(value) <= _LONGEST_PLAIN_NUMBER
    return value.isalpha() and value.lower() in _ordinary_words()


def read_table(name: str) -> dict[str, Any]:
    """The parsed file `{name}.toml`."""
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))


def read_lines(name: str) -> list[str]:
    """The lines of the file `{name}.txt`, without its comments."""
    lines = (_FOLDER / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def _terms() -> dict[str, dict[str, str]]:
    return read_table("terms")


@cache
def _word_lists() -> dict[str, str]:
    return read_table("words")


@cache
def _ordinary_words() -> frozenset[str]:
    return frozenset(" ".join(read_lines("ordinary_words")).split())
