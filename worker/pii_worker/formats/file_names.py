"""The names of files, folders and archive members.

A name is read as the words that it stands for: `Ada_Obi-CV.pdf` as "Ada Obi CV". Windows allows no angle
brackets in one, so a placeholder is written `__PRIVATE_PERSON_1__`.
"""

import mimetypes
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from pii_worker import formats
from pii_worker.formats.document import Document, Segment
from pii_worker.formats.parts import split_replacements
from pii_worker.formats.syntax import Replacement, replaced
from pii_worker.text.view import View, edited

Path = tuple[str, ...]

PLACEHOLDER = re.compile(r"__([A-Z](?:_?[A-Z0-9a-f]){0,80})__")

_LETTER = r"[^\W\d_]"
# An address keeps its signs, and a number those between its digits.
_BETWEEN_WORDS = re.compile(
    rf"{PLACEHOLDER.pattern}|([A-Za-z0-9][\w.+-]{{0,63}}@[A-Za-z0-9.-]+)"
    rf"|(?<={_LETTER})(?:[.+-]|%20)(?={_LETTER})|(?<![\dA-Z])_|_(?!\d)|(?<=[a-z]{{2}})(?=[A-Z][a-z])"
)
_FORBIDDEN = re.compile(r'[:"/\\|?*\0-\x1f]')
_LONGEST_BYTES = 255
# Python's own table, so that the result does not depend on the machine's.
_MEDIA_TYPES = mimetypes.MimeTypes().types_map[True]
_TEXT_SUFFIXES = (".log", ".env", ".md", ".sql", ".yaml", ".yml", ".toml", ".ini")


def is_text_suffix(suffix: str) -> bool:
    """Whether a file with `suffix` claims to be text."""
    return suffix in _TEXT_SUFFIXES or _MEDIA_TYPES.get(suffix, "").startswith("text/")


def split_suffixes(name: str) -> tuple[str, str]:
    """`name`, cut before the suffixes that say its format, which must not vanish into a placeholder."""
    stem = name
    for _ in range(3):
        shorter, dot, last = stem.rpartition(".")
        suffix = (dot + last).lower()
        if shorter and (formats.by_suffix(suffix) or suffix in (*_MEDIA_TYPES, *_TEXT_SUFFIXES, ".gz")):
            stem = shorter
    return stem, name[len(stem) :]


class Paths:
    """`paths` as a `document` with a line for each distinct name, or with none unless they `are_read`."""

    def __init__(self, paths: Iterable[Path], *, are_read: bool = True) -> None:
        self._paths = list(dict.fromkeys(path[:end] for path in paths for end in range(1, len(path) + 1)))
        self._words = {path[-1]: _words(split_suffixes(path[-1])[0]) for path in self._paths if are_read}
        texts = [view.text for view in self._words.values()]
        self._starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        self._names = list(self._words)
        segments = [
            Segment(at, at + len(text)) for at, text in zip(self._starts, texts, strict=False) if text
        ]
        self.document = Document("\n".join(texts), segments, [])

    def name_at(self, offset: int) -> str:
        """The name that `document` shows at `offset`."""
        return self._names[bisect_right(self._starts, offset) - 1]

    def renamed(self, replacements: Sequence[Replacement]) -> dict[Path, Path]:
        """Each path, and each folder above one, with `replacements` made. No two become the same."""
        changes = zip(self._words.items(), split_replacements(replacements, self._starts), strict=False)
        stems = {name: _masked_stem(name, view, its) for (name, view), its in changes if its}
        # Some file systems ignore letter case. A name that is not masked has the first claim.
        taken = {(path[:-1], path[-1].casefold()) for path in self._paths if path[-1] not in stems}
        repeats: Counter[tuple[Path, str]] = Counter()
        renamed: dict[Path, Path] = {(): ()}
        for path in self._paths:
            folder, name = path[:-1], path[-1]
            if name in stems:
                stem, suffixes = stems[name], split_suffixes(name)[1]
                name = first = _fitted(stem, suffixes)
                while (folder, name.casefold()) in taken:
                    repeats[folder, first] += 1
                    name = _fitted(stem, f" ({repeats[folder, first] + 1}){suffixes}")
                taken.add((folder, name.casefold()))
            renamed[path] = (*renamed[folder], name)
        return renamed


def _words(stem: str) -> View:
    matches = (match for match in _BETWEEN_WORDS.finditer(stem) if not match[2])
    return edited(View(stem), ((*one.span(), f"<{one[1]}>" if one[1] else " ") for one in matches))


def _masked_stem(name: str, words: View, replacements: Sequence[Replacement]) -> str:
    stem = replaced(
        split_suffixes(name)[0],
        (
            (*words.to_original(start, end), _FORBIDDEN.sub("_", re.sub("[<>]", "__", new)))
            for start, end, new in replacements
        ),
    )
    return stem if stem.strip(". ") else "_"


def _fitted(stem: str, ending: str) -> str:
    room = _LONGEST_BYTES - len(ending.encode(errors="replace"))
    while len(stem.encode(errors="replace")) > room:
        stem = stem[: min(len(stem) - 1, room)]
    return stem + ending
