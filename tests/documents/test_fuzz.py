"""A quick, seeded run of the documents' fuzz targets, with damage that leaves the XML well formed."""

import contextlib
import re
from random import Random

import pytest

from benchmarks.robustness import documents
from pii_manifests import PiiError

ODD = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"nan",
    b"9" * 30,
    b"A0",
    b"XFD1048576",
    b"s",
    b"str",
    b"d",
    b"'",
    b"[",
    b" ",
]
PLACES = re.compile(rb'(?<==")[^"]*|(?<=>)[^<\0]+|<[\w:]+ ?[^<>]*/>|(?<=[ /\\;\n"])\w+')


@pytest.mark.parametrize("format", documents.TARGETS)
def test_odd_values_are_read_or_refused(format):
    seed, random = documents.seeds(format)[0], Random(0)
    documents.check(format, seed)
    for _ in range(40 if format == "pdf" else 100):
        data = seed
        for _ in range(2):
            place, other = random.sample(list(PLACES.finditer(data)), 2)
            data = data[: place.start()] + random.choice([*ODD, other[0]]) + data[place.end() :]
        with contextlib.suppress(PiiError):
            documents.check(format, data)
