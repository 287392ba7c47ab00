"""Random-looking text that is made to be published: public keys, certificates and integrity digests."""

import re
import string

_LONGEST = 8192
_BASE64 = string.ascii_letters + string.digits + "+/="
_ONE_LINE = re.compile(
    r"""
      \b(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-nistp\d{3})(?:(?:-cert-v01)?@openssh\.com)?
      [ ]AAAA[A-Za-z0-9+/]{16,}=*
    | \bsha(?:1-[A-Za-z0-9+/]{27}|256-[A-Za-z0-9+/]{43}|384-[A-Za-z0-9+/]{64}|512-[A-Za-z0-9+/]{86})=*
    | \bsha256:[0-9a-f]{64} | \bsha512[:-][0-9a-f]{128} | \b(?:SHA256|h1):[A-Za-z0-9+/]{43}=?
    | \bage1[a-z0-9]{58} | \bpk_(?:live|test)_[A-Za-z0-9]{10,}
    | \b(?:MII[A-Za-z0-9+/]{2}[A-Za-z0-9+/]ANBgkqhkiG9w0BAQEFAAO|MFkwEwYHKoZIzj0CAQ|MCowBQYDK2VwAyEA)
      [A-Za-z0-9+/]+=*
    | (?i:pub(?:lic)?[ _-]?key)["']?[ ]?[:=][ ]?["']?[A-Za-z0-9+/]{32,}=*
    """,
    re.VERBOSE,
)
_BLOCK = re.compile(
    r"-----BEGIN (?:[A-Z0-9 ]{0,10}PUBLIC KEY(?: BLOCK)?|CERTIFICATE(?: REQUEST)?|PGP SIGNATURE)-----"
    r"(?:\s+Version: .{1,60})?(?:[\s\"',]{1,40}+[A-Za-z0-9+/=]{16,}+)++"
)
_SHORT_LINES = re.compile(
    r"(?:\s{1,40}+[A-Za-z0-9+/=]{1,15}+){0,2}[\s\"',]{1,40}+-----END [A-Z0-9 ]{1,30}-----"
)


def is_public(text: str, start: int, end: int) -> bool:
    """Whether all of `text[start:end]` lies in a public key, a certificate or a digest."""
    before = text[max(0, start - _LONGEST) : start]
    word = start - (len(before) - len(before.rstrip(_BASE64)))
    for found in _ONE_LINE.finditer(text, max(0, word - 48), end + 140):
        if found.start() <= start and end <= found.end():
            return True
    opening = text.rfind("-----BEGIN ", max(0, start - _LONGEST), start + len("-----BEGIN "))
    block = _BLOCK.match(text, opening, end + 200) if opening >= 0 else None
    if block is None:
        return False
    closing = _SHORT_LINES.match(text, block.end())
    return end <= (closing or block).end()
