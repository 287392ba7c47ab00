"""Checks for secrets known by what comes before them. The match leads up to the value."""

import re

from pii_worker import vocabulary
from pii_worker.rules import shapes, values
from pii_worker.text.spans import Range

_NAME_BACKWARDS = re.compile(r"[\w.-]*", re.ASCII)
_NAME_HEAD = re.compile(r"[\w -]*\w")
_LINE_END = re.compile(r"[ \t]*(?:\r?\n|\Z|#|\\n)")
_LINE_OPENERS = ("", "-", "export", "ENV", "set")
_LOG_FIELD = re.compile(r"\w=[^\s,]+ \Z")
_RESOURCE = re.compile(r"(?:etc/|\d{3}:)\Z")
_PASSWORD_ENDINGS = (*vocabulary.terms("password.en"), "pwd")
_KEY_ENDINGS = ("secret", "token", "apikey", "accesskey", "secretkey", "authkey", "appkey", "privatekey")
_FIELD = re.compile(r"[a-z_]{3,}=[^=]")
_POSSESSIVE = re.compile(r"\b(?:[Mm]y|[Oo]ur|[Hh]is|[Hh]er|[Ww]i-?[Ff]i) (?:\w+ )?\Z")
_NOUN = re.compile(r"[a-z]{6,}(?<!ed|ly|al|en|ic)(?<!ing|ble|ive|ous|ent|ant|ful|ete|ary|ory)(?<!less|here)")
_CLAUSE_END = re.compile(r"[.,]?(?:\r?\n|\Z)|[.,] ")
_SWITCH_OR_PORTS = re.compile(r"/[a-z]+(?::\w+)?|[\d.]+:\d+(?::\d+)?|(?:CRAM-MD|XOAUTH|SCRAM-SHA-)\d+")
_OPEN_QUOTE = re.compile(r"([\"'])[\w.@\\/-]*[:%,]\Z")
# A URN, a port and a path, or an image's tag.
_NOT_AFTER_A_USER = re.compile(r":|^\d+[/.-]|^[\da-f-]{32,}$")
_LOGIN_BEFORE = re.compile(r"\b(?:USER|NICK) \S|\b331 |(?:[Cc]ommand:?|C:|-->)\s+PASS \Z")
_LOGIN_AFTER = re.compile(r"\s+(?:NICK |USER |\W{0,8}(?:[25]30 |OK ))")
_INFLECTED = re.compile(r"[a-z]{2,}(?:ly|[^s]s|ed|ing)")
_MORE_WORDS = re.compile(r"(?: [a-z]+){2}")
# An env file takes the rest of the line, with any quote or accent in it. In a shell, further words would be
# a command, but no other setting would follow that.
_ODD_IN_ENV_FILE = re.compile(
    r"""[a-z]+(?: [a-z]+){2,8}(?=\r?\n[A-Z_]+=)|\w[!-~]{0,80}?(?:["'`]\w|[À-ɏ])[!-~À-ɏ]{0,80}(?=\r?\n|\Z)"""
)
_WORDS_ONLY = re.compile(r"[A-Za-z][A-Za-z_-]{3,60}")
_LONGEST_FIELD = 100


def assigned(text: str, start: int, end: int) -> Range | None:
    """`name = value` in its many spellings."""
    before = text[max(0, start - 80) : start]
    stem = _NAME_BACKWARDS.match(before[::-1])
    split = len(before) - (stem.end() if stem else 0)
    head = _NAME_HEAD.match(text, start, end)
    name, before = before[split:] + (head[0] if head else ""), before[:split]
    grade = grade_of(name, before)
    if grade is None or text.startswith("::", end - 1):
        return None
    sign = _sign(text[start:end])
    line = before.replace("\\n", "\n").rpartition("\n")[2]
    opens_line = line.strip() in _LINE_OPENERS
    value = values.read(text, end, whole_word=opens_line and (name.isupper() or sign == ":"))
    if value is None or value.text.lower() == name.lower():
        return None
    if opens_line and sign == "=" and name.isupper() and grade in ("password", "key") and not value.quoted:
        whole = _ODD_IN_ENV_FILE.match(text, end)
        if whole and shapes.is_password(whole[0]):
            return whole.span()
    is_whole = value.quoted or _LINE_END.match(text, value.end) is not None
    if is_whole and _is_setting(name, sign, opens_line, value, grade):
        return value.start, value.end
    if not value.quoted:
        if grade == "password" and not before and sign == ":" and _is_passphrase_field(text, end):
            return end, len(text)
        fills_line = opens_line and _LINE_END.match(text, value.end) is not None
        if values.is_code(value.text, _is_plain(name, sign, line, fills_line, value.text)):
            return None
    return values.full_extent(text, value) if shapes.passes(value.text, grade) else None


def argument(text: str, start: int, end: int, grade: str) -> Range | None:
    """A command's or a statement's argument, a literal whether quoted or not. It must pass `grade`."""
    value = values.read(text, end)
    if value is None or (not value.quoted and (_is_usage(value.text) or _is_sentence(text, start, value))):
        return None
    return values.full_extent(text, value) if shapes.passes(value.text, grade) else None


def after_user(text: str, start: int, end: int, grade: str) -> Range | None:
    """The password of `user:password`, which must pass `grade`. A quote may have opened before the user."""
    opening = _OPEN_QUOTE.search(text, max(start, end - 80), end)
    closing = text.find(opening[1], end, end + shapes.JUDGED) if opening else -1
    if closing < 0 or "\n" in text[end:closing]:
        bare = values.read(text, end)
        if bare is None:
            return None
        end, closing = bare.start, bare.end
    value = text[end:closing]
    if value.startswith("//") or (grade == "mixed" and _NOT_AFTER_A_USER.search(value)):
        return None
    # Groups have short names, or their user's.
    if opening and len(value) >= 10 and value.isalpha() and value not in opening[0]:
        grade = "password"
    return (end, closing) if shapes.passes(value, grade) else None


def pass_command(text: str, start: int, end: int) -> Range | None:
    """The match is the argument of PASS. A login dialogue must surround it."""
    in_dialogue = _LOGIN_BEFORE.search(text, max(0, start - 300), start) or _LOGIN_AFTER.match(text, end)
    return (start, end) if in_dialogue and shapes.is_password(text[start:end]) else None


def introduced(text: str, start: int, end: int, grade: str) -> Range | None:
    """A value in a sentence, where a bare word is more likely the sentence going on. It must pass `grade`."""
    value = values.read(text, end)
    owner = text[max(0, start - 20) : start].lower().rstrip().rpartition(" ")[2]
    if value is None or (grade == "random" and owner in vocabulary.words("not_secret_owners")):
        return None
    if grade == "told" and value.quoted:
        grade = "password"
    if not value.quoted or text[value.start - 1] == "`":
        word = value.text.rstrip("!?")
        in_english = text[start:end].isascii()
        if in_english and _is_told_word(text, start, value):
            return (value.start, value.end) if shapes.passes(word, grade) else None
        if (
            not word
            or _FIELD.match(word)
            or values.is_code(word, plain=not in_english)
            or text.startswith(("位", "文字", "桁", "자리", "자 "), value.end)
        ):
            return None
        if in_english and shapes.is_word(word):
            return None
    return values.full_extent(text, value) if shapes.passes(value.text, grade) else None


def grade_of(name: str, before: str = "") -> str | None:
    """What a value must pass for, given how much its name proves. None if the name is not a secret's."""
    parts = shapes.pieces(name)
    while parts and (parts[-1].isdigit() or parts[-1] in vocabulary.words("suffixes")):
        parts.pop()
    if not parts:
        return None
    last, owner = parts[-1], parts[-2] if len(parts) > 1 else ""
    if owner in vocabulary.words("not_secret_owners") or parts[0] in ("is", "has", "no", "use", "with"):
        return None
    # The end of a path or of a resource's name: /etc/passwd, arn:aws:...:secret.
    if before.endswith("::") or (not owner and _RESOURCE.search(before[-4:])):
        return None
    owned = owner in vocabulary.words("owners")
    if last == "pin":
        return "pin"
    if last in ("pass", "pw"):
        return "password" if owned or (owner and name.isupper()) else "mixed"
    if last.endswith(_PASSWORD_ENDINGS) or last in vocabulary.words("passwords") or name.endswith("ña"):
        return "password"
    # A personal access token, or a pattern.
    if last == "pat" and not owned:
        return "random" if owner in ("azure", "devops", "ado", "gh") else None
    if last in ("key", "token", "auth", "pat"):
        if owned:
            return "key"
        if last == "token":
            return "token"
        return "random" if owner or last != "key" or before.endswith(("?", "&")) else "random_not_hash"
    if last.endswith(_KEY_ENDINGS) or last in ("credential", "credentials"):
        return "key"
    # Other words follow the telling one: DB_PASSWORD_REPLICA is a secret, and PASSWORD_FILE is not.
    if vocabulary.words("secret").isdisjoint(parts) or not vocabulary.words("attributes").isdisjoint(
        parts[-2:]
    ):
        return None
    return "mixed" if "password" in parts else "random"


def _sign(lead: str) -> str:
    """One of ":", "=" with no space around it, or " = " for any other way to assign."""
    if lead.rstrip("* \t").endswith((":", "：", ":-")):
        return ":"
    return "=" if lead.endswith("=") and lead[-2].isalnum() else " = "


def _is_setting(name: str, sign: str, opens_line: bool, value: values.Value, grade: str) -> bool:
    """Whether words that in code would name a secret are one here: in an env file, an attribute or JSON."""
    parts = shapes.pieces(value.text)
    if not _WORDS_ONLY.fullmatch(value.text) or set(parts) <= set(shapes.pieces(name)):
        return False
    if sign == "=" and opens_line and name.isupper():
        return grade in ("password", "key") and shapes.is_setting(value.text)
    is_literal = sign != " = " and (value.quoted or (opens_line and len(parts) == 1))
    return is_literal and grade == "password" and "password" not in parts and shapes.is_setting(value.text)


def _is_plain(name: str, sign: str, line: str, fills_line: bool, value: str) -> bool:
    """Whether a bare word here is a literal, as in env files, flags, URLs, logs, INI and YAML."""
    if sign == ":":
        return fills_line
    if sign == " = ":
        return fills_line and not line and value.isalpha() and value.islower()
    if name.isupper() or name.startswith("-") or line.endswith((";", "?", "&", "-literal=")):
        return True
    return (fills_line and not line) or _LOG_FIELD.search(line) is not None


def _is_passphrase_field(text: str, start: int) -> bool:
    """Whether the rest of a short text is a passphrase, as when a field's name is put before its value."""
    rest = text[start : start + _LONGEST_FIELD + 1]
    return (
        len(rest) <= _LONGEST_FIELD
        and " " in rest
        and rest.replace(" ", "").isalpha()
        and shapes.is_password(rest)
    )


def _is_told_word(text: str, start: int, value: values.Value) -> bool:
    """Whether a plain word is the password in "my password is WORD.", and does not describe it."""
    return bool(
        _POSSESSIVE.search(text, max(0, start - 24), start)
        and text.endswith((" is ", " is: "), start, value.start)
        and _NOUN.fullmatch(value.text)
        and _CLAUSE_END.match(text, value.end)
        and value.text not in vocabulary.words("descriptions")
    )


def _is_usage(value: str) -> bool:
    """Whether a bare argument is the next flag, or a word of a command's help."""
    return (
        value.startswith((*"-<[(|", "0x"))
        or _SWITCH_OR_PORTS.fullmatch(value) is not None
        or value.lower() in vocabulary.words("prose")
        or (value.isalpha() and value.isupper())
    )


def _is_sentence(text: str, start: int, value: values.Value) -> bool:
    """Whether a flag is being talked about, so that the word after it is not its argument."""
    if value.text.endswith("n't"):
        return True
    if not value.text.isalpha() or not value.text[1:].islower() or text[value.start - 1] != " ":
        return False
    before = text[max(0, start - 60) : start + 1].rpartition("\n")[2].lower().split()
    if not text[start : value.start].rstrip().rpartition(" ")[2].lstrip().startswith("-"):
        return value.text.lower() in vocabulary.words("after_login")
    words_follow = _MORE_WORDS.match(text, value.end) is not None
    if not before:
        return words_follow
    leads = vocabulary.words("prose") | vocabulary.words("before_flags")
    after = text[value.end : value.end + 60].partition("\n")[0].split()
    in_prose = words_follow or not leads.isdisjoint(before + after)
    is_mentioned = text[start].isspace() and (before[-1] in leads or before[-1].endswith(","))
    return is_mentioned or (in_prose and _INFLECTED.fullmatch(value.text) is not None)
