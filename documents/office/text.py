"""The text in any part of a Word or Excel file: all that is not known to be a setting."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import chain, groupby
from urllib.parse import quote

from lxml import etree

from macgraph.documents.document import Document, Piece, Role, Save
from macgraph.documents.escapes import decode_base64_text
from macgraph.documents.office.formulas import Formulas
from macgraph.documents.office.numbers import Source
from macgraph.documents.office.package import Package, local_name, remove_element, tag_beside
from macgraph.documents.office.settings import holds_value, is_foreign, is_setting, is_setting_text
from macgraph.documents.office.sources import find_sources
from macgraph.documents.tree_text import Element, TreeText

Write = Callable[[str], object]

_PARAGRAPHS = frozenset({"p", "is", "text", "rich"})
_SPACING = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "footnoteReference": " "}
_FIELD_CODES = frozenset({"instrText", "delInstrText"})
_RUN_TEXTS = frozenset({"t", "delText", *_FIELD_CODES})
_DELETED, _INSERTED = frozenset({"del", "moveFrom"}), frozenset({"ins", "moveTo"})
# Second copies of a text, which rules cannot read or a stand-in cannot replace. Office does without them.
_COPIES = ("{*}fldData", "{*}binData", "{*}rPh", "{*}absPath")
_COPY_ATTRIBUTES = ("{*}gfxdata", "{*}fullDate", "{*}equationxml", "filterVal")
_AUTHORS = re.compile(
    r"(?:\w+@)?(?:creator|lastModifiedBy|Manager|author|initials|user(?:Id|Name)?|refreshedBy)"
    r"|person@displayName|userInfo@name"
)
_FORMULAS = re.compile(
    r"f|formula[12]?|\w+Formula|definedName|cfvo@val|\w+@(?:formula|fmla[A-Z]\w+|refersTo)"
    r"|(?:definedName|table|worksheetSource)@(?:name|displayName)"
)
_CELL_OR_NAME = re.compile(r".+![\w$:.]+|[^\W\d][\w:]*")
_TYPED = frozenset({"created", "modified", "lastPrinted"})  # anything but a date makes the file invalid
_CODES = re.compile(r'(&(?:"[^"]*"|K[0-9A-F+\-]{6}|\d+|[A-Z])|%\d)')  # in a sheet's header and a list's label
# In a number format: what is quoted or escaped, a currency, and digits that are no placeholders.
_FORMAT_TEXT = re.compile(r'(?<!\$-)(?<!\w)(?=[01]*[2-8])(?:\d\\?[- ]?){5,}|(?:"[^"]*"|\\.)+|(?<=\[\$)[^\]-]+')
_BASE64 = re.compile(r"(?=.*[G-Z])(?=.*[g-z])(?=.*\d)[A-Za-z0-9+/]{48}[A-Za-z0-9+/\s]*+={0,2}")
_KEEPS_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def read_word(content: bytes, document: Document) -> Save:
    package = Package(content, document)
    text = OfficeText(package, document)
    for name in sorted(package.trees, key=lambda name: not name.startswith("word/document")):
        text.read_part(name, {})

    def save() -> bytes:
        text.write()
        return package.save({})

    return save


class OfficeText:
    def __init__(self, package: Package, document: Document) -> None:
        self.tree, self.formulas = TreeText(), Formulas(document)
        self._package, self._document = package, document
        self._rows: list[list[Piece | str]] = []  # the last paragraphs, while they are set out with tabs or bars
        self._formulas: list[tuple[Callable[[], tuple[str, bool]], Write]] = []
        self._piece_of_run = cache(lambda run: self.tree.bind(Piece(run.text or ""), partial(write_run, run)))
        # Styles that a person named, by their names and their ids. An id such as "a0" could be any setting.
        styles = package.trees.get("word/styles.xml", ())
        own = (style for style in styles if style.get(tag_beside(style, "customStyle")) in ("1", "true"))
        names = (value for style in own for each in (style, *style.findall("{*}name")) for value in each.values())
        self._own_styles = {name for name in names if len(name) > 3} - {"paragraph", "character", "table", "numbering"}

    def read_part(self, name: str, sources: Mapping[Element, Source]) -> None:
        root = self._package.trees[name]
        is_custom = name.startswith("customXml/") and "Props" not in name and not name.endswith(".rels")
        etree.strip_elements(root, *_COPIES, with_tail=False)
        etree.strip_attributes(root, *_COPY_ATTRIBUTES)
        waiting, sources = [(root, Source(), False)], {**find_sources(root), **sources}
        while waiting:
            element, source, in_paragraph = waiting.pop()
            if own := sources.get(element):
                source = own._replace(headings=own.headings + source.headings)
            tag = local_name(element)
            if is_custom:
                self._read_custom(element, tag)
            else:
                self._read_attributes(name, element, tag, source)
                if tag in _PARAGRAPHS and len(element):
                    self._read_paragraph(element, source.headings, role="body")
                    in_paragraph = True
                elif tag == "sdtContent" and in_paragraph and source.headings:  # again, by itself and under its title
                    self._read_paragraph(element, source.headings, role="aside")
                elif (element.text or "").strip() and not (tag in _RUN_TEXTS and in_paragraph):
                    self._read_own_text(element, tag, source)
            if element.tail and element.tail.strip():
                self._document.add(self.tree.tail_of(element), role="aside")
            waiting += [(child, source, in_paragraph) for child in reversed(element)]
        self._add_row([])

    def write(self) -> None:
        self.tree.write()
        for rewrite, write in self._formulas:
            write(rewrite()[0])

    def _read_paragraph(self, paragraph: Element, headings: tuple[str, ...], role: Role) -> None:
        """Read it as it is now and, if changes were tracked, as it was."""
        now: list[Piece | str] = []
        before: list[Piece | str] = []
        codes: list[Piece | str] = []
        for element, change in _iter_runs(paragraph):
            tag = local_name(element)
            part = _SPACING.get(tag) or self._piece_of_run(element)
            if tag in _FIELD_CODES:
                codes.append(part)
                continue
            now += [part] * (change not in _DELETED)
            before += [part] * (change not in _INSERTED)
        is_fallback = any(local_name(up) == "Fallback" for up in paragraph.iterancestors())
        self._document.add(*now, headings=headings, role="aside" if is_fallback else role)
        if not set(before) <= set(now):
            self._document.add(*before, headings=headings, role="aside")
        self._document.add(*codes, role="aside")
        self._add_row(now)

    def _add_row(self, parts: list[Piece | str]) -> None:
        """Paragraphs that may be a table's rows are also read as the lines of one text. Tabs repeat only to align."""
        if any(part == "\t" or (isinstance(part, Piece) and "|" in part.text) for part in parts):
            self._rows.append([*(part for part, _ in groupby(parts)), "\n"])
            return
        if len(self._rows) > 1:
            self._document.add(*chain(*self._rows), role="aside")
        self._rows.clear()

    def _read_custom(self, element: Element, tag: str) -> None:
        """Anyone's own XML, in which nothing is a setting and a name says what its value is."""
        named = element.get("name") or element.get("key") or ""
        places = [(key, value, partial(element.set, key)) for key, value in element.items()]
        for key, text, write in [*places, (tag, element.text or "", partial(setattr, element, "text"))]:
            if _BASE64.fullmatch(text.strip()) and not decode_base64_text(text.strip()):
                write("")
                self._document.left_out["file(s) in Base64"] += 1
            elif _AUTHORS.fullmatch(name := key.rpartition("}")[2]):
                self.tree.bind(self._document.add_author(text), write)
            else:
                self._add(text, write, *dict.fromkeys(filter(None, (name, named * (text != named), tag))))

    def _read_own_text(self, element: Element, tag: str, source: Source) -> None:
        text, parent, write = element.text or "", element.getparent(), partial(setattr, element, "text")
        if is_setting_text(str(element.tag), text) or self._read_special(tag, text, source, write):
            return
        if tag.endswith(("Header", "Footer")):
            self._read_around_codes(text, write)
        elif tag in ("v", "pt"):  # a point of a chart, which is left out if it was a number
            point = parent if tag == "v" and parent is not None else element
            is_number = not text.strip("-+0123456789.eE")
            self._add(source.show(text), (lambda _: remove_element(point)) if is_number else write, *source.headings)
        else:
            heading = "" if parent is None else parent.get("name", "")
            piece = self._document.add_text(text, [heading] * bool(heading), "body" if tag == "text" else "aside")
            self.tree.bind(piece, partial(_write_value, element))

    def _read_attributes(self, part: str, element: Element, tag: str, source: Source) -> None:
        for key, value in element.items():
            name, write = key.rpartition("}")[2], partial(element.set, key)
            if self._read_special(f"{tag}@{name}", value, source, write):
                continue
            if name == "Target":
                if element.get("TargetMode") == "External":
                    self._add(value, partial(_write_target, element))
            elif tag == "lvlText":
                self._read_around_codes(value, write)
            elif (tag, name) == ("dateGroupItem", "day"):
                date = "-".join(element.get(unit, "").zfill(2) for unit in ("year", "month", "day"))
                self._add(date, lambda _: remove_element(element), *source.headings)
            elif holds_value(tag, name, value):
                named = [element.get(tag_beside(element, "name"), "")] * (tag == "docVar")
                write = partial(_delete_attribute, element, key) if tag == "rangePr" else write
                self._add(source.show(value), write, *named, *source.headings)
            elif is_foreign(str(element.tag), key):
                self._add(value, write, name)
            elif value in self._own_styles or not (is_setting(part, tag, key, value) or element.get("builtinId")):
                self._add(value, write)

    def _read_special(self, place: str, text: str, source: Source, write: Write) -> bool:
        """Read an author, a formula or a number format. A place is "element" or "element@attribute"."""
        if _AUTHORS.fullmatch(place):
            self.tree.bind(self._document.add_author(text), write)
        elif _FORMULAS.fullmatch(place) or (place == "hyperlink@location" and _CELL_OR_NAME.fullmatch(text)):
            rewrite = partial(self.formulas.rewrite, text, source, is_list=place == "formula1")
            rewrite()
            self._formulas.append((rewrite, write))
        elif place.endswith("formatCode"):
            words = re.sub(r'["\\]', "", "; ".join(_FORMAT_TEXT.findall(text)))
            self._add(words * any(map(str.isalnum, words)), lambda _: write("General"))
        else:
            return False
        return True

    def _read_around_codes(self, text: str, write: Write) -> None:
        pieces = [Piece(text) for text in _CODES.split(text)]
        self._document.add(*(" " if at % 2 else piece for at, piece in enumerate(pieces)), role="aside")
        for piece in pieces:
            self.tree.bind(piece, lambda _: write("".join(each.new for each in pieces)))

    def _add(self, text: str, write: Write, *headings: str) -> None:
        self.tree.bind(self._document.add_text(text, headings), write)


def _iter_runs(holder: Element, change: str = "") -> Iterator[tuple[Element, str]]:
    """The texts and spaces of a paragraph, each with the tracked change that it is in. A text box has its own."""
    for element in holder:
        tag = local_name(element)
        if tag in _RUN_TEXTS or tag in _SPACING:
            yield element, change
        elif tag not in _PARAGRAPHS and tag != "pPr":
            yield from _iter_runs(element, tag if tag in _DELETED or tag in _INSERTED else change)


def write_run(element: Element, text: str) -> None:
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


def _delete_attribute(element: Element, key: str, text: str) -> None:
    element.attrib.pop(key, "")
