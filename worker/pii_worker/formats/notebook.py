"""Jupyter notebooks. A text that is stored as a list of lines is read whole, in the format that it is in."""

import base64
import json
import re
from collections.abc import Callable
from typing import Any

from pii_worker.errors import InputError
from pii_worker.formats import FORMATS, embedded, encoding, json_limits, sizes
from pii_worker.formats.context import Context
from pii_worker.formats.document import Document
from pii_worker.formats.parts import Changes, Parts, Place

_DAMAGED = "is no valid notebook; mend it, or read it as plain text with --as text"
_KEYWORDS = ("cell_type", "output_type", "execution_count", "id", "name", "nbformat", "nbformat_minor")
_TEXTS = ("source", "text", "evalue", "input")

_Holder = dict[str, Any]


def read(data: bytes, context: Context) -> Document:
    """The cells, outputs and metadata of the notebook `data`."""
    text, found = encoding.text_of(data, context.encoding)
    json_limits.check_shape(text.encode(errors="surrogatepass"))
    try:
        root = json.loads(text.strip() or "{}")
    except ValueError:
        raise InputError(_DAMAGED) from None
    if not isinstance(root, dict):
        raise InputError(_DAMAGED)
    notebook = _Notebook(context)
    notebook.read(root, ("metadata",))
    indent = re.match(r"\s*\{\r?\n([ \t]*)", text)

    def build(changes: Changes) -> bytes:
        if not any(changes) and not notebook.is_changed:
            return data
        for write in notebook.writers:
            write(changes)
        new = json.dumps(root, indent=indent[1] if indent else None, ensure_ascii=False) + "\n"
        return new.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(errors="backslashreplace")

    return notebook.parts.document(build)._replace(notes=found.notes)


class _Notebook:
    """`writers` put the replacements into the tree. It `is_changed` already if something is left out."""

    def __init__(self, context: Context) -> None:
        self.parts, self._context = Parts(), context
        self.writers: list[Callable[[Changes], None]] = []
        self.is_changed = False

    def read(self, holder: _Holder, place: Place) -> None:
        """The notebook itself, a cell, or an output."""
        for key, value in list(holder.items()):
            if (
                key in ("cells", "outputs")
                and isinstance(value, list)
                and all(type(one) is dict for one in value)
            ):
                for number, one in enumerate(value, 1):
                    self.read(one, (f"cell {number}",) if key == "cells" else (*place, f"output {number}"))
            elif key == "data" and isinstance(value, dict):
                self._read_bundle(value, place)
            elif (
                key == "attachments"
                and isinstance(value, dict)
                and all(type(one) is dict for one in value.values())
            ):
                for bundle in value.values():
                    self._read_bundle(bundle, (*place, "an attachment"))
                self._read_attachment_names(holder, place)
            elif key in _TEXTS and _is_text(value):
                self._read_text(holder, key, "text", place)
            elif key not in _KEYWORDS:
                self._read_json(holder, key, place)

    def _read_bundle(self, bundle: _Holder, place: Place) -> None:
        """One output in several media types, of which a viewer shows the richest."""
        for media_type, value in list(bundle.items()):
            if not _is_text(value) or media_type.endswith("json"):
                self._read_json(bundle, media_type, place)
            elif media_type.startswith("text/") or media_type.endswith("javascript"):
                self._read_text(bundle, media_type, "html" if media_type == "text/html" else "text", place)
            else:
                self._read_file(bundle, media_type, place)

    def _read_text(self, holder: _Holder, key: str, format: str, place: Place) -> None:
        is_lines = isinstance(holder[key], list)
        write = self._add("".join(holder[key]), format, place)

        def store(changes: Changes) -> None:
            holder[key] = re.findall(r".*\n|.+", write(changes)) if is_lines else write(changes)

        self.writers.append(store)

    def _read_json(self, holder: _Holder, key: str, place: Place) -> None:
        value = holder[key]
        kept = {
            name: value[name]
            for name in ("kernelspec", "language_info")
            if isinstance(value, dict) and name in value
        }
        rest = {name: one for name, one in value.items() if name not in kept} if kept else value
        if rest not in ({}, [], None):
            write = self._add(json.dumps(rest, ensure_ascii=False), "json", place)

            def store(changes: Changes) -> None:
                new = json.loads(write(changes))
                holder[key] = dict(sorted({**kept, **new}.items())) if kept else new

            self.writers.append(store)

    def _read_attachment_names(self, cell: _Holder, place: Place) -> None:
        named = [(self.parts.add_field(place, name), bundle) for name, bundle in cell["attachments"].items()]
        self.writers.append(
            lambda changes: cell.update(attachments={new(changes): one for new, one in named})
        )

    def _read_file(self, bundle: _Holder, media_type: str, place: Place) -> None:
        try:
            if media_type == "image/svg+xml":
                raise embedded.UnreadError("a drawing")
            inner = embedded.read_base64("output", "".join(bundle[media_type]), self._context)
        except embedded.UnreadError as error:
            self.parts.add_unread(place, str(error))
            if not self._context.keep_unread:
                del bundle[media_type]
                self.is_changed = True
            return
        own, self.is_changed = self.parts.add(place, inner.document), True
        self.writers.append(
            lambda changes: bundle.update({media_type: base64.b64encode(inner.built(own(changes))).decode()})
        )

    def _add(self, text: str, format: str, place: Place) -> Callable[[Changes], str]:
        rest, unread = embedded.without_encoded_files(text, self._context)
        self.is_changed |= rest != text
        sizes.check_text(self.parts.characters + len(rest))
        return self.parts.add_text(place, FORMATS[format].read(rest)._replace(unread=unread))


def _is_text(value: object) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list) and all(isinstance(line, str) for line in value)
    )
