"""The table from models' labels to kinds."""

from pii_manifests.kinds import KINDS

_LABELS = {
    "email": "EMAIL_ADDRESS PRIVATE_EMAIL",
    "phone": "TELEPHONE MOBILE FAX_NUMBER PRIVATE_PHONE PHONE_NUMBER",
    "account": "ACCOUNT_NUMBER BANK_ACCOUNT CUSTOMER_ID DRIVERS_LICENSE EMPLOYEE_ID GOVERNMENT_ID IBAN "
    "LICENSE_PLATE MEDICAL_RECORD_NUMBER PASSPORT ROUTING_NUMBER SSN SWIFT_BIC TAX_ID USERNAME",
    "payment_card": "CARD_NUMBER CREDIT_CARD CREDIT_DEBIT_CARD CVV",
    "ip_address": "IP IPV4 IPV6 MAC_ADDRESS",
    "url": "PRIVATE_URL",
    "common_secret": "API_KEY PASSWORD PIN SECRET TOKEN",
    "private_address": "ADDRESS BUILDING_NUMBER CITY COUNTRY SECONDARY_ADDRESS STATE STREET_ADDRESS "
    "STREET_NAME ZIP_CODE",
    "private_date": "AGE DATE DATE_OF_BIRTH DOB TIME",
    "private_person": "COMPANY_NAME FIRST_NAME GENDER GIVEN_NAME LAST_NAME NAME PER PERSON SURNAME",
}
_KIND_OF = {label: kind for kind in KINDS for label in (kind.upper(), *_LABELS[kind].split())}

IGNORED_BY_DEFAULT = frozenset({"other_pii"})
"""Labels that are known and have no kind, so ignoring them needs no warning."""


def suggest_kind(label: str) -> str | None:
    """The kind that a model's `label` usually means, or None if the label is unknown."""
    return _KIND_OF.get(label.upper().replace("-", "_"))
