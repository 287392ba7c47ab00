"""Scores and mistakes as a table for people, and as JSON for scripts."""

from collections.abc import Iterable, Sequence

import msgspec

from pii_trainer.evaluation.mistakes import Mistake
from pii_trainer.evaluation.predicting import Run
from pii_trainer.evaluation.scoring import MEASURES, Counts, Measure, Rates, Scores
from pii_worker.text.spans import Span

_HEADINGS: dict[Measure, str] = {"exact": "exact spans", "overlap": "overlap", "character": "characters"}
_CONTEXT = 30


def as_table(scores: Scores, run: Run) -> str:
    """`scores` as a table with a row for each kind, followed by the totals and the speed of `run`."""
    width = max(map(len, ["macro average", *scores.by_kind]))

    def row(name: str, counts: Counts | None, rates: Iterable[Counts | Rates], covered: Counts | None) -> str:
        sizes = f"{counts.expected:>6} {counts.predicted:>9}" if counts else " " * 16
        last = rate(covered.recall) if covered else ""
        return f"{name:<{width}} {sizes}   {'   '.join(map(_triple, rates))}   {last:>7}".rstrip()

    lines = [
        f"{'':<{width + 17}}   {'   '.join(f'{heading:^17}' for heading in _HEADINGS.values())}".rstrip(),
        f"{'kind':<{width}}   true predicted{'       P     R    F1' * len(_HEADINGS)}   covered",
        *(
            row(
                kind,
                counts["exact"],
                (counts[measure] for measure in _HEADINGS),
                scores.covered_by_kind[kind],
            )
            for kind, counts in scores.by_kind.items()
        ),
        row("micro average", scores.micro("exact"), map(scores.micro, _HEADINGS), scores.coverage["span"]),
        row("macro average", None, map(scores.macro, _HEADINGS), None),
        "",
        f"Labels aside, characters: {_named(scores.coverage['character'])}",
        f"Labels aside, bytes:      {_named(scores.coverage['byte'])}",
        f"Clean texts flagged:      {clean_flagged(scores)}",
        f"Throughput:               {scores.texts / run.seconds:,.0f} texts/s, "
        f"{run.bytes / 1000 / run.seconds:,.1f} KB/s ({scores.texts:,} texts in {run.seconds:.2f} s)",
    ]
    return "\n".join(lines)


def as_json(scores: Scores, run: Run) -> dict[str, object]:
    """`scores` and the speed of `run`, as the object that `pii-eval --json` prints."""
    return {
        "texts": scores.texts,
        "kinds": {
            kind: {
                **{measure: _fields(counts[measure]) for measure in MEASURES},
                "coverage": _fields(scores.covered_by_kind[kind]),
            }
            for kind, counts in scores.by_kind.items()
        },
        "micro": {measure: _fields(scores.micro(measure)) for measure in MEASURES},
        "macro": {measure: _fields(scores.macro(measure)) for measure in MEASURES},
        "coverage": {unit: _fields(counts) for unit, counts in scores.coverage.items()},
        "clean": {
            "texts": scores.clean_texts,
            "flagged": scores.clean_flagged,
            "share": scores.clean_flagged_share,
        },
        "throughput": {
            "seconds": run.seconds,
            "bytes": run.bytes,
            "texts_per_second": scores.texts / run.seconds,
            "bytes_per_second": run.bytes / run.seconds,
        },
    }


def mistake_as_line(mistake: Mistake) -> str:
    """`mistake` on one line. It quotes the values and the text around them."""
    text = mistake.example.text
    spans: Sequence[Span] = [mistake.expected, *mistake.predicted] if mistake.expected else mistake.predicted
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    # repr keeps line breaks, terminal escapes and lone surrogates out of the output.
    parts = [
        f"{span.label} {text[span.start : span.end]!r} ({span.source} {span.score:.2f})"
        for span in mistake.predicted
    ]
    found = f"got {', '.join(parts)}" if parts else ""
    if expected := mistake.expected:
        found = f"{expected.label} {text[expected.start : expected.end]!r} {found}".rstrip()
    around = text[max(0, start - _CONTEXT) : end + _CONTEXT]
    return f"{repr(mistake.example.id)[1:-1]}: {mistake.fault.replace('_', ' ')}: {found} in {around!r}"


def mistake_as_json(mistake: Mistake) -> dict[str, object]:
    """`mistake` as a JSON object. It quotes the values."""
    text, expected = mistake.example.text, mistake.expected
    return {
        "id": mistake.example.id,
        "fault": mistake.fault,
        "expected": _quoted(text, expected) if expected else None,
        "predicted": [msgspec.structs.asdict(span) | _quoted(text, span) for span in mistake.predicted],
    }


def rate(value: float | None) -> str:
    """`value` to three decimal places, or a dash for None."""
    return "-" if value is None else f"{value:.3f}"


def clean_flagged(scores: Scores) -> str:
    """How many of the clean texts in `scores` were flagged, as a count and a share."""
    share = scores.clean_flagged_share
    return "-" if share is None else f"{scores.clean_flagged:,} of {scores.clean_texts:,} ({share:.1%})"


def _quoted(text: str, span: Span) -> dict[str, object]:
    return {"start": span.start, "end": span.end, "label": span.label, "text": text[span.start : span.end]}


def _fields(rates: Counts | Rates) -> dict[str, object]:
    return {"precision": rates.precision, "recall": rates.recall, "f1": rates.f1} | msgspec.structs.asdict(
        rates
    )


def _triple(rates: Counts | Rates) -> str:
    return " ".join(f"{rate(value):>5}" for value in (rates.precision, rates.recall, rates.f1))


def _named(rates: Counts) -> str:
    return f"precision {rate(rates.precision)}, recall {rate(rates.recall)}, F1 {rate(rates.f1)}"
