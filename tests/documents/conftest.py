import io
import zipfile
from typing import NamedTuple

import pytest
from lxml import etree

from pii_worker import Policy
from pii_worker.engine import Engine
from pii_worker.formats import FORMATS
from pii_worker.formats.context import Context
from pii_worker.formats.pages import ocr
from pii_worker.masking.edits import replacements
from pii_worker.masking.restoring import restore_document


class Masked(NamedTuple):
    format: str
    data: bytes
    vault: dict

    @property
    def file(self):
        return io.BytesIO(self.data)

    def parts(self):
        with zipfile.ZipFile(self.file) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def everything(self):
        """All that the archive holds, as written and with the tags taken out."""
        found = []
        for name, content in self.parts().items():
            found += [name, content.decode(errors="replace")]
            if name.endswith(".xml"):
                found.append("".join(etree.fromstring(content).itertext()))
            elif name.endswith(".xlsx"):
                found.append(self._replace(data=content).everything())
        return "\n".join(found)

    def restored(self):
        document = FORMATS[self.format].read(self.data, Context(keep_unread=True, restores=True))
        changes, unknown = restore_document(document, self.vault)
        assert not unknown
        return self._replace(data=document.rebuilt(changes))


@pytest.fixture(autouse=True)
def ocr_only_where_marked(request, monkeypatch):
    if not request.node.get_closest_marker("extras"):
        monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.fixture(scope="session")
def mask():
    """Rules, and a few names that stand in for what a model would find."""
    engine = Engine(policy=Policy(model=False, deny={"private_person": ["Maria Keller", "Tom O'Hara"]}))

    def run(format, data, style="numbered", **choices):
        document = FORMATS[format].read(data, Context(**choices))
        session = engine.session(style, "key" if style == "hash" else None)
        [edits] = session.mask(session.read([document]))
        return Masked(format, document.rebuilt(replacements(edits)), session.entries)

    return run
