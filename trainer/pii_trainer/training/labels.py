"""Which kinds a run trains, and which of them each data set labels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from pii_installer.export.privacy_filter.config import VERSIONS
from pii_manifests import KINDS, PiiError, is_kind_name
from pii_manifests.labels import suggest_kind
from pii_trainer.datasets import DatasetError, Example, read_examples
from pii_trainer.datasets.files import find_files
from pii_trainer.datasets.labels import snake_case
from pii_worker.model.adapters import openai
from pii_worker.model.tags import bioes_labels

# These stand for our kinds. Any other name in a label space is a kind of its own, even `employee_id`.
_PRIVACY_FILTER_V2 = openai.ENTITIES
# The worker reads at most 256 tags: O, and four for each kind.
MOST_KINDS = 63


class _LabelSpace(msgspec.Struct):
    category_version: str = "custom"
    span_class_names: list[str] | None = None
    ner_class_names: list[str] | None = None
    num_labels: int | None = None


def read_label_space(path: Path) -> list[str]:
    """The kinds that the label-space file at `path` declares. The format is that of `opf train`."""
    try:
        names = _class_names(_decode(path))
    except (msgspec.MsgspecError, ValueError) as error:
        raise PiiError(f'{path}: {error}; write it as {{"span_class_names": ["O", "employee_id"]}}') from None
    return [kind_of_class(name) for name in names]


def read_version(path: Path) -> str:
    """The name of the label space at `path`, which `read_label_space` has accepted."""
    return _decode(path).category_version.lower()


def _decode(path: Path) -> _LabelSpace:
    return msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=_LabelSpace)


def kind_of_class(name: str) -> str:
    """The kind that Privacy Filter's class `name` is trained as."""
    return (name in _PRIVACY_FILTER_V2 and suggest_kind(name)) or snake_case(name)


def read_labelled(
    sources: Iterable[str],
    labelled: Collection[str] | None,
    declared: Sequence[str],
    own: Collection[str],
    *,
    complete: bool = False,
) -> dict[Path, list[Example]]:
    """Each file's examples, with the kinds that they label filled in.

    A row's own "kinds" come first, then `labelled`. Failing both, a file labels the kinds that occur in it
    and the `declared` ones, or every kind if it has no span at all.

    Args:
        sources: Paths or globs.
        labelled: The kinds given in --kinds, or None.
        declared: The kinds in the label space.
        own: Labels that are kinds as they stand, and are not translated.
        complete: Whether, failing both, every file labels every kind.
    """
    files = {}
    for path in find_files(sources):
        examples = list(read_examples(path, kinds=labelled, keep=own))
        found = {span.label for example in examples for span in example.spans}
        if unknown := found - {*KINDS, *own}:
            raise DatasetError(
                f"{path} has the label {min(unknown)}, which the base lacks; "
                "list it in --label-space-json, or leave it out with --kinds"
            )
        kinds = frozenset({*found, *declared}) if found and not complete else None
        files[path] = [
            example if example.kinds is not None else msgspec.structs.replace(example, kinds=kinds)
            for example in examples
        ]
    return files


def describe(files: Mapping[Path, Sequence[Example]]) -> Iterable[str]:
    """A line for each of `files`, with its number of texts and the kinds that it labels."""
    for path, examples in files.items():
        kinds = sorted({kind for example in examples for kind in example.kinds or ()})
        everything = any(example.kinds is None for example in examples)
        labelled = "every kind" if everything else ", ".join(kinds)
        yield f"{path}: {len(examples):,} texts, labelled for {labelled}"


def _class_names(space: _LabelSpace) -> list[str]:
    names, tags = space.span_class_names, space.ner_class_names
    if names is None and tags is not None:
        names = list(dict.fromkeys(tag if tag == "O" else tag[2:] for tag in tags))
    if names is None and space.category_version.lower() in VERSIONS:
        names = ["O", *VERSIONS[space.category_version.lower()].split()]
    if names is None or "O" not in names or len(names) < 2:
        raise ValueError("`span_class_names` must list O and at least one label")
    expected = bioes_labels([name for name in names if name != "O"])
    if tags is not None and sorted(tags) != sorted(expected):
        raise ValueError("`ner_class_names` must be O, and B-, I-, E- and S- for each label")
    if space.num_labels not in (None, len(expected)):
        raise ValueError(f"`num_labels` must be {len(expected)}")
    kinds = [snake_case(name) for name in names if name != "O"]
    if len(set(kinds)) < len(names) - 1:
        raise ValueError("a label is listed twice")
    if not all(map(is_kind_name, kinds)):
        raise ValueError("each label must be a name in snake_case")
    return kinds
