"""The JSON that OpenAI's Privacy Filter prints, and its names for the kinds."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from pii_worker.files.reports.spool import Spool
from pii_worker.files.stream import Stretch
from pii_worker.masking.edits import apply_edits

LABELS = {
    "email": "private_email",
    "phone": "private_phone",
    "account": "account_number",
    "payment_card": "account_number",
    "ip_address": "private_url",
    "url": "private_url",
    "common_secret": "secret",
}

_quote = json.JSONEncoder(ensure_ascii=False).encode
_SPAN = """
    {{
      "label": "{}",
      "start": {},
      "end": {},
      "text": {},
      "placeholder": {}
    }}"""


def json_report(stretches: Iterable[Stretch], *, typed: bool, path: str | None) -> Iterator[str]:
    """One object, as `json.dumps(indent=2)` would write it. Nothing is yielded until all is read.

    Args:
        stretches: One input.
        typed: Give each span's kind. Otherwise all are "redacted".
        path: The input's, if it is a file.
    """
    counts: Counter[str] = Counter()
    with Spool() as text, Spool() as spans, Spool() as redacted:
        offset = 0
        for stretch in stretches:
            text.add(_quote(stretch.text)[1:-1])
            redacted.add(_quote(apply_edits(stretch.text, stretch.edits))[1:-1])
            listed = []
            for edit in stretch.edits:
                label = edit.label if typed else "redacted"
                value, placeholder = _quote(stretch.text[edit.start : edit.end]), _quote(edit.replacement)
                span = _SPAN.format(label, offset + edit.start, offset + edit.end, value, placeholder)
                listed.append(f",{span}" if counts else span)
                counts[label] += 1
            spans.add("".join(listed))
            offset += len(stretch.text)
        summary = {
            "output_mode": "typed" if typed else "redacted",
            "span_count": counts.total(),
            "by_label": dict(sorted(counts.items())),
            "decoded_mismatch": False,
        }
        indented = textwrap.indent(json.dumps(summary, indent=2), "  ").lstrip()
        yield f'{{\n  "schema_version": 1,\n  "summary": {indented},\n  "text": "'
        yield from text
        yield '",\n  "detected_spans": ['
        yield from spans
        yield ("\n  " if counts else "") + '],\n  "redacted_text": "'
        yield from redacted
        yield '"' + ("" if path is None else f',\n  "path": {_quote(path)}') + "\n}\n"
