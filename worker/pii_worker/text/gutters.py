"""Finding what a tool puts before each line of a file: line numbers, grep's prefixes, a diff's signs, quotes.

The view reads past a gutter, so that formats, rules and the model see the file itself, and masks leave it
where it stands. A wrong yes would hide a table's first column or a phone number's plus sign. So a form that
ordinary text has too counts only in a run of lines that bears it out.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from pii_worker.text.escapes import Rewrite

HUNK = "@@ -1 +1 @@\n"
"""Put before lines with a diff's signs, it shows them for what they are."""

# A tool's output may be the value of a JSON key.
_LINE_START = r"""(?:^|(?<=")(?:(?<=":[ ]")|(?<=":")))"""
_PATH = r"(?=[^\s:]{0,200}[./][A-Za-z_])[^\s:\"'<>=,(){}|]{1,200}?"
PATH_AND_NUMBER = re.compile(rf"{_LINE_START}(?P<path>{_PATH})(?::\d{{1,6}}:|-\d{{1,6}}-)", re.MULTILINE)
_GUTTER = re.compile(
    rf"""{_LINE_START}
        (?: (?P<sure> [ ]{{0,6}}\d{{1,6}}→ | (?=[ \d]{{6}}\t)[ ]+\d+\t )
            | (?P<quote> >(?:[ ]?>){{0,9}} (?:[ ]|(?=\r?$)) )
            | (?P<numbered> [ ]{{0,6}} (?P<number>\d{{1,6}}) (?P<mark>[\t:-]|[ ]?[|│][ ]?) )
            | (?P<grep> {PATH_AND_NUMBER.pattern} ) )""",
    re.MULTILINE | re.VERBOSE,
)
_HUNK = re.compile(
    r"@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@.*\n((?:(?!--- .*\n\+\+\+ )[-+ \\].*\n?|\r?\n(?=[-+ ]))++)"
)
_SIGN = re.compile(r"^[-+ ]", re.MULTILINE)
_TABLE_HEAD = re.compile(r"-\+-|─┼─|FROM stdin;")
_FEWEST_NUMBERED = 3
_REACH = 400


def gutters(text: str) -> Iterator[Rewrite]:
    """Each gutter in `text`. A file's path is kept once, as a line of its own, since it may name someone."""
    done = 0
    for hunk in _HUNK.finditer(text) if "@@ -" in text else ():
        if text[hunk.start() - 1 : hunk.start()] in ("", "\n", '"'):
            yield from _prefixes(text, done, hunk.start())
            yield from ((*sign.span(), "") for sign in _SIGN.finditer(text, *hunk.span(1)))
            done = hunk.end()
    yield from _prefixes(text, done, len(text))


def _prefixes(text: str, start: int, end: int) -> Iterator[Rewrite]:
    for run in _runs(text, start, end):
        if run[0].lastgroup == "grep":
            for path, same in groupby(run, key=lambda gutter: gutter["path"]):
                lines = list(same)
                # Dashes mark the lines around a match. Alone they are part of a key or a date.
                if any(gutter[0].endswith(":") for gutter in lines):
                    yield lines[0].start() + len(path), lines[0].end(), "\n"
                    yield from ((*gutter.span(), "") for gutter in lines[1:])
        elif _is_numbering(text, run) if run[0].lastgroup == "numbered" else not _is_tally(run):
            yield from ((*gutter.span(), "") for gutter in run)


def _runs(text: str, start: int, end: int) -> Iterator[list[re.Match[str]]]:
    """The prefixes of one form on consecutive lines."""
    run: list[re.Match[str]] = []
    for gutter in _GUTTER.finditer(text, start, end):
        # A JSON value such as "2024-03-01" is no number of a line that has one already.
        if run and gutter.lastgroup == "numbered" and text.find("\n", run[-1].end(), gutter.start()) < 0:
            continue
        if run and (
            gutter.lastgroup != run[-1].lastgroup or text.find("\n", run[-1].end()) + 1 != gutter.start()
        ):
            yield run
            run = []
        run.append(gutter)
    if run:
        yield run


def _is_tally(run: list[re.Match[str]]) -> bool:
    """`git shortlog` pads its counts as `cat -n` does, but they do not rise."""
    counts = [int(gutter[0]) for gutter in run if gutter[0].endswith("\t")]
    return counts != sorted(set(counts))


def _is_numbering(text: str, run: list[re.Match[str]]) -> bool:
    """Whether the numbers that open a `run` of lines count those lines, and are no times, dates or cells."""
    steps = [int(b["number"]) - int(a["number"]) for a, b in pairwise(run)]
    marks = {gutter["mark"].strip(" ") for gutter in run}
    if not steps or min(steps) < 1 or marks == {"-"}:
        return False
    if marks <= {":", "-"}:  # grep skips lines.
        figures = sum(text[gutter.end() : gutter.end() + 2].isdigit() for gutter in run)
        return figures < len(run) if set(steps) == {1} else not figures
    if len(run) < _FEWEST_NUMBERED or set(steps) != {1} or len(marks) > 1:
        return False
    # A table's first column may count its rows too. It has further columns, or a header.
    mark, start = marks.pop(), run[0].start()
    rests = (text[gutter.end() : gutter.end() + _REACH].partition("\n")[0].strip() for gutter in run)
    above = text[max(0, start - _REACH) : start].rstrip("\r\n").rpartition("\n")[2]
    return not (all(mark in rest for rest in rests) or mark in above or _TABLE_HEAD.search(above))
