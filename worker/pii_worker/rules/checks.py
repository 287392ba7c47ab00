"""The checks that a rule can name.

A check is given the text, the start and end of a match, and the rule's `using`. It returns where the value
lies, which may be more or less than the match, or None to refuse it. `scan` adds one more, `base64_of`,
which runs the rules itself.
"""

from collections.abc import Callable

from pii_worker.rules import assignments, logins, network, numbers, phones, secrets, spelt
from pii_worker.text.spans import Range

CHECKS: dict[str, Callable[..., Range | None]] = {
    "as_matched": lambda _text, start, end: (start, end),
    "unspaced_email": network.unspaced_email,
    "home_folder": network.home_folder,
    "login": logins.login,
    "author": logins.author,
    "dashed_ipv4": network.dashed_ipv4,
    "email": network.email,
    "profile": network.profile,
    "ipv4": network.ipv4,
    "ipv6": network.ipv6,
    "international_phone": phones.international,
    "national_phone": phones.national,
    "spaced_phone": phones.spaced,
    "paired_phone": phones.paired,
    "chinese_mobile": phones.chinese_mobile,
    "labelled_phone": phones.labelled,
    "card": numbers.card,
    "iban": numbers.iban,
    "chinese_id": numbers.chinese_id,
    "stdnum": numbers.stdnum,
    "labelled_number": numbers.labelled,
    "vendor_key": secrets.vendor_key,
    "private_key": secrets.private_key,
    "basic_credentials": secrets.basic_credentials,
    "uri_password": secrets.uri_password,
    "literal": secrets.literal,
    "assigned": assignments.assigned,
    "argument": assignments.argument,
    "introduced": assignments.introduced,
    "after_user": assignments.after_user,
    "pass_command": assignments.pass_command,
    "spoken_number": spelt.spoken_number,
    "seed_phrase": spelt.seed_phrase,
}
