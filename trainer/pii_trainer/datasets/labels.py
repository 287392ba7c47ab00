"""From a data set's labels to kinds."""

import re
from collections.abc import Mapping

from pii_manifests import is_kind_name
from pii_manifests.labels import suggest_kind
from pii_trainer.datasets.examples import DatasetError

_IDENTIFIERS = (
    "gov",
    "fin",
    "health",
    "device",
    "vehicle",
    "property",
    "edu",
    "emp",
    "membership",
    "registry",
)

# Labels that occur in Privacy Filter's data but in no released model. None marks a value that is public.
_DATASET_LABELS: dict[str, str | None] = {
    "account_id": "account",
    "calendar_date": "private_date",
    "credential": "common_secret",
    "web_link": "url",
    "personal_date": "private_date",
    "personal_email": "email",
    "personal_handle": "account",
    "personal_id": "account",
    "personal_location": "private_address",
    "personal_name": "private_person",
    "personal_phone": "phone",
    "personal_url": "url",
    "secret_url": "common_secret",
    **{f"personal_{name}_id": "account" for name in _IDENTIFIERS},
    **{f"other_{name}": None for name in ("date", "email", "location", "person", "phone", "url")},
}


def snake_case(label: str) -> str:
    """`label` in lower case, with `_` for each run of spaces, dots and hyphens."""
    return re.sub(r"[\s.-]+", "_", label.strip()).lower()


def kind_of(label: str, mapping: Mapping[str, str | None]) -> str | None:
    """The kind for `label`, or None to leave its spans out. The keys of `mapping` are in snake_case."""
    name = snake_case(label)
    if name in mapping:
        return mapping[name]
    if name in _DATASET_LABELS:
        return _DATASET_LABELS[name]
    if kind := suggest_kind(name):
        return kind
    if not is_kind_name(name):
        # The label is not quoted: in the keyed form, a slip puts the value in its place.
        raise DatasetError("a label cannot be a kind's name; rename it in snake_case, such as ticket_id")
    return name
