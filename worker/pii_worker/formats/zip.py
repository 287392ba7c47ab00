"""ZIP archives. Each member is masked in its own format, and so is its name."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from pii_worker import formats
from pii_worker.errors import InputError
from pii_worker.formats import embedded, file_names, sizes, zip_members
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document, joined
from pii_worker.formats.syntax import Replacement
from pii_worker.formats.zip_members import Member

_OFFICE_FOLDERS = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}


def read(data: bytes, context: Context) -> Document:
    """The members of the archive `data`; or the document that it is, whatever its name."""
    if document_format := _document_format(zip_members.names(data)):
        return formats.FORMATS[document_format].read(data, context)
    kept: list[tuple[Member, embedded.Embedded | None]] = []
    parts: list[tuple[str, Document]] = []
    unread: list[str] = []
    characters = 0
    members = zip_members.unpack(data, context)
    for number, member in enumerate(members, 1):
        context.progress(f"member {number} of {len(members)}")
        place = f"member {number}"
        try:
            inner = embedded.read(member.name, member.data, context) if member.data else None
        except embedded.UnreadError as error:
            unread.append(f"{place}: {error}")
            kept += [(member, None)] if context.keep_unread else []
            continue
        kept.append((member, inner))
        if inner:
            parts.append((place, inner.document))
            sizes.check_text(characters := characters + len(inner.document.text))
    paths = list(_distinct_paths(kept))
    names = file_names.Paths(paths, are_read=not context.keep_names)

    def build(changes: list[list[Replacement]]) -> bytes:
        renamed, own = names.renamed(changes[0]), iter(changes[1:])
        return zip_members.pack(
            member._replace(
                name="/".join(renamed[path]) + "/" * member.name.endswith("/"),
                data=inner.built(next(own)) if inner else member.data,
            )
            for path, (member, inner) in zip(paths, kept, strict=True)
        )

    document = joined([("names of members", names.document), *parts], build)
    return document._replace(unread=(*unread, *document.unread))


def _document_format(names: list[str]) -> str | None:
    if "mimetype" in names and "META-INF/manifest.xml" in names:
        return "odf"
    if "[Content_Types].xml" not in names:
        return None
    for folder, format in _OFFICE_FOLDERS.items():
        if any(name.startswith(folder) for name in names):
            return format
    raise InputError("is an Office file of a kind that cannot be redacted; save it as PDF first")


def _distinct_paths(kept: list[tuple[Member, embedded.Embedded | None]]) -> Iterator[file_names.Path]:
    """An archive may hold two members of one name."""
    seen: Counter[file_names.Path] = Counter()
    for member, inner in kept:
        name = member.name.replace("\\", "/") + (inner.new_suffix if inner else "")
        path = tuple(part for part in PurePosixPath(name).parts if part.strip("/")) or ("_",)
        seen[path] += 1
        stem, suffixes = file_names.split_suffixes(path[-1])
        yield path if seen[path] == 1 else (*path[:-1], f"{stem} (copy {seen[path]}){suffixes}")
