"""One self-contained HTML page for reviewing findings. It has no script, and may load nothing."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from itertools import groupby

from pii_worker.files.reports.places import Cursor, by_part
from pii_worker.files.reports.spool import Spool
from pii_worker.files.stream import Stretch

# Controls, and the marks that would reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>pii-redact: {title}</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1>{title}</h1>
<p>This page holds the original values. Guard it as you do the input.</p>
</header>
"""


class Page:
    """Add each input, then `render`. The marked texts wait in `body`."""

    def __init__(self, body: Spool) -> None:
        self._body = body
        self._counts: Counter[str] = Counter()
        self._inputs: list[tuple[str, int]] = []

    def add(self, name: str, stretches: Iterable[Stretch]) -> None:
        """Add the input called `name`, which `stretches` make up."""
        counts: Counter[str] = Counter()
        # An input that fails half way must leave nothing on the page.
        with Spool() as marked:
            for part, its in groupby(by_part(stretches), key=lambda pair: pair[0]):
                if part:
                    marked.add(f"<h3>{_text(part)}</h3>")
                cursor = Cursor()
                for _, stretch in its:
                    marked.add("".join(_marked(stretch, cursor)))
                    counts.update(edit.label for edit in stretch.edits)
            total = counts.total()
            self._body.add(
                f'<details id="input-{len(self._inputs)}"{" open" if total else ""}><summary>{_text(name)} '
                f'<small>{_counted(total, "finding")}</small></summary><div class="text">'
            )
            self._body.extend(marked)
        self._body.add("</div></details>\n")
        self._inputs.append((name, total))
        self._counts += counts

    def render(self, failures: Sequence[str], warnings: Sequence[str]) -> Iterator[str]:
        """The page. `failures` and `warnings` are the run's messages, which stand at its top."""
        title = f"{_counted(self._counts.total(), 'finding')} in {_counted(len(self._inputs), 'input')}"
        style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
        yield _HEAD.format(title=title, style=style + "".join(self._kind_styles()))
        for heading, messages in (("Not read", failures), ("Warnings", warnings)):
            if messages:
                items = "".join(f"<li>{_text(message)}</li>" for message in messages)
                yield f'<section class="failures"><h2>{heading}</h2><ul>{items}</ul></section>\n'
        if self._counts:
            yield "<nav>\n"
            for kind, count in self._counts.most_common():
                box = f'<input type="checkbox" id="show-{kind}" checked>'
                yield f'<label class="kind-{kind}">{box} {kind} <b>{count:,}</b></label>\n'
            yield '<label id="switch"><input type="checkbox" id="masked"> show as redacted</label>\n</nav>\n'
        if len(self._inputs) > 1 and self._counts:
            yield '<ul class="index">\n'
            for number, (name, total) in enumerate(self._inputs):
                if total:
                    yield f'<li><a href="#input-{number}">{_text(name)}</a> <small>{total:,}</small></li>\n'
            yield "</ul>\n"
        yield "<main>\n"
        yield from self._body
        yield "</main>\n</body>\n</html>\n"

    def _kind_styles(self) -> Iterator[str]:
        for rank, (kind, _) in enumerate(self._counts.most_common()):
            # Steps of the golden angle keep the commonest kinds' hues farthest apart.
            yield f".kind-{kind} {{ --hue: {(210 + rank * 137) % 360}; }}\n"
            yield f"body:has(#show-{kind}:not(:checked)) mark.kind-{kind} {{ --strength: 0; --tag: none; }}\n"


def _marked(stretch: Stretch, cursor: Cursor) -> Iterator[str]:
    at = 0
    for edit in stretch.edits:
        between, value = stretch.text[at : edit.start], stretch.text[edit.start : edit.end]
        cursor.advance(between)
        yield (
            f'{_text(between)}<mark class="kind-{edit.label}" data-kind="{edit.label}" '
            f'data-placeholder="{html.escape(edit.replacement)}" '
            f'title="line {cursor.line}, column {cursor.column}"><span>{_text(value)}</span></mark>'
        )
        cursor.advance(value)
        at = edit.end
    cursor.advance(stretch.text[at:])
    yield _text(stretch.text[at:])


def _text(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"<kbd>U+{ord(match[0]):04X}</kbd>", html.escape(text))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
