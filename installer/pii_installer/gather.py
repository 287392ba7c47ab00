"""Getting a layout's files from their source, and checking each against all that is stated of it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from pii_installer import checksums, graph, guess
from pii_installer.layout import Layout
from pii_installer.local_origin import local_origin
from pii_installer.source import Claim, Origin, Source, read_object
from pii_manifests import ModelError, catalog
from pii_manifests.files import sha256_file
from pii_manifests.manifest import Execution, FileEntry
from pii_manifests.values import MANIFEST_NAME, role_paths

_LICENCE = re.compile(r"(?i)(LICEN[CS]ES?|NOTICES?|COPYING)([-_.].*)?(?<!\.py)")
_MAX_FILES = 128


@dataclass(frozen=True, kw_only=True)
class Gathered:
    layout: Layout
    origin: Origin
    files: tuple[FileEntry, ...]
    needed: tuple[str, ...]
    """The files that the model is made of. The rest are licences and the like."""
    compared: dict[str, tuple[str, ...]]
    min_runtime: str | None


def gather(source: Source, layout: Layout) -> Gathered:
    needed = list(layout.export_from or role_paths(layout.variant))
    files = _entries(source, _listed(layout) or sorted({*needed, *_companions(source, layout)}))
    # The graph is parsed only once it is known to be intact, so damage is reported as damage.
    entry = layout.pinned or checksums.recognise(files.values())
    compared = _verify(source, layout, files.values(), entry)
    complete = layout
    if not layout.export_from:
        complete, data = read_graph(layout, source.fetch(layout.variant.model_path), source)
        unlisted = _entries(source, sorted(data.keys() - files.keys()))
        compared |= _verify(source, layout, unlisted.values(), entry)
        files |= unlisted
        needed += sorted(data.keys() - set(needed))
        _check_lengths(data, files, source)
    _check_names(files, source)
    return Gathered(
        layout=complete,
        origin=known_origin(source, layout) or _local_origin(source, layout, [files[p] for p in needed]),
        files=tuple(files.values()),
        needed=tuple(needed),
        compared=compared,
        min_runtime=entry.min_runtime if entry else None,
    )


def known_origin(source: Source, layout: Layout) -> Origin | None:
    """The model's origin, unless it has to be derived from its files."""
    if source.origin is None and layout.installed is not None:
        return Origin(layout.installed.repo_id, layout.installed.revision)
    return source.origin


def read_graph(layout: Layout, file: Path, source: Source) -> tuple[Layout, dict[str, int]]:
    """`layout` with the graph's real inputs and output in place of guesses, and its external data."""
    found = graph.read_graph(file, layout.variant.model_path)
    if not layout.guessed:
        return layout, found.external_data
    changes: dict[str, Any] = {
        "input_names": graph.input_names(found),
        "output_name": graph.output_name(found),
        "external_data_paths": guess.data_paths(
            found.path, {*found.external_data, *(layout.variant.external_data_paths or ())}
        ),
    }
    if (length := found.fixed_length) is not None:
        changes |= {"window": length, "stride": guess.overlap(length)}
        pad = guess.whole_number(read_object(source, layout.variant.config_path), "pad_token_id", 0)
        execution = Execution(provider="cpu", static_sequence_length=length, pad_token_id=pad)
        layout = replace(layout, execution=execution)
    variant = msgspec.structs.replace(layout.variant, **changes)
    return replace(layout, variant=variant, guessed=False), found.external_data


def _listed(layout: Layout) -> list[str]:
    listing = layout.pinned or layout.installed
    return [file.path for file in listing.files] if listing else []


def _companions(source: Source, layout: Layout) -> Iterable[str]:
    """Licences from the graph's folder up to the root, and the tokenizer's settings."""
    folders = set(PurePosixPath(layout.variant.model_path).parents)
    settings = PurePosixPath(layout.variant.tokenizer_path).with_name("tokenizer_config.json")
    for path in map(PurePosixPath, source.paths):
        is_licence = (path.parent in folders and _LICENCE.fullmatch(path.name)) or (
            path.parent.name.upper() == "LICENSES" and path.parent.parent in folders
        )
        # A manifest cannot list an empty file.
        if (is_licence or path == settings) and source.fetch(str(path)).stat().st_size:
            yield str(path)


def _entries(source: Source, paths: Iterable[str]) -> dict[str, FileEntry]:
    entries = {}
    for path in paths:
        file = source.fetch(path)
        if not (size := file.stat().st_size):
            raise ModelError("invalid_model", f"{path} in {source.name} is empty; get the file again")
        entries[path] = FileEntry(path, size, sha256_file(file))
    return entries


def _verify(
    source: Source, layout: Layout, files: Iterable[FileEntry], entry: catalog.Entry | None
) -> dict[str, tuple[str, ...]]:
    checked = {file.path: file for file in files}
    if not checked:
        return {}
    # The descriptor is not installed, but it decides what is.
    descriptor = [MANIFEST_NAME] if MANIFEST_NAME in source.paths else []
    stated = [*checksums.stated_in_files(source, checked)]
    if installed := layout.installed:
        stated += checksums.stated_by("installed manifest", installed.files)
        if pins := pinned(Origin(installed.repo_id, installed.revision), installed.variant_id):
            stated += checksums.stated_by("catalog", pins.files)
    claims: defaultdict[str, list[Claim]] = defaultdict(list)
    for path, claim in stated:
        claims[path].append(claim)
    compared = {}
    for path, file in (_entries(source, descriptor) | checked).items():
        if own := source.claim(path):
            claims[path].append(own)
        if entry is not None:
            claims[path] += checksums.stated_by_catalog(entry, file, vouched=bool(claims[path]))
        compared[path] = checksums.compare(source, file, claims[path])
    return {path: compared[path] for path in checked}


def pinned(origin: Origin, variant_id: str | None) -> catalog.Entry | None:
    """The catalog's entry for this repository, revision and variant; its first, for no variant."""
    for entry in catalog.entries():
        if Origin(entry.repo_id, entry.revision) == origin and variant_id in (None, entry.variant.id):
            return entry
    return None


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


def _local_origin(source: Source, layout: Layout, needed: list[FileEntry]) -> Origin:
    known = {file.path: file for file in needed}
    assets = {layout.variant: needed}
    for sibling in layout.siblings:
        paths = role_paths(sibling)
        try:
            known |= _entries(source, [path for path in paths if path not in known])
        except ModelError:
            continue  # People often fetch only the variant that they want.
        assets[sibling] = [known[path] for path in paths]
    return local_origin(layout.adapter, assets)
