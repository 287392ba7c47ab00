import pytest
from hypothesis import given
from hypothesis import strategies as st

from pii_worker import LimitError
from pii_worker.rpc.framing import BOM, FrameReader, FramingError, frame

BODIES = [b"[]", b'{"a":"\xc3\xa9"}', b"{}"]


@pytest.mark.parametrize("framing", ["length", "headers", "lines"])
@given(lead=st.sampled_from([b"", BOM, BOM * 2]), size=st.integers(1, 80))
def test_any_cutting_gives_the_same_bodies(framing, lead, size):
    data = lead + b"".join(frame(body, framing) for body in BODIES)
    reader = FrameReader()
    bodies = [body for at in range(0, len(data), size) for body in reader.feed(data[at : at + size])]
    assert [body.strip() for body in (*bodies, *reader.finish())] == BODIES
    assert reader.framing == framing


@pytest.mark.parametrize(
    "data",
    [
        b"content-type: application/json\r\ncontent-length:2\r\n\r\n{}",
        b"Content-Length: 2\n\n{}\n",
        b"\r\n  {}\r\n\r\n",
        b"{}",
    ],
)
def test_what_real_hosts_write(data):
    reader = FrameReader()
    assert [body.strip() for body in (*reader.feed(data), *reader.finish())] == [b"{}"]


@pytest.mark.parametrize(
    "data",
    [b"\x04\0\0\1", b"\x0a\0\0\0", b"\x7f\xff\xff\xff", b"\xff" * 4, b"Content-Length: 67108865\r\n\r\n"],
)
def test_a_frame_too_big_is_refused_from_its_header(data):
    with pytest.raises(LimitError):
        list(FrameReader().feed(data))


@pytest.mark.parametrize(
    "data", [b"Content-Length: two\r\n\r\n", b"Content-" + b"x" * 9000, b"\0\0\0\5{}", b"\0"], ids=len
)
def test_a_broken_stream(data):
    reader = FrameReader()
    with pytest.raises(FramingError):
        [*reader.feed(data), *reader.finish()]
