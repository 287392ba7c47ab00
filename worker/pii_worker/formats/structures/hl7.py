"""HL7 version 2 messages. A field has no header: its place in its line says what it holds."""

import re
from collections.abc import Iterator

from pii_worker.formats.document import Segment
from pii_worker.formats.structures import Structure, resume_at_rows

# The names of a data type's components, in order.
_NAME = ("family name", "given name", "middle name")
_CLINICIAN = ("employee id", *_NAME)
_ADDRESS = ("street", "street", "city", "state", "postal code")
_PHONE = ("phone", "type", "type", "email", "country", "area", "phone")
_PATIENT_ID = ("patient id",)
_BIRTH = ("date of birth",)
_SSN = ("ssn",)
_POLICY = ("policy number",)
_TIME = ("timestamp",)

_FIELDS: dict[str, dict[tuple[int, ...], tuple[str, ...]]] = {
    "MSH": {(6,): _TIME, (9,): ("serial",)},  # Here the first bar counts as a field, so these are 7 and 10.
    "EVN": {(2, 3, 6): _TIME, (5,): _CLINICIAN},
    "PID": {
        (2, 3, 4, 18, 21): _PATIENT_ID,
        (5, 6, 9): _NAME,
        (7,): _BIRTH,
        (11,): _ADDRESS,
        (13, 14, 40): _PHONE,
        (19,): _SSN,
        (20,): ("driver license",),
        (29,): ("date of death",),
    },
    "PD1": {(4,): _CLINICIAN},
    "MRG": {(1, 2, 3, 4): _PATIENT_ID, (7,): _NAME},
    "NK1": {(2, 26, 30): _NAME, (4, 32): _ADDRESS, (5, 6, 31): _PHONE, (16,): _BIRTH, (12, 33, 37): _SSN},
    "PV1": {
        (7, 8, 9, 17, 52): _CLINICIAN,
        (5, 19, 50): _PATIENT_ID,
        (44,): ("admission date",),
        (45,): ("discharge date",),
    },
    "GT1": {(2, 19): _POLICY, (3, 4): _NAME, (5,): _ADDRESS, (6, 7): _PHONE, (8,): _BIRTH, (12,): _SSN},
    "IN1": {(6, 16): _NAME, (18,): _BIRTH, (19,): _ADDRESS, (36, 49): _POLICY},
    "IN2": {(1, 6, 8): _POLICY, (2,): _SSN},
    "ORC": {(9,): _TIME, (10, 11, 12): _CLINICIAN, (14,): _PHONE},
    "OBR": {(6, 7, 14, 22): _TIME, (10, 16, 28): _CLINICIAN, (17,): _PHONE},
    "OBX": {(14,): _TIME, (16,): _CLINICIAN},
}
_COMPONENTS = {
    (line, number): names
    for line, fields in _FIELDS.items()
    for numbers, names in fields.items()
    for number in numbers
}
_LINE = re.compile(rf"(?<![\w|])(?:{'|'.join(_FIELDS)})(?=\|[^|\r\n]*+\|[^|\r\n]*+\|)[^\r\n]*+")
_NEXT_LINE = re.compile(r"[\r\n]++([A-Z][A-Z0-9]{2}\|[^\r\n]*+)")
_TOKEN = re.compile(r"\^~\\&|[|^~&]|[^|^~&]++")


def find(text: str, start: int, end: int) -> Iterator[Structure]:
    """The messages in `text[start:end]`, or single lines of them."""
    if text.find("^", start, end) < 0:
        return
    while first := _LINE.search(text, start, end):
        lines = [first.span()]
        while following := _NEXT_LINE.match(text, lines[-1][1], end):
            lines.append(following.span(1))
        start = lines[-1][1]
        if text.find("^", first.start(), start) >= 0:
            segments = [segment for line in lines for segment in _components(text, *line)]
            resume = resume_at_rows(first.start(), [line_start for line_start, _ in lines], "")
            yield Structure(first.start(), start, segments, resume, is_table=False)


def _components(text: str, start: int, end: int) -> Iterator[Segment]:
    line = text[start : start + 3]
    field = component = 0
    for token in _TOKEN.finditer(text, start + 3, end):
        if token[0] in ("|", "~"):
            field, component = field + (token[0] == "|"), 0
        elif token[0] == "^":
            component += 1
        elif token[0] not in ("&", "^~\\&"):
            keys = _COMPONENTS.get((line, field), ())[component : component + 1]
            yield Segment(*token.span(), (), keys, (line, field, component))
