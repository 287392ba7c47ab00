"""Judging the columns of a document as wholes, and choosing which cells must be read.

A column is a set of segments that a format grouped: a table's column, or one key in a list of records.

1. **By name.** If the policy's `fields` lists its header, or the header announces a kind and the values fit,
   every value is reported whole, and nothing more is read.
2. **By sample.** The model reads only some cells of a long column: see `sampling`.
3. **By trial.** A column of capitalised words with no header is tried as one of names: see `headerless`.
4. **By vote.** Once everything is read, a column in which most values are one kind is that kind throughout.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse, groupby
from operator import attrgetter

from pii_worker.detect.detection import Column, Detection
from pii_worker.detect.merge import Candidate, Rank, merge
from pii_worker.detect.views import Viewed
from pii_worker.formats.document import Segment
from pii_worker.monitor import Monitor
from pii_worker.policy.compiled import CompiledPolicy
from pii_worker.policy.patterns import Budget
from pii_worker.rules import fields, spelt
from pii_worker.text.spans import Span
from pii_worker.vocabulary import field_names

SAMPLE = 8
"""A column with more distinct values than this is judged by a sample."""
WHOLE_CELL = 0.7
"""A span that takes this share of a cell counts for the cell."""
CODE = re.compile(r"[\W\d_]+(?:[A-Za-z]{1,3}[\W\d_]*)?|[!-~]*\d[!-~]*")

_start = attrgetter("start")
_JUDGED_BY_NAME = 50
_LONGEST_CELL = 100
_LONGEST_NUMBER = 40
_CLUE_REACH = 200
_FEWEST_VOTES = 3
_FULL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_]*(?:[ ,.'-]+[^\W\d_]+){1,3}|[^\W\x00-\x7f]{2,5}")
_NO_PERSON = re.compile(r"[_;:=(){}<>/\\\d]|^[a-z][A-Za-z.-]*$|^[A-Za-z]+-[A-Za-z-]+$")


@dataclass
class Plan:
    """What to do with the segments of one document.

    Attributes:
        found: The values that are reported without being read.
        to_read: The segments to read, by what is read before them and by whether the model reads them too.
        long: The columns that wait to be sampled.
        undecided: The columns that will be put to the vote.
    """

    viewed: Viewed
    uses_model: bool
    found: list[Candidate] = field(default_factory=list)
    to_read: defaultdict[tuple[str | None, bool], list[Segment]] = field(
        default_factory=lambda: defaultdict(list)
    )
    long: list[Column] = field(default_factory=list)
    undecided: list[Column] = field(default_factory=list)

    def report(self, column: Column, like: Span, rank: Rank) -> None:
        """Report every value of `column` whole, with the kind and score of `like`."""
        self.found += _whole(self.viewed, column, like, rank)

    def read(self, column: Column, *, by_model: bool) -> None:
        """Have the cells of `column` read, unless a passage does that already."""
        by_model = by_model and self.uses_model
        if not self.viewed.document.passages and not by_model:
            self.add(chain.from_iterable(column.values()), by_model=False)
            return
        for value, cells in column.items():
            outside = list(filterfalse(self.viewed.in_passage, cells))
            self.add(outside, by_model=by_model and any(map(str.isalnum, value)))
            if len(outside) < len(cells) and _needs_its_key(value):
                inside = filter(self.viewed.in_passage, cells)
                self.add((cell for cell in inside if cell.column and cell.keys), by_model=False)

    def add(self, cells: Iterable[Segment], *, by_model: bool) -> None:
        """Have each of `cells` read after its header."""
        for keys, its in groupby(cells, key=attrgetter("keys")):
            self.to_read[fields.context_for(keys), by_model] += its


def plan(viewed: Viewed, policy: CompiledPolicy, monitor: Monitor) -> Plan:
    """The plan for the segments of `viewed`. Nothing is read yet."""
    result = Plan(viewed, policy.uses_model)
    names: list[Segment] = []
    by_heading = defaultdict[tuple[Hashable, tuple[str, ...]], list[Segment]](list)
    for segment in viewed.document.segments:
        if segment.role != "value":
            names.append(segment)
        elif segment.column is not None:
            by_heading[segment.column, segment.keys].append(segment)
        elif segment.keys or not viewed.in_passage(segment):
            by_heading[range(segment.start, segment.end), segment.keys].append(segment)
    _plan_names(result, names)
    columns = defaultdict[Hashable, list[Segment]](list)
    for (column, keys), cells in by_heading.items():
        columns[column, fields.fields_for(keys), _forced_kind(policy, cells[0])] += cells
    for cells in columns.values():
        monitor.check()
        _plan_column(result, _by_value(viewed, sorted(cells, key=_start)), policy)
    return result


def vote(detection: Detection, _policy: CompiledPolicy, _budget: Budget) -> Detection:
    """The stage that adds the other values of each column in which most are one kind."""
    if not detection.undecided:
        return detection
    kind_at: dict[int, Span] = {}
    for segment, (span, _) in detection.viewed.by_segment(merge(detection.candidates)):
        if span.end - span.start >= WHOLE_CELL * (segment.end - segment.start):
            kind_at[segment.start] = span
    elected: list[Candidate] = []
    for column in detection.undecided:
        if kind_at.keys().isdisjoint(map(_start, chain.from_iterable(column.values()))):
            continue
        if like := winner([_first(kind_at, cells) for cells in column.values()], more_than=0.5):
            elected += _whole(detection.viewed, column, like, Rank.INFERRED)
    return detection.with_more(elected)._replace(undecided=())


def could_name_a_person(name: str) -> bool:
    """Whether a header or a key is worth the model's opinion. `user_id` and "Last name" are not."""
    return len(name) > 1 and not _NO_PERSON.search(name) and field_names.topic(name) is None


def winner(votes: Sequence[Span | None], *, more_than: float) -> Span | None:
    """A span of the kind that over `more_than` of the votes are for, with their lowest score."""
    for kind, count in Counter(span.label for span in votes if span).most_common(1):
        if count > more_than * len(votes):
            score = min(span.score for span in votes if span and span.label == kind)
            return Span(0, 0, kind, score, "repeat")
    return None


def _forced_kind(policy: CompiledPolicy, segment: Segment) -> str | None:
    return policy.field_kind(segment.keys) if policy.has_fields else None


def _by_value(viewed: Viewed, cells: Sequence[Segment]) -> Column:
    column = defaultdict[str, list[Segment]](list)
    for value, cell in zip(map(str.strip, viewed.texts(cells)), cells, strict=True):
        column[value].append(cell)
    return dict(column)


def _plan_names(plan: Plan, names: Sequence[Segment]) -> None:
    """A header or a key may be data after all."""
    for name, segments in _by_value(plan.viewed, names).items():
        may_be_person = could_name_a_person(name)
        if plan.viewed.document.passages and not (may_be_person and " " in name):
            segments = [segment for segment in segments if not plan.viewed.in_passage(segment)]
        plan.to_read[None, may_be_person and plan.uses_model] += segments


def _plan_column(plan: Plan, column: Column, policy: CompiledPolicy) -> None:
    segment = next(iter(column.values()))[0]
    if kind := _forced_kind(policy, segment):
        plan.report(column, Span(0, 0, kind), Rank.POLICY)
    elif not policy.uses_rules:
        plan.read(column, by_model=True)
    elif _is_seed_phrase(column, plan.viewed.document.text, segment):
        plan.report(column, Span(0, 0, "common_secret", fields.SCORE), Rank.RULE)
    else:
        _plan_by_values(plan, _judge_by_name(plan, column, segment.keys, policy), segment, policy)


def _plan_by_values(plan: Plan, column: Column, first: Segment, policy: CompiledPolicy) -> None:
    cells = {value: parts for value, parts in column.items() if _is_short_value(value)}
    if len(cells) < len(column):
        plan.read({value: parts for value, parts in column.items() if value not in cells}, by_model=True)
    if fields.is_about_things(first.keys):
        plan.read({value: cells.pop(value) for value in list(cells) if CODE.fullmatch(value)}, by_model=False)
    elif len(cells) >= _FEWEST_VOTES:
        plan.undecided.append(cells)
    is_doubtful = field_names.topic(fields.context_for(first.keys) or "") == "maybe"
    in_passage = plan.viewed.in_passage(first)
    if len(cells) > SAMPLE and policy.uses_model and (is_doubtful or not in_passage):
        plan.long.append(cells)
        return
    plan.read(cells, by_model=True)
    if is_doubtful and in_passage and first.column:
        # Among tags and brackets the model overlooks names that it sees after a plain "name:".
        names = [cell for value, its in cells.items() if _FULL_NAME.fullmatch(value) for cell in its]
        plan.add(names, by_model=True)


def _is_seed_phrase(column: Column, text: str, first: Segment) -> bool:
    """A wallet's recovery words are harmless one by one, so no rule would flag a single cell."""
    before = text[max(0, first.start - _CLUE_REACH) : first.start]
    return spelt.is_seed_column([value for value, parts in column.items() for _ in parts], before)


def _judge_by_name(plan: Plan, column: Column, keys: tuple[str, ...], policy: CompiledPolicy) -> Column:
    """Returns what is left to read."""
    for named in fields.fields_for(keys):
        like = Span(0, 0, named.kind, fields.SCORE)
        if not policy.is_wanted(like):
            continue
        values = [value for value in column if not fields.is_blank(value)]
        tried = values[:_JUDGED_BY_NAME]
        if 3 * sum(map(named.may_hold, tried)) < len(tried):
            values = list(filter(named.may_hold, values))
        plan.report({value: column[value] for value in values}, like, Rank.RULE)
        reported = set(values)
        column = {value: parts for value, parts in column.items() if value not in reported}
    return column


def _is_short_value(value: str) -> bool:
    return len(value) <= _LONGEST_CELL and not fields.is_blank(value)


def _needs_its_key(value: str) -> bool:
    """Rules take a number for an ID only after a clue, and in a passage the key may be far away."""
    return 6 <= len(value) <= _LONGEST_NUMBER and any(map(str.isdigit, value))


def _first(kind_at: dict[int, Span], cells: Sequence[Segment]) -> Span | None:
    return next((kind_at[cell.start] for cell in cells if cell.start in kind_at), None)


def _whole(viewed: Viewed, column: Column, like: Span, rank: Rank) -> Iterator[Candidate]:
    text = viewed.document.text
    for value, cells in column.items():
        for cell in cells if value else ():
            start, end = cell.start, cell.end
            if text[start:end] != value:
                part = viewed.part(cell)
                start = part.view.text.index(value)
                start, end = part.to_document(start, start + len(value))
            yield Candidate(like.moved(start, end), rank)
