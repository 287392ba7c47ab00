"""What must hold for the view of any text. The fuzzer and the property tests share it."""

from pii_worker.text.view import make_view

PARTS = [
    *"ab Z1\n=%&;<>+?\\\u200b\u0301",
    *["\x1b[1m", "\x1b[2C", "[0m", "\\u001b[0m", "\\n", "<b>", "</b>", "<td>", '<span class="x">'],
    *["%20", "%25", "%C3%A9", "?q=", "&amp;", "&#64;", "&nbsp;", "&lt;", "=C3=A9", "=3D", "=\n"],
    *[
        "=?utf-8?q?",
        "=?iso-2022-jp?q?=1B$",
        "=?gbk?b?zfW3vA==?=",
        "?=",
        "5555 5555",
        "zz-a8Kq2LmX9p",
        "4VwZ7b",
    ],
]
"""Pieces of everything that the view decodes."""
SEEDS = ["".join(PARTS[start:] + PARTS[:start]).encode() for start in range(0, len(PARTS), 5)]


def check_view(text: str) -> None:
    """Every stretch of the view maps to ordered pieces of `text`, which hide all that it shows."""
    view = make_view(text)
    for reading in (view, *view.earlier):
        for start in range(0, len(reading.text), 3):
            end = min(len(reading.text), start + 1 + start % 11)
            first, last = reading.to_original(start, end)
            assert 0 <= first < last <= len(text)
            pieces = reading.to_pieces(start, end)
            edges = [first, *(edge for piece in pieces for edge in piece), last]
            assert edges == sorted(edges)
            hidden = {index for piece in pieces for index in range(*reading.from_original(*piece))}
            assert all(index in hidden or reading.text[index].isspace() for index in range(start, end))


def view(data: bytes, _engine: object) -> None:
    """The fuzzer's entry."""
    check_view(data.decode("utf-8", "replace"))
