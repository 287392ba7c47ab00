"""Following a text that a model writes, to know what stands before each placeholder in it."""

import re

import msgspec

from pii_worker.formats.syntax import JSON_STRING, decoded

CONTEXT = 40
JSON_LEAD = re.compile(r'\[*[\[{]"')

_LEAD = 4
_TOKEN = re.compile(r'\\.?|"|[^"\\]+', re.DOTALL)
_INSIDE_OR_QUOTE = re.compile(r'"|(?:[^"\\]++|\\.?)++', re.DOTALL)
# What comes before a string of JSON, also in a fragment or a patch: a key, a bracket or an indent.
_OPENING = re.compile(r'(?:"\s*:(?:\s*[\[{][^"]*)?|[\[{]|\n[-+ ]?(?:\t|  )|\s{8})\s*\Z')


class Line(msgspec.Struct, omit_defaults=True):
    """The end of a text so far.

    Attributes:
        lead: The text's first characters but for white space, which tell JSON from prose.
        end: The last characters of its last line, with the line break if that is among them.
        quotes: How many quotes the line has had since it began to look like JSON.
        in_escape: It ends in a backslash that escapes what follows.
    """

    lead: str = ""
    end: str = "\n"
    quotes: int = 0
    in_escape: bool = False

    @property
    def in_json_string(self) -> bool:
        return self.quotes % 2 == 1

    def add(self, more: str) -> None:
        """Go on with `more` of the text."""
        self.lead = longer_lead(self.lead, more)
        _, line_break, more = more.rpartition("\n")
        if line_break:
            self.end, self.quotes, self.in_escape = line_break, 0, False
        if self.in_escape and more:
            self._append(more[0])
            more, self.in_escape = more[1:], False
        for token in _TOKEN.findall(more):
            if token == '"' and (self.quotes or JSON_LEAD.match(self.lead) or _OPENING.search(self.end)):
                self.quotes += 1
            self.in_escape = token == "\\"
            self._append(token)

    def _append(self, more: str) -> None:
        # A stream may cut between the two escapes of a surrogate pair.
        units = (self.end + more[-CONTEXT:]).encode("utf-16", "surrogatepass")
        self.end = units.decode("utf-16", "surrogatepass")[-CONTEXT - 1 :]


class Strings(msgspec.Struct, omit_defaults=True):
    """The end of a JSON text so far: the string that is `open`, decoded, and the `name` of its member."""

    open: Line | None = None
    name: str = ""

    def add(self, more: str) -> None:
        """Go on with `more` of the text, which cuts no escape."""
        for token in _INSIDE_OR_QUOTE.findall(more):
            if self.open is None:
                self.open = Line() if token == '"' else None
            elif token == '"':
                self.name, self.open = self.open.end.lstrip(), None
            else:
                self.open.add(decoded(token, (JSON_STRING,)).text if "\\" in token else token)


def longer_lead(lead: str, more: str) -> str:
    """The `lead` of a text that goes on with `more`."""
    return (lead + "".join(more.split(maxsplit=_LEAD)[:_LEAD]))[:_LEAD] if len(lead) < _LEAD else lead
