"""Checks for email addresses, IP addresses and personal pages."""

import ipaddress
import re

from pii_worker import vocabulary
from pii_worker.rules import clues, logins, shapes
from pii_worker.text.spans import Range

_LOCAL_START = re.compile(r"(?:.*\.\.|[a-zA-Z]{1,2}'(?=\w{2})(?<![oOdD]')(?<![lL]'))?[.'%+-]*")
_URL_USER = re.compile(r"://(?:[^\s/\"'<>,;?]*|[\w.-]*:(?!\d+[/?])[^\s\"'@]*)\Z")
_MESSAGE_ID = re.compile(r"(?:(?:message-?id|msgid)[:=]|in-reply-to:) ?<?\Z", re.IGNORECASE)
_URL_ESCAPES = re.compile(r".*%(?:0[9AD]|2[0267CF]|3[A-F]|5B|7[BC])", re.IGNORECASE)
_CODE_OBJECTS = frozenset({"self", "this", "np", "torch", "tf", "jnp", "cls"})
_NOT_MAILBOXES = re.compile(
    r"git@.*|(?i:no-?reply|do-?not-?reply)@.*|LL@li\.org|.*@(?:latest|next|canary|beta|main|master|v?\d[\d.]*|openssh\.com|libssh\.org|lysator\.liu\.se(?<=-cbc@.{14})|\d(?:\.\d)?x\.\w+)"
)
_DOTTED_BEFORE = re.compile(r"(?<=\d\.)|(?<=[=~<>]=)(?<!\w=)|(?<=\W[\^~§])|(?<=§ )")
_DOTTED_AFTER = re.compile(
    r"\.\d|[-+~.](?:dev|rc|alpha|beta|post|dfsg|deb|final|release|snapshot|jar|tar|zip|whl)", re.I
)
_PORT_AFTER = re.compile(r"\.\d{1,5}(?::| >)")
_PACKAGE_BEFORE = re.compile(r"(?:(?<![\w/.:])[A-Z][A-Za-z]+/|[a-z][-_]|\d:)\Z")
_PACKAGE_AFTER = re.compile(r"-\d{1,2}(?![\d.])|-\d+\.\d+(?![\d.])")
_HOST_AFTER = re.compile(r":\d\d|/32\b| port | - \S+ \[")
_LOW_QUAD = re.compile(r"(?:\d\d?|1[0-6]\d)(?:\.\d{1,5}){3}")
_VERSION_BEFORE = re.compile(
    r"(?i:\b(?:version|firmware)(?: (?:updated|upgraded|bumped) to)?[\"' :=]{1,5})\Z"
)
_VERSION_CHANGE = re.compile(
    r"(?i:\b(?:bump(?:s|ed)?|(?:up|down)grad(?:e[sd]?|ing)|versions?"
    r"|(?:driver|firmware|bios|sdk)s?(?: updated?)?)\b)"
    r"[^.;\n]{0,40}?(?: from(?: [\d.]+ to)?|(?<=[a-z]) [\d.]+ (?:to|->|→)) \Z"
)
_FIRST_OF_TWO = re.compile(r"[\d.]{7,} (?:to|->|→) \Z")
_RELEASED = re.compile(r" (?:(?:is|was|has been) (?:now )?released|release\b|is out[.!])")
_LINE_OPENING = re.compile(r"[#*=\[ -]{0,8}")
_DATE_AFTER = re.compile(r"[ (-]{1,4}\d{4}-\d\d-\d\d")
_CHANGELOG = re.compile(
    r"(?im)^[# ]{0,4}(?:change ?log|release (?:notes|history)|version history|what's new)\b"
)
_HOST_PREFIX = re.compile(r"\b(?:ip|ec2|host|cpe|pool|static|dyn|dynamic|dhcp)-?\Z")
_NUMBER_BEFORE = re.compile(r"(?<![A-Za-z\d])\d+[.-]\Z")
_DOMAIN_AFTER = re.compile(r"(?!-\d)[a-z_-]{0,30}(?:\.[a-z\d-]{1,63}){1,8}\.([a-z]{2,12})\b")
_WEB_REQUEST = re.compile(r"(?:\b(?:GET|POST|PUT|DELETE|HEAD) |href=[\"'])/\w+/\Z")
_LEAD_IN = re.compile(
    r".*(?:[到至给給是为為往]|邮箱|郵箱|地址|联系|メールは?|アドレスは?|[一-鿿ァ-ー][はをに])"
)
_OID_ARCS = ("2.5.4.", "2.5.29.", "1.3.101.")
_FAMILIAR = frozenset({"1.1.1.1", "1.0.0.1", "1.2.3.4", "8.8.8.8", "8.8.4.4", "9.9.9.9", "5.6.7.8"})
_ALLOCATED_V6 = re.compile(r"(?:[23][0-9a-f]{3}|f[cd][0-9a-f]{2}|fe80|64):|::ffff:", re.IGNORECASE)


def email(text: str, start: int, end: int) -> Range | None:
    """An address without what is stuck to its ends. Not a file, a package, a login or a message's id."""
    at = text.index("@", start, end) if "@" in text[start:end] else text.index("%40", start, end)
    if "%" in text[start:at] and (escapes := _URL_ESCAPES.match(text, start, at)):
        start = escapes.end()
    if junk := _LOCAL_START.match(text, start, at):
        start = junk.end()
    # Markdown's _emphasis_.
    if text[start] == "_" and text[end : end + 1] == "_":
        start += 1
    if start == at or _URL_USER.search(text, max(0, start - 100), start):
        return None
    if _MESSAGE_ID.search(text, max(0, start - 16), start):
        return None
    common, never = vocabulary.words("domain_endings"), vocabulary.words("file_endings")
    labels = text[at + (1 if text[at] == "@" else 3) : end].split(".")
    # A sentence may follow with no space: "...@example.org.Thanks".
    runs_on = labels[-1].istitle() or (len(labels[-1]) > 2 and labels[-2] in ("com", "org", "net"))
    if len(labels) > 2 and runs_on and labels[-2] in common and labels[-1] not in common:
        end -= len(labels.pop()) + 1
    ending = labels[-1]
    if labels[0] in _CODE_OBJECTS or is_nobodys_mailbox(text[start:end]):
        return None
    if ending.lower() in common:
        return start, end
    if ending.lower() in never or text[end : end + 1] in ("(", "[", "_") or text[end : end + 1].isdigit():
        return None
    return (start, end) if ending == ending.lower() or text[start:end].isupper() else None


def is_nobodys_mailbox(address: str) -> bool:
    """Whether `address` only looks like a mailbox, or is one that nobody reads."""
    return _NOT_MAILBOXES.fullmatch(address) is not None


def unspaced_email(text: str, start: int, end: int) -> Range | None:
    """An address in Chinese, Japanese, Korean or Thai, which begins after the words that introduce it."""
    at = text.index("@", start, end)
    ending = text[at:end].rpartition(".")[2]
    common, never = vocabulary.words("domain_endings"), vocabulary.words("file_endings")
    if ending.isascii() and (ending.lower() in never or (len(ending) > 2 and ending not in common)):
        return None
    start = max(start, at - 64)
    lead = _LEAD_IN.match(text, start, at - 1)
    return lead.end() if lead else start, end


def home_folder(text: str, start: int, end: int) -> Range | None:
    """A user's name in a path. The match may run on into a sentence, so a name with spaces needs a slash."""
    name = text[start:end]
    if not (text.startswith(("/", "\\"), end) and name[0].isupper()):
        name = name.partition(" ")[0].rstrip(".'-")
    end = start + len(name)
    if len(name) < 2 or not name[0].isalnum() or name.isdigit() or shapes.is_stand_in(name[: shapes.JUDGED]):
        return None
    is_file = "." in name and name.rpartition(".")[2] in vocabulary.words("file_endings") | {
        "py",
        "php",
        "sh",
        "md",
    }
    is_nobodys = logins.is_nobody(name.partition(" ")[0])
    return (
        None
        if is_file or is_nobodys or _WEB_REQUEST.search(text, max(0, start - 16), start)
        else (start, end)
    )


def profile(text: str, start: int, end: int) -> Range | None:
    """A person's page, unless a placeholder stands for the person."""
    handle = text[start:end].rstrip("/").rpartition("/")[2]
    return (
        None
        if shapes.is_stand_in(handle[: shapes.JUDGED]) or handle in ("username", "name")
        else (start, end)
    )


def ipv4(text: str, start: int, end: int) -> Range | None:
    """A dotted quad that could be somebody's address: not a network, a loopback address or a version."""
    value = text[start:end]
    octets = [int(octet) for octet in value.split(".")]
    if max(octets) > 255 or octets[0] in (0, 127) or octets[0] >= 224 or _DOTTED_BEFORE.match(text, start):
        return None
    if _DOTTED_AFTER.match(text, end) and not _PORT_AFTER.match(text, end):
        return None
    if octets[3] == 0 and text[end : end + 1] == "/":
        return None
    return None if _is_version(text, start, end, octets) else (start, end)


def dashed_ipv4(text: str, start: int, end: int) -> Range | None:
    """Four numbers with dashes between them, in a host's name."""
    octets = [int(octet) for octet in text[start:end].split("-")]
    if max(octets) > 255 or octets[0] in (0, 127) or octets[0] >= 224:
        return None
    before = text[max(0, start - 16) : start]
    if _HOST_PREFIX.search(before):
        return start, end
    domain = _DOMAIN_AFTER.match(text, end)
    if domain is None or _NUMBER_BEFORE.search(before) or domain[1] in vocabulary.words("file_endings"):
        return None
    return start, end


def is_stated_version(text: str, start: int, end: int) -> bool:
    """Whether the words or the layout around the dotted quad `text[start:end]` say that it is a version."""
    if not _LOW_QUAD.fullmatch(text, start, end) or _HOST_AFTER.match(text, end):
        return False
    line = text[max(0, start - 80) : start].rpartition("\n")[2]
    if _RELEASED.match(text, end) or _VERSION_BEFORE.search(line):
        return True
    if _LINE_OPENING.fullmatch(line):
        is_dated_heading = line.startswith("#") and (line.endswith("[") or _DATE_AFTER.match(text, end))
        return bool(is_dated_heading or _CHANGELOG.search(text, max(0, start - 1000), start))
    # In "bumped it from A to B", what speaks for A speaks for B.
    earlier = _FIRST_OF_TWO.search(line)
    clue_at = start - len(earlier[0]) if earlier else start
    return bool(_VERSION_CHANGE.search(line)) and clues.nearest(text, clue_at).topic != "address"


def _is_version(text: str, start: int, end: int, octets: list[int]) -> bool:
    """Whether a valid dotted quad is rather a version, a section number or an object identifier."""
    first, second, third, last = octets
    if is_stated_version(text, start, end):
        return True
    if first >= 170 or (first > 30 and second > 30 and last):
        return False
    clue = clues.nearest(text, start)
    if clue.label == "address" or _HOST_AFTER.match(text, end):
        return False
    if clue.label == "version" or second == third == last == 0 or _PACKAGE_AFTER.match(text, end):
        return True
    if _PACKAGE_BEFORE.search(text, max(0, start - 24), start):
        return True
    if text.startswith(_OID_ARCS, start):
        return True
    if clue.topic == "version":
        return first < 10 or max(octets) < 32
    if clue.topic == "address" or first == 10 or text[start:end] in _FAMILIAR:
        return False
    if text.endswith((" from ", " by ", "://", "@"), 0, start):
        return False
    # Hardly any real address is made of such small numbers.
    return max(octets) < 32 or (first < 32 and last == 0) or (first < 10 and second < 30 and third == 0)


def ipv6(text: str, start: int, end: int) -> Range | None:
    """An IPv6 address without the colons around it. Not a slice, a network or a scoped name."""
    if text[start] == ":" and text[start - 1 : start].isalnum() and text[start - 1].isascii():
        return None
    if end - start > 80:
        return None
    value = text[start:end]
    # The colons of "IPv6:", "source:" and a port or message after the address are not part of it.
    head = value.partition(":")[2]
    for candidate in (value, value.removesuffix(":"), value.rpartition(":")[0], head):
        groups = [group for group in candidate.split(":") if group]
        if ("::" in candidate or len(groups) in (7, 8)) and _is_someones_ipv6(candidate, groups):
            start += value.index(candidate)
            sliced = text[start - 1 : start] == "[" and len(groups) < 3 and "".join(groups).isdigit()
            is_network = candidate.endswith("::") and (len(groups) < 3 or text[end : end + 1] == "/")
            return None if sliced or is_network else (start, start + len(candidate))
        if len(groups) > 9:
            break
    return None


def _is_someones_ipv6(value: str, groups: list[str]) -> bool:
    if len(groups) < 2 or max(map(len, groups)) < 3:
        return False
    if len(groups) < 5 and (not _ALLOCATED_V6.match(value) or value.endswith(":0")):
        return False
    try:
        ipaddress.IPv6Address(value)
    except ValueError:
        return False
    return not is_nobodys_address(value)


def is_nobodys_address(value: str) -> bool:
    """Whether `value` is a loopback or bind address, or a netmask."""
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified or value.startswith("255.")
