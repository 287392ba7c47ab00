"""The notation of the data files, parsed into trees.

{name} {name2}   a slot, for the first or another person; {en.name} takes it from that language
[a|b|]           one of several texts, which may hold slots
{#4} {x8-12}     that many characters from one of ALPHABETS
{1..28} {01..12} a number, padded if the lower bound is
\\n \\t \\{ \\[ \\\\   a line break, a tab, and the literal characters
\\_               a space, where a plain one would be taken for part of a separator
"""

import re
import string
from dataclasses import dataclass

ALPHABETS = {
    "#": string.digits,
    "a": string.ascii_lowercase,
    "A": string.ascii_uppercase,
    "x": "0123456789abcdef",
    "X": "0123456789ABCDEF",
    "y": string.ascii_lowercase + string.digits,
    "Y": string.ascii_uppercase + string.digits,
    "z": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "p": string.ascii_letters + string.digits + "!@#$%^&*_-+" * 2,
    "s": "!!!!@@##$$%&*_",
}

_ESCAPES = {"n": "\n", "t": "\t", "_": " "}
_TOKEN = re.compile(
    r"\\(?P<escape>[nt_{\[\\])"
    rf"|\{{(?P<alphabet>[{''.join(ALPHABETS)}])(?P<shortest>\d+)(?:-(?P<longest>\d+))?\}}"
    r"|\{(?P<low>\d+)\.\.(?P<high>\d+)\}"
    r"|\{(?:(?P<language>en|zh)\.)?(?P<slot>[a-z][a-z_]+)(?P<person>[234])?\}"
    r"|\[(?P<options>[^\[\]]*\|[^\[\]]*)\]"
)


@dataclass(frozen=True, slots=True)
class Slot:
    """A word list or computed value, perhaps of another language or for another person."""

    name: str
    language: str | None
    person: int | None


@dataclass(frozen=True, slots=True)
class Run:
    """Random characters from an alphabet."""

    alphabet: str
    shortest: int
    longest: int


@dataclass(frozen=True, slots=True)
class Number:
    """A random whole number, padded with zeros to `width`."""

    low: int
    high: int
    width: int


@dataclass(frozen=True, slots=True)
class Choice:
    """One of several templates."""

    options: "tuple[Template, ...]"


Node = str | Slot | Run | Number | Choice
Template = tuple[Node, ...]


def parse(source: str) -> Template:
    """The tree of `source`, which is a frame or an entry of a word list."""
    nodes: list[Node] = []
    position = 0
    for match in _TOKEN.finditer(source):
        nodes += [source[position : match.start()], _node(match)]
        position = match.end()
    return tuple(node for node in (*nodes, source[position:]) if node != "")


def _node(match: re.Match[str]) -> Node:
    if escape := match["escape"]:
        return _ESCAPES.get(escape, escape)
    if match["alphabet"]:
        shortest = int(match["shortest"])
        return Run(ALPHABETS[match["alphabet"]], shortest, int(match["longest"] or shortest))
    if low := match["low"]:
        return Number(int(low), int(match["high"]), len(low) if low.startswith("0") else 0)
    if match["slot"]:
        return Slot(match["slot"], match["language"], int(match["person"]) if match["person"] else None)
    return Choice(tuple(parse(option) for option in match["options"].split("|")))
