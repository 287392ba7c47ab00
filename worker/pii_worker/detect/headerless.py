"""Finding the columns of names in a table that has no header.

Alone in its cell, "Stone" or "Hope" is just a word. So the model is shown a sample of each column of
capitalised words under the header "name". That makes names of some towns and colours too, but not of nearly
all. Where a column of single names has a neighbour that is in doubt, the two are read together.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from pii_worker.detect.columns import Plan, winner
from pii_worker.detect.detection import Column
from pii_worker.detect.merge import Rank
from pii_worker.detect.reading import Reader, Request
from pii_worker.detect.sampling import reported, spread_over
from pii_worker.detect.views import Part
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Span
from pii_worker.vocabulary import field_names

_WORDS = re.compile(r"[^\W\d_]+(?:[ ,.'’-]{1,2}[^\W\d_]+){0,3}\.?")
_HEADER = "name"
_NEARLY_ALL, _SOME = 0.7, 0.3
# A separator, with the quotes, padding or tags of a cell around it.
_BETWEEN_CELLS = re.compile(r"""[\s"']*[\t,;|│][\s"']*|</td>\s*<td[^<>]*>|\s+""")


def find_names(plan: Plan, reader: Reader, monitor: Monitor) -> None:
    """Report those of `plan`'s undecided columns that lack a header and hold names."""
    columns = list(filter(_may_be_names, _unnamed(plan))) if plan.uses_model else []
    votes = [_votes([(value,) for value in column], reader, monitor) for column in columns]
    verdicts = [winner(its, more_than=_NEARLY_ALL) for its in votes]
    likely = [winner(its, more_than=_SOME) for its in votes]
    pairs = [pair for pair in pairwise(range(len(columns))) if all(likely[index] for index in pair)]
    paired: set[int] = set()
    # A name has two parts, so the column beside both is a town or a department.
    for left, right in sorted(pairs, key=lambda pair: not all(verdicts[index] for index in pair)):
        if paired.isdisjoint((left, right)) and (rows := _side_by_side(plan, columns[left], columns[right])):
            like = verdicts[left] and verdicts[right]
            if not like and (verdicts[left] or verdicts[right]):
                like = winner(_votes(rows, reader, monitor), more_than=_NEARLY_ALL)
            if like:
                verdicts[left] = verdicts[right] = like
                paired |= {left, right}
    for column, like in zip(columns, verdicts, strict=True):
        if like:
            plan.report(column, like, Rank.INFERRED)
            _read_supposed_header(plan, _keys(column))


def _unnamed(plan: Plan) -> list[Column]:
    """A first row of plain words is taken for a header. If none is a known name, it may be data."""
    columns = [column for column in plan.undecided if not _keys(column) or _keys(column)[-1].istitle()]
    if any(map(_keys, columns)):
        headers = {key for keys in {cell.keys for cell in plan.viewed.document.segments} for key in keys}
        if any(map(field_names.topic, headers)):
            return [column for column in columns if not _keys(column)]
    return columns


def _keys(column: Column) -> tuple[str, ...]:
    return next(iter(column.values()))[0].keys


def _read_supposed_header(plan: Plan, keys: tuple[str, ...]) -> None:
    text = plan.viewed.document.text
    headers = (one for one in plan.viewed.document.segments if one.role == "name") if keys else ()
    plan.to_read[_HEADER, True] += [one for one in headers if text[one.start : one.end] == keys[-1]]


def _may_be_names(column: Column) -> bool:
    sample = spread_over(list(column))
    fitting = [value for value in sample if _WORDS.fullmatch(value) and not value.islower()]
    return len(fitting) > _NEARLY_ALL * len(sample)


def _side_by_side(plan: Plan, left: Column, right: Column) -> list[tuple[str, str]]:
    """The pairs in which a value of `right` directly follows one of `left`, if most are single words."""
    text = plan.viewed.document.text
    cells = sorted(
        (cell.start, cell.end, side, value)
        for side, column in enumerate((left, right))
        for value, its in column.items()
        for cell in its
    )
    rows = [
        (first, second)
        for (_, end, side, first), (start, _, other_side, second) in pairwise(cells)
        if side < other_side and _BETWEEN_CELLS.fullmatch(text, end, start)
    ]
    is_split = 2 * sum(" " not in first + second for first, second in rows) > len(rows)
    return list(dict.fromkeys(rows)) if is_split else []


def _votes(rows: Sequence[tuple[str, ...]], reader: Reader, monitor: Monitor) -> list[Span | None]:
    """For each of a sample of `rows`, a span if the model sees a name in every cell."""
    sample = spread_over(rows)
    findings = reader.read([Request(Part.of(", ".join(row)), _HEADER) for row in sample], monitor)
    votes = []
    for row, found in zip(sample, findings, strict=True):
        names = [span for span in reported(found, reader.policy) if span.label == "private_person"]
        is_whole = (
            names and names[0].start < len(row[0]) and names[-1].end > len(", ".join(row)) - len(row[-1])
        )
        votes.append(names[0] if is_whole else None)
    return votes
