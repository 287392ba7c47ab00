"""An Office file as a `Document`: every part is read, removed, or named as unread and left out."""

import posixpath
import re
from collections.abc import Callable
from functools import partial

from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.office import blobs
from pii_worker.formats.office.archive import Archive, Element, detach, local
from pii_worker.formats.office.contents import Contents, read_for_each_build
from pii_worker.formats.office.names import IDENTIFIER, Names
from pii_worker.formats.office.sweep import sweep

ReadParts = Callable[[Archive, Contents], None]
"""Reads the parts that are particular to one format."""

_SIGNATURES = "_xmlsignatures/"
# These cannot be masked, and a document looks the same without them.
_REMOVED_PART = re.compile(rf"(?i)docProps/thumbnail\.|.*/printerSettings/|{_SIGNATURES}")
_REMOVED_ELEMENTS = "TitlesOfParts HeadingPairs HLinks printerSettings presenceInfo fldData mentions absPath"

_USUAL_NAME = re.compile(
    r"""\[Content_Types\]\.xml | (?:.*/)?_rels/[^/]*\.rels
      | (?:word|xl|ppt)/
        (?:media/(?:image|hdphoto|media)|embeddings/(?:oleObject|Microsoft_[A-Za-z_\d-]+))\d*\.\w+
      | (?:word|xl|ppt|docProps|customXml|docMetadata)/(?!media/|embeddings/)(?:[a-z][A-Za-z]*/)*
        (?:[a-z][A-Za-z]*|LabelInfo)\d*\.(?:xml|vml|bin|odttf|fntdata|data|dat|html?|mht|rtf|txt|docx)""",
    re.VERBOSE,
)
_ENCODED_ROOTS = {"DataMashup": "Power Query definitions", "ink": "handwriting"}
# What makes no sense without its part goes up to the nearest of these.
_FRAMES = ("{*}graphicFrame", "{*}AlternateContent", "{*}ext", "{*}embeddedFont")
_NEVER_EMPTY = frozenset({"oleObjects", "controls", "embeddedFontLst", "customProperties", "extLst"})


def read_package(data: bytes, context: Context, read_parts: ReadParts) -> Document:
    """The document for the Office file `data`, whose own parts `read_parts` knows."""

    def read(its_context: Context) -> tuple[Contents, Callable[[], bytes]]:
        package = _Package(data, its_context, read_parts)
        return package.contents, package.write

    return read_for_each_build(read, context)


class _Package:
    def __init__(self, data: bytes, context: Context, read_parts: ReadParts) -> None:
        self.contents = contents = Contents()
        self._archive = archive = Archive(data, context)
        self._renamed: dict[str, str] = {}
        self._left_out: list[str] = []
        stems = Names(contents, IDENTIFIER)
        self._remove_copies()
        read_parts(archive, contents)
        for number, name in enumerate([*archive.trees, *archive.blobs], 1):
            is_usual = _USUAL_NAME.fullmatch(name)
            contents.place = name if is_usual else f"part {number} of the archive"
            if not is_usual:
                stem = posixpath.splitext(posixpath.basename(name))[0]
                stems.get(stem).followers.append(partial(self._rename, name))
            if name in archive.blobs:
                was_read = blobs.read(contents, archive, name, context)
            elif sort := _ENCODED_ROOTS.get(local(archive.trees[name])):
                contents.unread.append(f"{contents.place}: {sort}")
                was_read = False
            else:
                sweep(contents, archive.trees[name])
                was_read = True
            if not was_read and not context.keep_unread:
                self._left_out.append(name)

    def write(self) -> bytes:
        archive = self._archive
        for name in filter(blobs.is_picture, self._left_out):
            archive.blobs[name] = blobs.BLANK_PICTURE
            archive.set_media_type(name, "image/png")
        removed = {name for name in self._left_out if not blobs.is_picture(name)}
        for part, root in archive.trees.items() if removed else ():
            _remove_users(root, {link for link, target in archive.related(part).items() if target in removed})
        archive.remove(removed)
        return archive.write(self._renamed)

    def _rename(self, name: str, stem: str) -> None:
        self._renamed[name] = posixpath.join(posixpath.dirname(name), stem + posixpath.splitext(name)[1])

    def _remove_copies(self) -> None:
        archive = self._archive
        removed = {name for name in (*archive.trees, *archive.blobs) if _REMOVED_PART.match(name)}
        removed.update(
            target for link, target in archive.links() if link.get("Type", "").endswith("/thumbnail")
        )
        if any(name.startswith(_SIGNATURES) for name in removed):
            self.contents.notes.append(
                "its digital signature does not hold for a changed copy, which has none"
            )
        archive.remove(removed)
        for name, root in archive.trees.items():
            if name.startswith("customXml/"):
                continue
            for element in list(root.iter(*(f"{{*}}{tag}" for tag in _REMOVED_ELEMENTS.split()))):
                detach(element)
            for element in root.iter("{urn:schemas-microsoft-com:vml}*", "{*}pageSetup"):
                for key in element.attrib:
                    # A shape's second copy as a ZIP archive, and the reference to the printer's settings.
                    if str(key).endswith(("}gfxdata", "}id")):
                        del element.attrib[key]


def _remove_users(root: Element, links: set[str]) -> None:
    """Take out what refers to one of these `links`, or Office would call the file damaged."""
    for element in list(root.iter()) if links else ():
        if any("/relationships}" in str(key) and value in links for key, value in element.items()):
            frames = list(element.iterancestors(*_FRAMES))
            # A text box has a frame too, and must not go with an object in it.
            if frames and next(element.iterancestors("{*}txbxContent"), None) is None:
                is_drawn = local(element) == "oleObj" and local(frames[-1]) == "graphicFrame"
                element = frames[-1] if is_drawn else frames[0]
            parent = element.getparent()
            detach(element)
            if parent is not None and not len(parent) and local(parent) in _NEVER_EMPTY:
                detach(parent)
