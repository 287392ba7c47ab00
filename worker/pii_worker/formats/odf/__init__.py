"""OpenDocument text, sheets, slides and drawings, masked in place as Office files are. See `office`."""

import posixpath
import re
from collections.abc import Callable

from pii_worker.errors import InputError
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.odf.body import read_body
from pii_worker.formats.odf.references import References
from pii_worker.formats.office import blobs
from pii_worker.formats.office.archive import XmlArchive, attribute, attribute_key, detach, local
from pii_worker.formats.office.contents import Contents, read_for_each_build

_MANIFEST = "META-INF/manifest.xml"
# These cannot be masked, and the program makes them again or does without them.
_REMOVED_PART = re.compile(r"Thumbnails/|Configurations2/|layout-cache|META-INF/.*signatures|Versions")
_USUAL_NAME = re.compile(
    r"(?:Object \d+/)*(?:(?:content|styles|meta|settings)\.xml|manifest\.rdf|Pictures/[0-9A-F]+\.\w{3,4})"
    r"|(?:ObjectReplacements/)?Object \d+"
)
_CHART_PICTURE = re.compile(r"ObjectReplacements/(.*)")


def read(data: bytes, context: Context) -> Document:
    """The texts of the OpenDocument file `data`."""

    def read_package(its_context: Context) -> tuple[Contents, Callable[[], bytes]]:
        package = _Package(data, its_context)
        return package.contents, package.write

    return read_for_each_build(read_package, context)


class _Package:
    def __init__(self, data: bytes, context: Context) -> None:
        self.contents = contents = Contents()
        self._archive = archive = XmlArchive(data, context)
        if _MANIFEST not in archive.trees or "content.xml" not in archive.trees:
            raise InputError("is no OpenDocument file; give it the suffix that it needs")
        self._renamed: dict[str, str] = {}
        self._left_out: list[str] = []
        self._removed = set(filter(self._is_copy, [*archive.trees, *archive.blobs]))
        self._remove(self._removed)
        self._remove_settings()
        references = References(contents, archive)
        for number, name in enumerate([*archive.trees, *archive.blobs], 1):
            if name in (_MANIFEST, "mimetype"):
                continue
            contents.place = name if _USUAL_NAME.fullmatch(name) else f"part {number} of the archive"
            if name in archive.trees:
                read_body(contents, archive.trees[name], references, context)
                continue
            if contents.place != name:  # The name of a picture's file, which nobody sees.
                self._renamed[name] = f"Pictures/{number:08X}{posixpath.splitext(name)[1][:5]}"
            if not blobs.read(contents, archive, name, context) and not context.keep_unread:
                self._left_out.append(name)
        references.keep_working()

    def write(self) -> bytes:
        archive, blanked = self._archive, set(filter(blobs.is_picture, self._left_out))
        archive.blobs |= dict.fromkeys(blanked, blobs.BLANK_PICTURE)
        self._remove(set(self._left_out) - blanked)
        for root in archive.trees.values():
            for element in list(root.iter()):
                key = attribute_key(element, "full-path") or attribute_key(element, "href")
                name = element.get(key, "").removeprefix("./") if key else ""
                if name in self._removed or _REMOVED_PART.match(name):
                    detach(element)
                elif key and name in self._renamed:
                    element.set(key, self._renamed[name])
                for sort in ("media-type", "mime-type") if name in blanked else ():
                    if key := attribute_key(element, sort):
                        element.set(key, "image/png")
        return archive.write(self._renamed)

    def _is_copy(self, name: str) -> bool:
        picture = _CHART_PICTURE.fullmatch(name)
        return bool(
            _REMOVED_PART.match(name) or (picture and f"{picture[1]}/content.xml" in self._archive.trees)
        )

    def _remove(self, names: set[str]) -> None:
        self._removed |= names
        for name in names:
            self._archive.trees.pop(name, None)
            self._archive.blobs.pop(name, None)

    def _remove_settings(self) -> None:
        """Those that are text name a printer, a database or a sheet. The switches and numbers stay."""
        for _, root in self._archive.roots("document-settings"):
            for item in list(root.iter("{*}config-item", "{*}config-item-map-named")):
                if local(item) != "config-item" or attribute(item, "type") in ("string", "base64Binary"):
                    detach(item)
                else:
                    self.contents.claimed.add((item, None))
