"""Which of a model's classes each label of a data set means, and what the classes are called in reports."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pii_manifests.labels import suggest_kind
from pii_manifests.validation import named
from pii_trainer.datasets import DatasetError
from pii_trainer.datasets.labels import snake_case
from pii_worker.model.adapters.openai import ENTITIES

_OPF_NAMES = {suggest_kind(name): name for name in ENTITIES}


@dataclass(frozen=True)
class Classes:
    """How a model's classes and a data set's labels are matched.

    Attributes:
        names: Each class's name in reports. It is the data's, else `opf`'s for that kind, else the model's.
        of_label: For each label of the data, the name of its class.
    """

    names: dict[str, str]
    of_label: dict[str, str]


def match_classes(kinds: Mapping[str, str | None], labels: Collection[str], *, typed: bool) -> Classes:
    """Match the data's `labels` with the classes in `kinds`, which gives each the kind that it stands for.

    A label means the class of that name, or of that kind. `opf`'s eight labels stand for their kinds. Unless
    the metrics are `typed`, every label means the first class.
    """
    by_name = {kind: name for name, kind in reversed([*kinds.items()]) if kind}
    by_name = {label: by_name[kind] for kind, label in _OPF_NAMES.items() if kind in by_name} | by_name
    by_name |= {snake_case(name): name for name in kinds}
    meant = {label: by_name[snake_case(label)] for label in sorted(labels) if snake_case(label) in by_name}
    names = {name: name if _OPF_NAMES.get(name) in kinds else _OPF_NAMES.get(name, name) for name in kinds}
    names |= {name: label for label, name in meant.items()}
    if not typed:
        return Classes(names, dict.fromkeys(labels, next(iter(names.values()))))
    if unknown := sorted(set(labels) - meant.keys()):
        raise DatasetError(
            f"the model has no class for the label {named(unknown[0])}; use --eval-mode untyped, or "
            f"--map it to one of {', '.join(names.values())}"
        )
    return Classes(names, {label: names[name] for label, name in meant.items()})
