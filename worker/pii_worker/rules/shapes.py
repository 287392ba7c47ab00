"""Telling a secret from a word, a name or a template by how it is spelt."""

import re

from pii_worker.rules.placeholders import REDACTION, is_placeholder
from pii_worker.vocabulary import words

# Longer values are judged by their beginning, which keeps the cost of a refusal bounded.
JUDGED = 160
VERSION = re.compile(r"(?<![\w.-])(?:[\^~]|[\w-]+@)?\d{1,2}\.\d{1,2}\.\d+(?![\w-]|\.\d)")

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{6}|^[^aeiouy]{5}|q[^ul]|[jvxz][jkqvxz]")
_SCATTERED_DIGITS = re.compile(r"\d[a-z]+\d+[a-z]|\d[A-Za-z]+\d+[A-Za-z]+\d")
_VOWEL = re.compile(r"[aeiouy]")
_NAME = re.compile(r"[A-Za-z_@:.$/-][\w.:/-]*", re.ASCII)
_TEMPLATE = re.compile(
    r"""
      \$\{[\w.]+[}:] | \$\([ ]?[A-Za-z_/-]{2,}[ )] | ^\$\([a-z]{2,}$                      # shell
    | \{\{[ .]*\w{2} | \{[%#][ ] | <%= | [#]\{[a-z@]{2}                                   # templates
    | \{[a-z_][a-z_.\[\]]+(?:![rs])?\} | \{[A-Z_]{3,}\} | ^\{\w*\} | [:_-]\{\}            # format strings
    | %\(\w+\)[sdr] | ^%[-\d.]*[sdrvqx]\b | [:=_-]%s$                                     # printf
    | ^<[^<>]*>$ | ^\[[\w -]*\]$ | ^(?:MY|THE)_?(?:TOKEN|KEY|SECRET|PASSWORD)\d?$         # manuals
    | \*{4} | ^\*{3} | \*{3}$ | \.\.\. | … | [xX]{5}                                      # masks
    | ^(?:ENC[\[(]|vault:|arn:aws|op://|!(?:Ref|Sub|GetAtt|vault|secret)\b)               # secret stores
    """,
    re.VERBOSE,
)
_PATH = re.compile(
    r"[a-z]+://|[~.]{0,2}/[\w.-]+/|\.{1,2}/|[A-Z]:\\[\w ]+\\"
    r"|.*\.(?:pem|key|json|txt|ya?ml|crt|p12|env|py|js|zip|gz|csv|png|jpg)$"
)
# A column's type, or a form field's constraints.
_DECLARATION = re.compile(r"(?i:n?(?:var)?char2?)\(\d|(?:required|nullable)\|")
_ENDPOINT = re.compile(r"\d+[.:-]\d+[.:-]\d+[.:T]")
_CALL = re.compile(r"[A-Za-z_][\w.]*[(\[].*[)\]]$")
_BASE64 = re.compile(r"/[A-Za-z0-9+/]{19,}=*")
_APP_PASSWORD = re.compile(r"[a-z]{4}(?:[ -][a-z]{4}){3}")
_DIGEST = re.compile(
    r"(?:sha\d*|md5)[:-]|[0-9a-f]{8}-[0-9a-f]{4}-|(?:(?:\w{1,12}-){3,8})?[0-9a-f]+$", re.IGNORECASE
)
_PHRASE = re.compile(r"[^\W\d_]{1,24}(?:[ '’-][^\W\d_]{1,24}){0,6}[ :*?!.]{0,2}")
_WORDS = re.compile(r"[A-Za-z]{2,}(?:[_-][A-Za-z]+)+|[a-z]+(?:[A-Z][a-z]+)+")
_LONG_RUN = re.compile(r"[a-z]{5,}|[A-Z]{5,}|[A-Z][a-z]{4,}")
_PATTERN = re.compile(r"\[\^?(?:a-z|A-Z|0-9)|\\[dws][+*{]|\{[a-z_]{4,}\}|\$\{[A-Za-z_]{4}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_MARKED_WORD = re.compile(r"[^\W\d].*\d|\d[^\W\d]{3}|\w[!#$%&*+@_]+\w")
_VARIABLE = re.compile(r"[$%@](?:[a-z]+:)?([A-Za-z_]{2,}\d?)%?(?:$|[/.\[:{-])|\$\d$")


def pieces(value: str) -> list[str]:
    """The words and numbers of a camelCase or snake_case name, in lower case."""
    return [piece.lower() for piece in _PIECE.findall(value)]


def is_wordy(value: str) -> bool:
    """Whether `value` reads as words, with perhaps a number: `loadUserProfile`, `x-api-key2`."""
    value = value[:64]
    if _SCATTERED_DIGITS.search(value):
        return False
    parts = pieces(value)
    total = sum(map(len, parts))
    short = words("short")
    spoken = sum(
        len(part)
        for part in parts
        if part in short or (2 < len(part) < 24 and _VOWEL.search(part) and not _UNSPEAKABLE.search(part))
    )
    return spoken >= 0.7 * total and total >= 2.9 * sum(part not in short for part in parts)


def is_name(value: str) -> bool:
    """Whether `value` could be the name of a variable, a header or a setting."""
    return _NAME.fullmatch(value) is not None and is_wordy(value)


def is_word(value: str) -> bool:
    """Whether `value` could be the next word of a sentence, or a name that it mentions."""
    if any(map(str.isdigit, value)):
        return False
    plain = value.replace("-", "").replace("'", "").replace("/", "").strip("()*_")
    return is_name(value) or (plain.isalpha() and (plain[1:].islower() or plain.isupper()))


def is_stand_in(value: str) -> bool:
    """Whether `value` is, or is built from, a placeholder or a reference."""
    if _TEMPLATE.search(value) or REDACTION.search(value) or is_placeholder(value) or len(set(value)) < 2:
        return True
    if (variable := _VARIABLE.match(value)) and (not variable[1] or is_wordy(variable[1])):
        return True
    parts = pieces(value)
    return "".join(parts) in words("stand_ins") or (
        not words("stand_ins").isdisjoint(parts) and is_wordy(value)
    )


def is_password(value: str) -> bool:
    """Whether a literal that is given as a password is one, and not a label, a setting or a stand-in."""
    value = value[:JUDGED]
    if len(value) < 4 or value.lower() in words("settings") or _is_path(value) or is_stand_in(value):
        return False
    if _DECLARATION.match(value) or is_label(value) or VERSION.fullmatch(value):
        return False
    if not any(character.isascii() and character.isalnum() for character in value):
        return False
    parts = pieces(value)
    if " " in value:
        return _is_passphrase(value, parts)
    if any(character.isdigit() for character in value):
        return True
    if not value.isascii() and value.isalpha():
        return False
    label = value.rstrip(":?")
    return not (is_name(label) and (_names_a_secret(parts) or (label.isupper() and "_" in label)))


def is_setting(value: str) -> bool:
    """Whether a literal in a configuration file is a password. There even `db_pass` is one."""
    if value in words("weak_passwords"):
        return True
    if value.lower() in words("not_secret_settings") | words("secret") | words("prose") or (
        value.isupper() and "_" in value
    ):
        return False
    is_words = _WORDS.fullmatch(value) is not None and value.lower() not in words("settings")
    return is_password(value) or (is_words and not is_stand_in(value) and not is_label(value))


def is_generated(value: str) -> bool:
    """Whether `value` was drawn at random from letters, digits and signs, and so has no words."""
    signs = {character for character in value if not character.isalnum()} - set(" _-./")
    in_words = sum(map(len, _LONG_RUN.findall(value)))
    is_varied = len(set(value[:32])) >= 0.65 * len(value[:32])
    return len(signs) > 2 and is_varied and in_words < 0.35 * len(value) and not _PATTERN.search(value)


def is_label(value: str) -> bool:
    """Whether `value` is a login form's own wording in some language, such as "Neues Passwort"."""
    if not _PHRASE.fullmatch(value):
        return False
    phrase = value.rstrip(" :*?!.").lower().replace("’", "'").split(" ")
    # A passphrase may hold such a word too, but labels of several words begin with a capital.
    return not words("labels").isdisjoint(phrase) and (len(phrase) == 1 or not value[0].islower())


def _is_path(value: str) -> bool:
    """Base64 can begin with a slash too."""
    is_base64 = _BASE64.fullmatch(value) and not is_wordy(value)
    return not is_base64 and _PATH.match(value) is not None


def _names_a_secret(parts: list[str]) -> bool:
    """`db_password` and `password.reset` name a secret, but `my-super-secret-key` is one."""
    return not words("secret").isdisjoint(parts) and words("password_fillers").isdisjoint(parts)


def _is_passphrase(value: str, parts: list[str]) -> bool:
    if (
        value != value.strip()
        or not value.isascii()
        or value.endswith((":", ".", "?"))
        or re.search(r"[(=,+] | \(", value)
    ):
        return False
    if not words("prose").isdisjoint(parts) or not words("secret").isdisjoint(parts):
        return False
    return (value.islower() and len(parts) >= 3) or any(character.isdigit() for character in value)


def is_key(value: str) -> bool:
    """Whether a literal that is given as a key or a secret is one."""
    return len(value) >= 6 and " " not in value and value.isascii() and is_password(value)


def is_random(value: str, shortest: int = 12) -> bool:
    """Whether `value` looks machine-made, as it must where its name proves little."""
    value = value[:JUDGED]
    if len(value) < shortest or len(set(value)) < 6 or value.isdigit() or is_wordy(value):
        return False
    if _ENDPOINT.match(value):
        return False
    return is_key(value) and sum(character.isalnum() for character in value) >= 0.7 * len(value)


def passes(value: str, grade: str) -> bool:
    """Whether `value` is a secret, in a place that asks for `grade`.

    The less a place proves, the more the value must look like a secret. From least to most demanding:
    "setting" (nearly anything), "password" (any literal that names no secret), "key" (no spaces), "told" (a
    digit or a sign), "mixed" (letters and digits), "generated" (random, with signs),
    "token" and "random" (machine-made), and "random_not_hash" (machine-made, but no hash or UUID). "pin",
    "base64" and "block" ask for those forms.
    """
    match grade:
        case "password":
            return is_password(value)
        case "setting":
            return is_setting(value)
        case "generated":
            return is_generated(value)
        case "key":
            return is_key(value)
        case "pin":
            return value.isdigit() and 4 <= len(value) <= 8
        case "mixed" if _APP_PASSWORD.fullmatch(value):
            return is_password(value)
        case "mixed":
            return (
                not value.isdigit()
                and any(map(str.isdigit, value))
                and is_key(value)
                and not _CALL.match(value)
            )
        case "told":
            is_number = value.isdigit() and not _YEAR.fullmatch(value)
            return (is_number or _MARKED_WORD.search(value) is not None) and is_password(value)
        case "base64":
            return len(value) % 4 == 0 and not value.islower() and not value.isupper()
        case "token":
            return is_random(value, 8 if any(map(str.isdigit, value)) and value.isalnum() else 12)
        case "random_not_hash":
            return is_random(value, 20) and not _DIGEST.match(value)
        case "block":
            return len(set(value[:JUDGED])) >= 12
        case _:
            return is_random(value)
