"""Strings that stand where a value would, and are plainly not one."""

import re

from pii_worker import vocabulary

# What redacting leaves behind: <EMAIL>, <EMAIL_1>, <EMAIL_0123456789abcdef>, <REDACTED>.
REDACTION = re.compile(r"<[A-Z][A-Z0-9_]{1,80}(?:[0-9a-f]{16})?>")

_FIELD = (
    rf"(?:{vocabulary.pattern('password.en.zh')}|key|apikey|token|secret|pass|pwd|credentials?|e-?mail|phone|name|username|user"
    r"|address|number|account|card|date|url|ip|host|id|value|string|密钥|令牌|邮箱|姓名|手机号)"
)
_OWNER = r"(?:[a-z]{1,20}[ _-]|[你您]的){0,4}"
_URGING = r"(?:your|insert|enter|paste|put|add|replace|change|this|with)"
# With nothing between the words, only known ones can be told from a password.
_GLUED = (
    r"(?:(?:own|api|app|access|auth|secret|private|client|account|bot|db|database|license|aws|openai|github|jwt"
    rf"|consumer|session|signing|encryption|super|real|actual)[ _-]?){{0,4}}(?:{_FIELD}[ _-]?){{1,2}}"
)
_GONE = r"(?:redacted|masked|hidden|removed|filtered|omitted|censored|scrubbed|placeholder|sensitive)"
_PLACEHOLDER = re.compile(
    rf"""
      [<\[{{(*_]{{0,3}} {_GONE} (?:[ _:-]{_OWNER}{_FIELD})? [>\]}})*_]{{0,3}}
    | [<\[{{] {_OWNER} {_FIELD} (?:[ _-](?:here|\d{{1,6}}))? [>\]}}]
    | (?:[a-z]{{1,8}}[_-]){{0,2}} (?:your|insert|enter|paste|put|replace[_-]?with) [ _-]? {_OWNER} {_FIELD}
      (?:[ _-]?(?:goes[ _-]?)?here)?
    | (?:{_URGING}[ _-]?){{1,3}} {_GLUED} (?:goes[ _-]?)? (?:here)?
    | (?:my|the)? {_GLUED} (?:goes[ _-]?)? here
    | (?:your[._-]?)? (?:e-?mail|user(?:name)?|name|login) @ (?:your[._-]?)?
      (?:address|domain|host(?:name)?|server)
    | full[ ]name | first[ ]author
    | [a-z_-]{{0,40}} {_FIELD} [_-] (?:goes[_-])? here
    | (?:[a-z]{{1,10}}[_-]){{0,3}} (?:[x*•●][x*•● _.-]{{2,}} | \.\.\. | …)
    | [*•●]+ | null | none | nil | undefined | true | false | n/a | todo | tbd
    """,
    re.VERBOSE | re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"""
      \$\{ [A-Za-z_][\w.]* (?::?[?-])? \} | \$?\{\{ [ ]* \.?[A-Za-z_][\w. |]* \}\} | \#\{ [A-Za-z_@][\w.]* \}
    | \$ (?:env:)? [A-Z]+ (?:_[A-Z0-9]+)+ | \$ (?i:password|passwd|pass|token|secret|key|user|email)
    | \$\( [A-Za-z_]+ \) | % [A-Z][A-Z_]+ % | %(?:\(\w+\))?[sdv] | \{\d?\}
    | (?:process\.env|import\.meta\.env) \. \w+
    | (?:os\.environ(?:\.get)?|os\.[gG]etenv|System\.getenv|getenv|ENV) (?:[(\[] ["']\w+["'] [)\]])?
    | (?:self|this|settings|config|args|options|request|req\.body) \. [A-Za-z_.]*
      (?i:key|token|secret|password|email|phone|name|address)
    """,
    re.VERBOSE | re.ASCII,
)
_LONGEST = 200


def is_placeholder(value: str) -> bool:
    """Whether all of `value` is a placeholder, a mask or a reference to a variable."""
    return len(value) <= _LONGEST and bool(_PLACEHOLDER.fullmatch(value) or _REFERENCE.fullmatch(value))
