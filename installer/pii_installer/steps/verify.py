"""Getting a plan's files from their source, and checking each against all that is stated of it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from pii_installer.sources import checksums
from pii_installer.sources.source import Claim, Origin, Source
from pii_installer.steps.local_origin import local_origin
from pii_installer.steps.plan import Plan, complete_from_graph
from pii_manifests import ModelError, catalog, documents
from pii_manifests.files import sha256_file
from pii_manifests.manifest import FileEntry, RuntimeManifest, identity, installation_id
from pii_manifests.values import MANIFEST_NAME, role_paths

_LICENCE = re.compile(r"(?i)(LICEN[CS]ES?|NOTICES?|COPYING)([-_.].*)?(?<!\.py)")
_MAX_FILES = 128


@dataclass(frozen=True, kw_only=True)
class VerifiedModel:
    """A model whose `files` are at hand. `compared` names, for each, what its hash was compared with."""

    plan: Plan
    origin: Origin
    files: tuple[FileEntry, ...]
    needed: tuple[str, ...]
    """The files that the model is made of. The rest are licences and the like."""
    compared: dict[str, tuple[str, ...]]
    min_runtime: str | None


def verify_model(source: Source, plan: Plan) -> VerifiedModel:
    """Fetch the files of `plan` from `source`, and raise unless each has every hash stated for it."""
    needed = list(plan.export_from or role_paths(plan.variant))
    files = _hash_files(source, _files_to_fetch(source, plan, needed))
    # The graph is parsed only once it is known to be intact, so damage is reported as damage.
    entry = plan.pinned or checksums.recognise(files.values())
    compared = _compare_all(source, plan, files.values(), entry)
    complete = plan
    if not plan.export_from:
        complete, data = complete_from_graph(plan, source.fetch(plan.variant.model_path), source)
        unlisted = _hash_files(source, sorted(data.keys() - files.keys()))
        compared |= _compare_all(source, plan, unlisted.values(), entry)
        files |= unlisted
        needed += sorted(data.keys() - set(needed))
        _check_lengths(data, files, source)
    _check_names(files, source)
    return VerifiedModel(
        plan=complete,
        origin=_known_origin(source, plan) or _local_origin(source, plan, [files[p] for p in needed]),
        files=tuple(files.values()),
        needed=tuple(needed),
        compared=compared,
        min_runtime=entry.min_runtime if entry else None,
    )


def manifest_for(model: VerifiedModel, folder: Path) -> RuntimeManifest:
    """The runtime manifest of `model` once it is in `folder`. It has no label mapping yet."""
    variant, origin = model.plan.variant, model.origin
    fields = msgspec.to_builtins(msgspec.structs.asdict(variant))
    document = {name: fields[name] for name in RuntimeManifest.__struct_fields__ if name in fields} | {
        "version": 1,
        "installation_id": installation_id(origin.repo_id, origin.revision, variant.id),
        "identity": identity(origin.repo_id, origin.revision, variant.id),
        "repo_id": origin.repo_id,
        "revision": origin.revision,
        "variant_id": variant.id,
        "adapter": model.plan.family.adapter,
        "external_data_paths": variant.external_data_paths or (),
        "label_mapping": {},
        "files": model.files,
        "model_dir": str(folder),
        "checksum_sources": {file.path: model.compared[file.path] for file in model.files},
        "min_runtime": model.min_runtime,
    }
    if model.plan.execution is not msgspec.UNSET:
        document["execution"] = model.plan.execution
    return documents.convert(document, RuntimeManifest, "the model's manifest")


def _known_origin(source: Source, plan: Plan) -> Origin | None:
    """The model's origin, unless it has to be derived from its files."""
    if source.origin is None and plan.installed is not None:
        return Origin(plan.installed.repo_id, plan.installed.revision)
    return source.origin


def _files_to_fetch(source: Source, plan: Plan, needed: list[str]) -> list[str]:
    listing = plan.pinned or plan.installed
    if listing is None:
        return sorted({*needed, *_companions(source, plan)})
    return list(dict.fromkeys([*(file.path for file in listing.files), *needed]))


def _companions(source: Source, plan: Plan) -> Iterable[str]:
    """Licences from the graph's folder up to the root, and the tokenizer's settings."""
    folders = set(PurePosixPath(plan.variant.model_path).parents)
    settings = PurePosixPath(plan.variant.tokenizer_path).with_name("tokenizer_config.json")
    for path in map(PurePosixPath, source.paths):
        is_licence = (path.parent in folders and _LICENCE.fullmatch(path.name)) or (
            path.parent.name.upper() == "LICENSES" and path.parent.parent in folders
        )
        # A manifest cannot list an empty file.
        if (is_licence or path == settings) and source.fetch(str(path)).stat().st_size:
            yield str(path)


def _hash_files(source: Source, paths: Iterable[str]) -> dict[str, FileEntry]:
    entries = {}
    for path in paths:
        file = source.fetch(path)
        if not (size := file.stat().st_size):
            raise ModelError("invalid_model", f"{path} in {source.name} is empty; get the file again")
        entries[path] = FileEntry(path, size, sha256_file(file))
    return entries


def _compare_all(
    source: Source, plan: Plan, files: Iterable[FileEntry], entry: catalog.Entry | None
) -> dict[str, tuple[str, ...]]:
    checked = {file.path: file for file in files}
    if not checked:
        return {}
    # The descriptor is not installed, but it decides what is.
    descriptor = [MANIFEST_NAME] if MANIFEST_NAME in source.paths else []
    stated = [*checksums.stated_in_files(source, checked)]
    if installed := plan.installed:
        stated += checksums.stated_by("installed manifest", installed.files)
        pins = catalog.find(installed.repo_id, installed.revision, installed.variant_id)
        if pins and not pins.export_as:  # Those pins are of the files before the export.
            stated += checksums.stated_by("catalog", pins.files)
    claims: defaultdict[str, list[Claim]] = defaultdict(list)
    for path, claim in stated:
        claims[path].append(claim)
    compared = {}
    for path, file in (_hash_files(source, descriptor) | checked).items():
        if own := source.claim(path):
            claims[path].append(own)
        if entry is not None:
            claims[path] += checksums.stated_by_catalog(entry, file, vouched=bool(claims[path]))
        compared[path] = checksums.compare(source, file, claims[path])
    return {path: compared[path] for path in checked}


def _check_lengths(data: dict[str, int], files: dict[str, FileEntry], source: Source) -> None:
    for path, least in data.items():
        if files[path].size < least:
            raise ModelError(
                "invalid_model",
                f"{path} in {source.name} is cut short ({files[path].size} bytes, and the graph reads "
                f"{least}); get the file again",
            )


def _check_names(files: dict[str, FileEntry], source: Source) -> None:
    if len(files) > _MAX_FILES:
        raise ModelError(
            "unsupported_model",
            f"{source.name} needs over {_MAX_FILES} files; export it with its weights in one file",
        )
    if len({path.casefold() for path in files}) < len(files):
        raise ModelError(
            "invalid_model",
            f"{source.name} has file names that differ only in case, which Windows and macOS cannot "
            "keep apart; rename one",
        )


def _local_origin(source: Source, plan: Plan, needed: list[FileEntry]) -> Origin:
    known = {file.path: file for file in needed}
    assets = {plan.variant: needed}
    for sibling in plan.siblings:
        paths = role_paths(sibling)
        try:
            known |= _hash_files(source, [path for path in paths if path not in known])
        except ModelError:
            continue  # People often fetch only the variant that they want.
        assets[sibling] = [known[path] for path in paths]
    return local_origin(plan.family, assets)
