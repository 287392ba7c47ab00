"""Whether an ordinary word, where it stands, is used as a name or a secret.

Someone may be called Mark, and a password may be `postgres`. Masking every "Mark the test" and every
`import postgres` would corrupt the text, so such a word counts only where its surroundings agree.
"""

import re
from functools import cache
from importlib import resources

_REACH = 40
_LONGEST_PLAIN_NUMBER = 4
# The start of a sentence, a line, a list item or a quotation, where any word has a capital.
_OPENING = re.compile(r"""(?:\A|[.!?:\n"“(\[>#*/-])[\s"'“‘*_`]*\Z""")
_TITLE = re.compile(
    r"\b(?:mr|mrs|ms|miss|dr|prof|dear|hi|hey|hello|thanks|from|to|cc)[.,:]? \Z", re.IGNORECASE
)
_GREETING = re.compile(r"\b(?:mr|mrs|ms|dr|dear|hi|hey|hello)[.,]? \Z", re.IGNORECASE)
# What follows a subject, but not a verb in the imperative.
_AFTER_A_NAME = re.compile(
    r"""[ \t]*(?:\Z|[\r\n,:.!?"”)<]|['’]s\b|(?:and|or|is|was|has|had|did|will|would|can|could
        |should|may|might|must|said|told|wrote|sent|left|made|took|gave|got|went|came|paid|met
        |just|also|never|always|here|from|[a-z]{2,}ed|(?!this|his|its|as|us|yes)[a-z]{2,}[^\Wsu]s)\b)""",
    re.VERBOSE,
)
_SECRET_CLUE = r"pass(?:word|wd|phrase|code)?|pwd|pw|pin|secret|token|code|密码|口令"
_ACCOUNT_CLUE = r"user(?:[ _-]?name)?|login|account|id|number|no|as|账号|用户名"
_LEAD = r"""(?i:(?<![a-z])(?:{}))["']?(?: (?:is|was|to))?[ :=："'`是]{{1,4}}\Z"""
_CLUES = {
    "common_secret": re.compile(_LEAD.format(_SECRET_CLUE) + r"|://[\w.-]*:\Z| -p ?\Z"),
    "account": re.compile(_LEAD.format(_ACCOUNT_CLUE) + r"|(?:://|/home/|/Users/| -[uU] ?|@)\Z"),
}
_DEFINING = re.compile(r"(?:\b(?:class|def|fn|func|function|struct|import) |(?:\A|\n)[ \t]*)\Z")
_ASSIGNED = re.compile(r" = [\w.]+[(.]")


def is_ordinary(value: str) -> bool:
    """Whether `value` is a common English word, a default account's name or a small number."""
    if value.isdigit():
        return len(value) <= _LONGEST_PLAIN_NUMBER
    return value.isalpha() and value.lower() in _ordinary_words()


def is_defined_in_code(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is an identifier that a program defines or imports here."""
    word = text[start:end]
    if not (word.isascii() and word.isidentifier()):
        return False
    found = _DEFINING.search(text[max(0, start - _REACH) : start])
    if not found:
        return False
    if found[0].strip():
        return text[end : end + 1] in ("(", ":", "<", ";", "\n", "") or text.startswith((" {", " as "), end)
    return _ASSIGNED.match(text, end) is not None


def is_used_as(kind: str, text: str, start: int, end: int) -> bool:
    """Whether the ordinary word `text[start:end]` stands for a value of `kind` here."""
    before = text[max(0, start - _REACH) : start]
    word = text[start:end]
    if kind in _CLUES:
        return _CLUES[kind].search(before) is not None
    if word.isdigit():
        return False
    if not word.istitle():
        return _GREETING.search(before) is not None
    if _OPENING.search(before) and not _TITLE.search(before):
        return _AFTER_A_NAME.match(text, end, end + _REACH) is not None
    return not text.startswith("(", end)


@cache
def _ordinary_words() -> frozenset[str]:
    lines = resources.files(__package__).joinpath("ordinary_words.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
