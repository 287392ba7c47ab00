"""Lines and columns of findings, and the list that `--check` prints."""

from collections.abc import Iterable, Iterator

from pii_worker.files.stream import Stretch


class Cursor:
    """A place in a text that comes in parts. Both count from 1; LF, CRLF and CR each end a line."""

    def __init__(self) -> None:
        self.line = self.column = 1
        self._after_return = False

    def advance(self, text: str) -> None:
        if not text:
            return
        breaks = text.count("\n") + text.count("\r") - text.count("\r\n")
        self.line += breaks - (self._after_return and text[0] == "\n")
        self.column = (
            len(text) - max(text.rfind("\n"), text.rfind("\r")) if breaks else self.column + len(text)
        )
        self._after_return = text[-1] == "\r"


def check_lines(name: str, stretches: Iterable[Stretch]) -> Iterator[str]:
    cursor = Cursor()
    for stretch in stretches:
        lines, at = [], 0
        for edit in stretch.edits:
            cursor.advance(stretch.text[at : edit.start])
            lines.append(f"{name}:{cursor.line}:{cursor.column} {edit.label}\n")
            at = edit.start
        cursor.advance(stretch.text[at:])
        yield "".join(lines)
