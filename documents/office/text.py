"""The text in any part of a Word or Excel file: paragraphs, properties, and attributes that hold words."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import quote

from macgraph.documents.document import Document, Piece, Save
from macgraph.documents.headings import Headings
from macgraph.documents.office.package import Package, local_name, remove_element, tag_beside
from macgraph.documents.tree_text import Element, TreeText

_PARAGRAPHS = frozenset({"p", "is", "si", "text", "rich"})
_SPACING = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "footnoteReference": " "}
_FIELD_CODES = frozenset({"instrText", "delInstrText"})
_RUN_TEXTS = frozenset({"t", "delText", *_FIELD_CODES})
_DELETED, _INSERTED = frozenset({"del", "moveFrom"}), frozenset({"ins", "moveTo"})
# Second copies of a text, in a form that rules cannot read: packed, or as its pronunciation.
_COPIES = frozenset({"fldData", "binData", "rPh", "absPath"})
_COPY_ATTRIBUTES = frozenset({"gfxdata", "fullDate", "equationxml"})
_AUTHORS = frozenset({"creator", "lastModifiedBy", "Manager", "author", "initials", "userId", "userName"})
_TYPED = frozenset({"created", "modified", "lastPrinted"})  # anything but a date makes the file invalid
_NUMBERS_AS_TEXT = frozenset({"v", "lpwstr", "lpstr", "i4", "i8", "r8", "title", "subject", "keywords", "description"})
_SETTINGS = frozenset({"Application", "AppVersion", "Template", "align", "language", "f"})
_WORDY_ATTRIBUTES = frozenset(
    {"descr", "title", "alt", "name", "tooltip", "string", "display", "displayText", "value", "instr", "anchor", "v"}
)
_WORDY_ELEMENTS = frozenset(
    {"docVar", "default", "listEntry", "alias", "tag", "filter", "tblCaption", "tblDescription"}
)
_DESIGN_PARTS = re.compile(r"(?i)/(?:theme/|(?:styles\w*|fontTable|numbering|webSettings)\.xml)|\[Content_Types")
_DESIGN_ELEMENTS = frozenset({"rFonts", "rFont", "font", "latin", "ea", "cs", "sym", "buFont", "f", "compatSetting"})
_DESIGN_ATTRIBUTES = frozenset(
    """Ignorable Requires Type adj codeName color color2 connectangles connectlocs coordorigin coordsize fillcolor
    formatCode from inset path points prefixMappings schemaLocation sqref strokecolor style textboxrect to uri
    wrapcoords xpath""".split()  # noqa: SIM905
)
_SETTING = re.compile(r"[\w.,:;#{}$%/!+\-]*", re.ASCII)
_HEADER_CODE = re.compile(r'(&(?:"[^"]*"|K[0-9A-F+\-]{6}|\d+|[A-Z]))')
_KEEPS_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def read_word(content: bytes, document: Document) -> Save:
    package = Package(content, document)
    text = OfficeText(document)
    for name in sorted(package.trees, key=lambda name: not name.startswith("word/document")):
        text.read_part(name, package.trees[name])

    def save() -> bytes:
        text.tree.write()
        return package.save()

    return save


def holds_words(part: str, element: str, attribute: str, value: str) -> bool:
    """Whether an attribute may hold what a person typed, and not a setting or a measure."""
    if part.startswith("customXml/item") and "Props" not in part and not part.endswith(".rels"):
        return True
    if _DESIGN_PARTS.search(part) or element in _DESIGN_ELEMENTS or attribute in _DESIGN_ATTRIBUTES:
        return False
    return attribute in _WORDY_ATTRIBUTES or element in _WORDY_ELEMENTS or not _SETTING.fullmatch(value)


class OfficeText:
    def __init__(self, document: Document) -> None:
        self.tree = TreeText()
        self._document = document

    def read_part(self, name: str, root: Element, skipped: frozenset[str] = frozenset()) -> None:
        """Read all but the elements named in `skipped`, and what they hold."""
        remove_copies(root)
        waiting, headings = [root], _find_headings(root)
        while waiting:
            element = waiting.pop()
            if (tag := local_name(element)) in skipped:
                continue
            self._read_attributes(name, element, tag)
            if tag in _PARAGRAPHS and len(element):
                self.read_paragraph(element, headings.get(element, ()))
            elif not (tag in _RUN_TEXTS and any(local_name(up) in _PARAGRAPHS for up in element.iterancestors())):
                self._read_own_text(name, element, tag)
            if element.tail and element.tail.strip():
                self._document.add(self.tree.tail_of(element), is_body=False)
            waiting += reversed(element)

    def read_paragraph(self, paragraph: Element, headings: Sequence[str] = ()) -> list[Piece]:
        """Read it as it is now and, if changes were tracked, as it was. Returns its pieces."""
        now: list[Piece | str] = []
        before: list[Piece | str] = []
        codes: list[Piece | str] = []
        for element, change in _iter_runs(paragraph):
            tag = local_name(element)
            part = _SPACING.get(tag) or self.tree.bind(Piece(element.text or ""), partial(_write_run, element))
            if tag in _FIELD_CODES:
                codes.append(part)
                continue
            now += [part] * (change not in _DELETED)
            before += [part] * (change not in _INSERTED)
        is_fallback = any(local_name(up) == "Fallback" for up in paragraph.iterancestors())
        self._document.add(*now, headings=headings, is_body=not is_fallback)
        if any(part not in now for part in before):
            self._document.add(*before, headings=headings, is_body=False)
        self._document.add(*codes, is_body=False)
        return [part for part in now if isinstance(part, Piece)]

    def _read_own_text(self, part: str, element: Element, tag: str) -> None:
        text = element.text or ""
        is_custom = part.startswith("customXml/")
        is_measure = text.lstrip("-").replace(", ", "").strip().isdecimal() or text in ("true", "false")
        if not text.strip() or (not is_custom and (tag in _SETTINGS or (is_measure and tag not in _NUMBERS_AS_TEXT))):
            return
        if tag in _AUTHORS:
            self.tree.bind(self._document.add_author(text), partial(setattr, element, "text"))
        elif tag.endswith(("Header", "Footer")):
            self._read_sheet_header(element)
        else:
            parent = element.getparent()
            heading = tag if is_custom else parent.get("name", "") if parent is not None else ""
            self.tree.bind(
                self._document.add_text(text, [heading] * bool(heading), tag == "text"), partial(_write_value, element)
            )

    def _read_sheet_header(self, element: Element) -> None:
        pieces = [Piece(text) for text in _HEADER_CODE.split(element.text or "")]
        self._document.add(*(" " if at % 2 else piece for at, piece in enumerate(pieces)), is_body=False)
        for piece in pieces:
            self.tree.bind(piece, lambda _: setattr(element, "text", "".join(each.new for each in pieces)))

    def _read_attributes(self, part: str, element: Element, tag: str) -> None:
        for key, value in element.items():
            name = key.rpartition("}")[2]
            if name in _AUTHORS or (tag, name) == ("person", "displayName"):
                self.tree.bind(self._document.add_author(value), partial(element.set, key))
            elif name == "Target":
                if element.get("TargetMode") == "External":
                    self.tree.bind(self._document.add_text(value), partial(_write_target, element))
            elif holds_words(part, tag, name, value):
                self.tree.bind(self._document.add_text(value), partial(element.set, key))


def remove_copies(root: Element) -> None:
    for element in list(root.iter()):
        if local_name(element) in _COPIES:
            remove_element(element)
        for key in [key for key in element.keys() if key.rpartition("}")[2] in _COPY_ATTRIBUTES]:  # noqa: SIM118
            del element.attrib[key]


def _iter_runs(holder: Element, change: str = "") -> Iterator[tuple[Element, str]]:
    """The texts and spaces of a paragraph, each with the tracked change that it is in. A text box has its own."""
    for element in holder:
        tag = local_name(element)
        if tag in _RUN_TEXTS or tag in _SPACING:
            yield element, change
        elif tag not in _PARAGRAPHS and tag != "pPr":
            yield from _iter_runs(element, tag if tag in _DELETED or tag in _INSERTED else change)


def _find_headings(root: Element) -> dict[Element, list[str]]:
    """For the first paragraph of each cell of each table."""
    found: dict[Element, list[str]] = {}
    for table in root.iter("{*}tbl"):
        headings = Headings()
        for row in (row for row in table.iter("{*}tr") if next(row.iterancestors("{*}tbl")) is table):
            cells = row.findall("{*}tc")
            texts = ["".join(run.text or "" for run in cell.iter("{*}t")) for cell in cells]
            pairs = zip(cells, headings.of_row(texts), strict=True)
            found |= {first: own for cell, own in pairs if (first := cell.find("{*}p")) is not None}
    return found


def _write_run(element: Element, text: str) -> None:
    element.text = text
    if "drawingml" not in str(element.tag):
        element.set(_KEEPS_SPACE, "preserve")


def _write_value(element: Element, text: str) -> None:
    element.text = text
    if local_name(element) in _TYPED:
        remove_element(element)
    elif "VTypes}" in str(element.tag) and local_name(element) != "lpstr":
        element.tag = tag_beside(element, "lpwstr")


def _write_target(link: Element, target: str) -> None:
    link.set("Target", quote(target, safe="%/:?&=#@+,;!$'()*~\\"))
