"""The text of a page, with the place of each character."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pii_worker.formats.document import Segment
from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.pages.lines import Box, Glyph, Line, find_lines
from pii_worker.formats.pages.tables import Tables
from pii_worker.formats.syntax import Replacement
from pii_worker.text.characters import UNSPACED

_SHORTEST_WRAPPED = 24
_UNSPACED = re.compile(f"[{UNSPACED}，。、；：]")
_PIECE_OF_ADDRESS = re.compile(r"[a-z0-9._+@-]+")
_MOST_SLANT = 5
_NOWHERE = (np.nan,) * 7


class Mark(NamedTuple):
    """A word that stays, or if it `is_mask`, a place to paint over and what to write there.

    A word that `lacks_font` could not be drawn here, and is left to the viewer.
    """

    text: str
    box: Box
    angle: float
    is_mask: bool
    ends_word: bool = True
    lacks_font: bool = False


class PageText(NamedTuple):
    """Cells are parted by tabs. A line that only ran out of room is joined to the next.

    Attributes:
        places: For each character, its box, its angle, and the numbers of its word and its line.
        cells: The stretches that stand under a header or a label.
        wraps: What puts the joined lines apart again.
    """

    text: str
    places: NDArray[np.float32]
    cells: list[Segment]
    wraps: list[Replacement]

    def marks(self, replacements: Sequence[Replacement], *, is_exact: bool) -> Iterator[Mark]:
        """The page with `replacements` made. Unless the places are exact, a mask errs on the wide side."""
        masks = np.full(len(self.text), -1)
        for number, (start, end, _) in enumerate(replacements):
            masks[start:end] = number
        shown = np.flatnonzero(~np.isnan(self.places[:, 0]))
        if not len(shown):
            return
        masks, words, lines = masks[shown], self.places[shown, 5], self.places[shown, 6]
        # One upright box around slanting text, such as a watermark, would cover much else.
        is_slanting = np.abs((self.places[shown, 4] + 45) % 90 - 45) > _MOST_SLANT
        groups = np.where(masks < 0, words, np.where(is_slanting, shown, lines))
        cuts = [0, *(np.flatnonzero((np.diff(groups) != 0) | (np.diff(masks) != 0)) + 1).tolist(), len(shown)]
        unwritten = {number: new for number, (_, _, new) in enumerate(replacements)}
        for first, after in pairwise(cuts):
            start, end, mask = int(shown[first]), int(shown[after - 1]) + 1, int(masks[first])
            ends_word = after == len(shown) or bool(words[after] != words[after - 1])
            if mask >= 0 and not is_exact:
                first -= bool(first and words[first - 1] == words[first])
                after += not ends_word
            places = self.places[shown[first:after]]
            left, top = places[:, :2].min(axis=0).tolist()
            right, bottom = places[:, 2:4].max(axis=0).tolist()
            text = self.text[start:end] if mask < 0 else unwritten.pop(mask, "")
            if mask < 0 and ends_word and text[-1].isalpha() and self.text[end : end + 1].islower():
                text += "-"  # The word goes on in the next line.
            yield Mark(text, (left, top, right, bottom), float(places[0, 4]), mask >= 0, ends_word)


def read_page(glyphs: Sequence[Glyph], tables: Tables, fields: Sequence[tuple[Box, str]] = ()) -> PageText:
    """The text of `glyphs`. `fields` are the boxes of a form, each with its name."""
    lines = find_lines(glyphs)
    joints = [_joint(lines, index) for index in range(len(lines) - 1)] + ["\n"]
    headings = tables.headings(lines)
    characters: list[str] = []
    places: list[tuple[float, ...]] = []
    cells: list[Segment] = []
    wraps: list[Replacement] = []

    def add(text: str) -> None:
        characters.extend(text)
        places.extend([_NOWHERE] * len(text))

    for number, (line, joint) in enumerate(zip(lines, joints, strict=False)):
        start = len(characters)
        for word in line.words:
            # A footnote's number must not become part of the name or the number before it.
            add(" " * (word is not line.words[0]) + "[" * word.is_raised)
            first = len(characters)
            characters += [glyph.character for glyph in word.glyphs]
            places += [(*glyph.box, glyph.angle, first, number) for glyph in word.glyphs]
            add("]" * word.is_raised)
        heading = _field_heading(line, fields, headings.get(line, NO_HEADING))
        if heading.keys and number and not joints[number - 1] and cells and cells[-1].end == start:
            cells[-1] = cells[-1]._replace(end=len(characters))
        elif heading.keys:
            cells.append(Segment(start, len(characters), (), *heading))
        if joint in ("", " "):
            if not joint and _is_hyphenated(line, lines[number + 1]):
                # The hyphen is left out of the text, and is painted with the letter before it.
                del characters[-1]
                hyphen, letter = places.pop(), places.pop()
                places.append(
                    (*map(min, letter[:2], hyphen[:2]), *map(max, letter[2:4], hyphen[2:4]), *letter[4:])
                )
                cells = [
                    *cells[:-1],
                    *(one._replace(end=min(one.end, len(characters))) for one in cells[-1:]),
                ]
            else:
                wraps.append((len(characters), len(characters) + len(joint), "\n"))
        add(joint)
    text = "".join(characters).removesuffix("\n")
    return PageText(text, np.array(places[: len(text)], np.float32).reshape(-1, 7), cells, wraps)


def _joint(lines: Sequence[Line], index: int) -> str:
    """What stands between a line and the next."""
    line, following = lines[index], lines[index + 1]
    if line.is_beside(following):
        return "\t"
    if not line.is_above(following):
        return "\n"
    if _is_hyphenated(line, following) or _cuts_address(line, following):
        return ""
    neighbours = [one.end for one in lines[max(0, index - 1) : index] if one.is_above(line)]
    first = following.words[0]
    is_unspaced = _UNSPACED.match(line.text[-1]) and _UNSPACED.match(following.text[0])
    # In vertical writing, each character is a line.
    if is_unspaced and (len(line.text) == 1 or len(line.text) > _SHORTEST_WRAPPED / 2):
        return "" if line.end + 2 * line.size > max([following.end, *neighbours]) else "\n"
    room = max([following.end, *neighbours]) - line.end
    is_full = room < max(first.end - first.start + line.size, (line.end - line.start) / 4)
    is_prose = len(line.text) >= _SHORTEST_WRAPPED and len(line.words) > 3
    is_labelled = ":" in " ".join(following.text.split()[:3]) and ":" in line.text
    return " " if is_full and is_prose and not is_labelled else "\n"


def _is_hyphenated(line: Line, following: Line) -> bool:
    word = line.text.rpartition(" ")[2]
    return len(word) > 2 and word[-1] == "-" and word[-2].isalpha() and following.text[0].islower()


def _cuts_address(line: Line, following: Line) -> bool:
    """In a narrow cell, an email address is cut wherever the room ends."""
    head, tail = line.text.rpartition(" ")[2], following.text.partition(" ")[0]
    if (head + tail).count("@") != 1 or not _PIECE_OF_ADDRESS.fullmatch(head.lower() + tail):
        return False
    return head.endswith("@") or (head == line.text and tail == following.text)


def _field_heading(line: Line, fields: Sequence[tuple[Box, str]], heading: Heading) -> Heading:
    left, top, right, bottom = line.words[-1].glyphs[0].box
    x, y = (left + right) / 2, (top + bottom) / 2
    names = [name for box, name in fields if box[0] <= x <= box[2] and box[1] <= y <= box[3]]
    return Heading((*heading.keys, *names[:1]), None) if names else heading
