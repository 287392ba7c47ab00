"""The fuzz target for the text formats: what must hold for any text, however it is cut into segments."""

import json
from itertools import pairwise
from unittest import mock

from pii_worker.detect.detection import Detection
from pii_worker.detect.views import Viewed
from pii_worker.engine import Engine
from pii_worker.errors import LimitError
from pii_worker.files import pauses
from pii_worker.formats import FORMATS, structures
from pii_worker.monitor import Monitor
from pii_worker.text.spans import Text

SEEDS = [
    'Staff\nid,surname,password\n1,"O""Neil",k8Wz3vQp\n2,"Wu\nLi",hunter22\n\npin;qty\n1234;5\n',
    "| phone | note |\n|---|---|\n| 4155550132 | a \\| b |",
    "surname   mobile\n-------   ------\nIto       4155550133",
    "CREATE TABLE t (surname text, pin int);\n"
    "INSERT INTO t VALUES ('O''Neil', 1234), -- x\n(N'D\\'Arcy', NULL);",
    "COPY t (surname, phone) FROM stdin;\nIto\t4155550132\nWu\t\\N\n\\.\n",
    "MSH|^~\\&|A|B\rPID|1||5512093^^^GH||Quill^Rafe||19710203",
    '{"columns": ["ssn", "n"], "data": [[536904399, 1]], '
    '"bo@gmx.de": {"name": "pin", "value": "\\u00312345"}}',
    '{"output": "surname,phone\\nIto,4155550132\\n", "args": "{\\"password\\": \\"k8Wz3vQp\\"}"}\n[1]',
    "<table><tr><th>phone<th colspan=2>x<tr><td><b>415</b>5550132<td a='bo&#64;gmx.de'></table>",
    "<!-- ~ --><pin>1234",
    "<f><![CDATA[id,pin\n1,4821\n2,5510\n]]></f><pre>a&amp;b,pin\n1,4821\n",
    "@@ -0,0 +1,3 @@\n+id,pin\n+1,4821\n+2,5510\na/b.csv:1:id,pin\na/b.csv:2:1,4821\n",
]


def text_formats(data: bytes, engine: Engine) -> None:
    """Segments are in order, a window can resume anywhere, masks restore exactly, and JSON stays valid."""
    text = data.decode(errors="replace")
    for format in (one for one in FORMATS.values() if one.windowed):
        try:
            document = format.read(text)
        except LimitError:
            return
        for ranges in (document.segments, document.passages):
            edges = [0, *(edge for one in ranges for edge in (one.start, one.end)), len(text)]
            assert all(left <= right for left, right in pairwise(edges)), format.reader
        viewed = Viewed(document)
        assert viewed.texts(document.segments) == [viewed.part(one).view.text for one in document.segments]
        assert 0 <= pauses.settled(Detection(viewed, [])) <= len(text), format.reader
        for offset in range(0, len(text), 7):
            with mock.patch.object(structures, "RESUME_REACH", offset % 3 * 8):
                assert 0 <= document.resume(offset)[0] <= offset, format.reader
    [masked] = engine.redact([Text(text)], None, "numbered", None, None, Monitor()).results
    assert masked.vault.restore(masked.text) == text
    try:
        json.loads(text)
    except ValueError:
        return
    json.loads(
        engine.redact([Text(text, format="json")], None, "label", None, None, Monitor()).results[0].text
    )
