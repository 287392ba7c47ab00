"""Reading every text of an XML part that no format's reader has claimed.

All element text is read, except the few elements that hold measures. Attributes are the other way round in
Office's own vocabularies, where nearly all are keywords or numbers: one is read if it is known to hold free
text, or if it looks like words, an address or a path. In any other vocabulary, every attribute is read.
"""

import re
from functools import lru_cache, partial
from typing import Literal

from pii_worker.formats import authors
from pii_worker.formats.grid import NO_HEADING, Heading
from pii_worker.formats.layout import find_headings
from pii_worker.formats.office.archive import Element, attribute, attribute_key, local, sibling_tag
from pii_worker.formats.office.contents import NAME, NUMBER, Contents
from pii_worker.formats.office.numbers import number_format
from pii_worker.formats.office.runs import TAIL, Run, storable
from pii_worker.formats.syntax import Replacement

_Reading = Literal["person", "link", "text", "data", "doubtful", "keyword"]


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_OFFICE_NAMESPACE = (
    r"https?://(?:schemas\.(?:openxmlformats\.org|microsoft\.com)|purl\.org|purl\.oclc\.org|www\.w3\.org)/"
    r"|urn:schemas-microsoft-com:"
)
_OFFICE_TAG = re.compile(rf"\{{(?:{_OFFICE_NAMESPACE})")
_MACHINE_MADE = re.compile(rf"(?:tc=)?\{{?[0-9A-Fa-f]{{8}}-[0-9A-Fa-f-]{{27}}\}}?$|{_OFFICE_NAMESPACE}")
LOOKS_LIKE_TEXT = re.compile(r"@|://|\\|[^\W\d_]{2},? | [^\W\d_]{2}|[^\W\0-\x7f]")

_MEASURES = _words("""
    posOffset align pctWidth pctHeight pctPosHOffset pctPosVOffset col row colOff rowOff sqref tableStyleId
    created modified lastPrinted revision language Application AppVersion TotalTime Pages Words Characters
    CharactersWithSpaces Lines Paragraphs DocSecurity ScaleCrop LinksUpToDate SharedDoc HyperlinksChanged
    Anchor Row Column AutoFill Locked TextHAlign TextVAlign bool formatCode Slides Notes HiddenSlides MMClips
    PresentationFormat attrName
""")
_TYPED_PROPERTIES = _words("i4 i8 int ui4 ui8 uint r4 r8 decimal date filetime")
_FONTS_AND_STYLES = _words(
    "rFonts rFont mathFont font altName lsdException latin ea cs sym buFont name Override Default"
)
_KEYWORD_LISTS = _words("""
    sqref ref Ignorable Requires uri Type fmla typeface prefixMappings xpath schemaLocation axis ptType
    formatCode bwMode encoding
""")
_FREE_TEXT = _words("""
    descr title tooltip alt altText altTextSummary display displayText prompt promptTitle error errorTitle
    caption comment description location text string url userId refersTo totalsRowLabel
    connection command sourceFile
    alias.val tag.val default.val listEntry.val helpText.val statusText.val tblCaption.val tblDescription.val
    attr.val query.val connectString.val mailSubject.val listItem.value docVar.val filter.val customFilter.val
    inputCells.val docPr.name cNvPr.name property.name scenario.name customWorkbookView.name item.n
""")
_PEOPLE = _words("""
    author creator lastModifiedBy Manager userName refreshedBy person.displayName scenario.user userInfo.name
    cmAuthor.name author.name
""")
_DEFAULT_NAME = re.compile(
    r"(?:Picture|Image|Chart|Text ?Box|Frame|Shape|Rectangle|Group|(?:Subt|T)itle|Table"
    r"|(?:Text|Content|Date|Footer|Notes|Slide Number) Placeholder) ?\d+|Normal\.dotm?"
)
_LOGIN = Heading(("username",), None)
_ENCODED_PLACEHOLDER = re.compile(r"%3C([A-Z][A-Z0-9_a-f]*)%3E")


def sweep(contents: Contents, root: Element) -> None:
    """Add all that is unclaimed under `root` to `contents`."""
    for table in root.iter("{*}tbl"):
        _read_drawn_table(contents, table)
    for body in root.iter("{*}txBody", "{*}rich", "{*}t"):
        if len(body) and body.find("{*}p") is not None and (body, None) not in contents.claimed:
            contents.add_prose(contents.claim(_drawn_text(body)))
    titles = {series: series.findtext("{*}tx//{*}v") for series in root.iter("{*}ser")}
    for cache in root.iter("{*}numCache", "{*}numLit", "{*}strCache", "{*}strLit", "{*}lvl"):
        _read_chart_cache(contents, cache, titles.get(next(cache.iterancestors("{*}ser"), cache)))
    for element in root.iter():
        if element.text and (element, None) not in contents.claimed and element.text.strip():
            _read_text(contents, element)
        if element.tail and element.tail.strip():
            contents.add_run(Run.of(element, TAIL))
        for key, value in element.items():
            reading = _reading(element.tag, key)
            if reading == "keyword" or (reading == "doubtful" and not LOOKS_LIKE_TEXT.search(str(value))):
                continue
            if (element, key) not in contents.claimed and not _is_machine_made(str(value)):
                _read_attribute(contents, Run(str(value), element, str(key)), element, reading)


def add_link(contents: Contents, run: Run) -> None:
    """Add a link's target. A URL may hold no angle brackets, so a placeholder's are percent-encoded."""
    shown = _ENCODED_PLACEHOLDER.sub(r"<\1>", contents.claim([run]).text)
    contents.add_string(shown, lambda new: run.write(new.replace("<", "%3C").replace(">", "%3E")))


def _drawn_text(body: Element) -> list[Run]:
    """The text of a shape, a diagram or a chart's title."""
    return [Run.of(one) if local(one) == "t" else Run("\n") for one in body.iter("{*}p", "{*}t", "{*}br")]


def _read_drawn_table(contents: Contents, table: Element) -> None:
    """A table on a slide. A merged cell is still followed by those that it covers."""
    cells = {}
    for number, row in enumerate(table.iterchildren("{*}tr")):
        for column, body in enumerate(row.iterfind("{*}tc/{*}txBody")):
            contents.claimed.add((body, None))
            cells[number, column] = contents.claim(_drawn_text(body)[1:])
    headings, _ = find_headings({at: runs.text for at, runs in cells.items() if runs.text.strip()})
    for position, runs in cells.items():
        contents.add_cell(runs, headings.get(position, NO_HEADING))


def _read_chart_cache(contents: Contents, cache: Element, title: str | None) -> None:
    """A chart keeps a copy of the cells that it shows. Its numbers stand under their series' `title`."""
    points = cache.findall("{*}pt/{*}v") or cache.findall("{*}pt")
    if not points:
        return
    is_numeric = local(cache).startswith("num") or cache.get("formatCode") is not None
    heading = Heading((title,) if title and is_numeric else (), cache)
    format = number_format(cache.findtext("{*}formatCode") or cache.get("formatCode", ""))

    def store_number(run: Run, replacements: list[Replacement]) -> None:
        # A point must stay a number, so it cannot hold a placeholder.
        run.write(format.store(replacements[0][2]) or "0")

    for run in map(Run.of, points):
        if is_numeric:
            contents.add_value(
                format.show(contents.claim([run]).text), partial(store_number, run), heading, NUMBER
            )
        else:
            contents.add_run(run, heading)


def _read_text(contents: Contents, element: Element) -> None:
    name, run, parent = local(element), Run.of(element), element.getparent()
    is_office = _OFFICE_TAG.match(element.tag)
    if (is_office and name in _MEASURES) or _is_machine_made(run.text):
        return
    if name in _PEOPLE:
        _add_person(contents, run, element)
    elif parent is not None and local(parent) == "property":
        contents.add_string(
            run.text, partial(_store_property, element), Heading((parent.get("name", ""),), None)
        )
    else:
        above = () if is_office or parent is None else (local(parent),)
        contents.add_run(run, Heading((*above, name), None) if len(name) > 2 else NO_HEADING)


@lru_cache(maxsize=4096)
def _reading(tag: str, key: str) -> _Reading:
    """How the attribute `key` of an element is read, going by their names alone."""
    owner, name = tag.rpartition("}")[2], key.rpartition("}")[2]
    if name in _PEOPLE or f"{owner}.{name}" in _PEOPLE:
        return "person"
    if name in ("href", "Target"):
        return "link"
    if name in _FREE_TEXT or f"{owner}.{name}" in _FREE_TEXT:
        return "text"
    if owner == "Relationship":
        return "keyword"
    if not _OFFICE_TAG.match(tag):
        return "keyword" if _OFFICE_TAG.match(key) or name == "style" else "data"
    # VML writes its geometry and colours as lists of words.
    is_vml = "urn:schemas-microsoft-com:" in tag and name != "id"
    return "keyword" if is_vml or name in _KEYWORD_LISTS or owner in _FONTS_AND_STYLES else "doubtful"


def _read_attribute(contents: Contents, run: Run, element: Element, reading: _Reading) -> None:
    owner, name = local(element), (run.attribute or "").rpartition("}")[2]
    if reading == "person":
        _add_person(contents, run, element)
    elif reading == "link":
        if owner != "Relationship" or element.get("TargetMode") == "External":
            add_link(contents, run)
    elif reading == "text":
        key = attribute(element, "name") if owner in ("docVar", "attr") else ""
        contents.add_run(run, _LOGIN if name == "userId" else Heading((key,) if key else (), None))
    elif reading == "data":
        contents.add_run(run, Heading((owner, name), None))
    elif "builtinId" not in element.attrib and not run.text.startswith("Office"):
        contents.add_run(run, NAME)


def _is_machine_made(text: str) -> bool:
    return bool(_MACHINE_MADE.match(text) or _DEFAULT_NAME.fullmatch(text))


def _add_person(contents: Contents, run: Run, element: Element) -> None:
    def store(name: str) -> None:
        run.write(name)
        if initials := attribute_key(element, "initials"):
            element.set(initials, "".join(word[0] for word in name.split() if word[0].isalpha()))

    if heading := authors.heading_for(run.text):
        contents.add_string(run.text, store, heading)


def _store_property(element: Element, text: str) -> None:
    if local(element) in _TYPED_PROPERTIES:
        element.tag = sibling_tag(element, "lpwstr")
    element.text = storable(text)
