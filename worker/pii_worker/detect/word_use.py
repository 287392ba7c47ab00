"""Whether an ordinary word, where it stands, is used as a name or a secret.

Someone may be called Mark, and a password may be `postgres`. Masking every "Mark the test" and every
`import postgres` would corrupt the text, so such a word counts only where its surroundings agree.
"""

import re

from pii_worker import vocabulary
from pii_worker.vocabulary.names import follows_title

_REACH = 40
# The start of a sentence, a line, a list item or a quotation, where any word has a capital.
_OPENING = re.compile(r"""(?:\A|[.!?:\n"“(\[>#*/-])[\s"'“‘*_`]*\Z""")
_GREETING = re.compile(rf"\b(?:{'|'.join(sorted(vocabulary.words('greetings')))})[.,]? \Z", re.IGNORECASE)
_ADDRESSED = re.compile(r"\b(?:thanks|from|to|cc)[.,:]? \Z", re.IGNORECASE)
# What follows a subject, but not a verb in the imperative.
_AFTER_A_NAME = re.compile(
    r"""[ \t]*(?:\Z|[\r\n,:.!?"”)<]|['’]s\b|(?:and|or|is|was|has|had|did|will|would|can|could
        |should|may|might|must|said|told|wrote|sent|left|made|took|gave|got|went|came|paid|met
        |just|also|never|always|here|from|[a-z]{2,}ed|(?!this|his|its|as|us|yes)[a-z]{2,}[^\Wsu]s)\b)""",
    re.VERBOSE,
)
_SECRET_CLUE = rf"{vocabulary.pattern('password')}|{vocabulary.pattern('pin')}|pass|secret|token|code"
_ACCOUNT_CLUE = rf"{vocabulary.pattern('user_name')}|user|account|id|number|no|as|账号"
_LEAD = r"""(?i:(?<![a-z])(?:{}))["']?(?: (?:is|was|to))?[ :=："'`是]{{1,4}}\Z"""
_CLUES = {
    "common_secret": re.compile(_LEAD.format(_SECRET_CLUE) + r"|://[\w.-]*:\Z| -p ?\Z"),
    "account": re.compile(_LEAD.format(_ACCOUNT_CLUE) + r"|(?:://|/home/|/Users/| -[uU] ?|@)\Z"),
}


def is_used_as(kind: str, text: str, start: int, end: int) -> bool:
    """Whether the ordinary word `text[start:end]` stands for a value of `kind` here."""
    before = text[max(0, start - _REACH) : start]
    word = text[start:end]
    if kind in _CLUES:
        return _CLUES[kind].search(before) is not None
    if word.isdigit():
        return False
    is_addressed = follows_title(text, start) or _GREETING.search(before) is not None
    if not word.istitle():
        return is_addressed
    if _OPENING.search(before) and not (is_addressed or _ADDRESSED.search(before)):
        return _AFTER_A_NAME.match(text, end, end + _REACH) is not None
    return not text.startswith("(", end)
