"""A quick, seeded run of the fuzz targets."""

import itertools
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.robustness import inputs, targets
from pii_worker.engine import Engine
from pii_worker.errors import PolicyError
from pii_worker.rpc.framing import BOM


@pytest.fixture(scope="module")
def engine(model):
    return Engine(model, threads=1, cache_mb=0)


@pytest.fixture(scope="module", params=targets.TARGETS)
def case(request, tmp_path_factory):
    return targets.TARGETS[request.param], inputs.seeds(request.param, tmp_path_factory.mktemp("seeds"))


def test_wrong_values_are_refused_cleanly(case, engine):
    target, seeds = case
    random = Random(0)
    for round_number in range(300):
        data = seeds[round_number % len(seeds)]
        for _ in range(round_number // len(seeds) % 4):
            data = inputs.damaged(data, random) or data
        target(data, engine)


@given(
    choice=st.integers(0, 100),
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4) | st.just(b"~")), max_size=3
    ),
)
def test_wrong_bytes_are_refused_cleanly(case, engine, choice, edits):
    target, seeds = case
    data = seeds[choice % len(seeds)]
    for share, removed, added in edits:
        at = int(share * len(data))
        data = data[:at] + added + data[at + removed :]
    target(data, engine)


def test_a_target_notices_an_error_that_quotes_its_input(engine, monkeypatch):
    def leaky(data, _name):
        raise PolicyError(f"bad policy: {data.decode()}")

    monkeypatch.setattr(targets, "parse_policy", leaky)
    with pytest.raises(AssertionError, match="quotes its input"):
        targets.policy(b"allow = ~", engine)


def test_no_opening_depends_on_how_it_is_cut(engine):
    parts = [BOM, BOM[:1], b"\n", b" ", b"{}", b"a", b"\0", b"content-length:2\n\n"]
    for opening in itertools.product(parts, repeat=4):
        targets.frames(b"\0" + b"".join(opening), engine)
