"""The zip file of XML parts that Word and Excel share. A part that cannot be read is left out."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from lxml import etree

from macgraph.documents import limits
from macgraph.documents.document import PICTURE, Document, Save, UnreadableError
from macgraph.documents.office.settings import is_known
from macgraph.documents.registry import attach
from macgraph.documents.tree_text import Element

_TYPES, _BLANK = "[Content_Types].xml", "left-out.png"
_XML = (".xml", ".rels", ".vml")
# Copies of what is read elsewhere, and settings of one machine. Nobody misses them.
_DISPENSABLE = ("/thumbnail", "/calcchain", "/printersettings/", "_xmlsignatures/", "/fonts/", "/pivotcacherecords")
# These mean something without the part that they refer to.
_STANDING_ALONE = frozenset({"pageSetup", "pivotCacheDefinition"})
_SPREADSHEET = ("http://schemas.openxmlformats.org/spreadsheetml/2006", "http://purl.oclc.org/ooxml/spreadsheetml")
_STREAMED = [f"{{{namespace}/main}}{tag}" for namespace in _SPREADSHEET for tag in ("row", "si")]
_NAMESPACE = re.compile(rb' xmlns(?::\w+)?="[^"]*"')


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def tag_beside(element: Element, name: str) -> str:
    """The tag of that name in the element's namespace."""
    return str(element.tag).removesuffix(local_name(element)) + name


def remove_element(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


class Package:
    """`trees` are the XML parts by name, without their rows and shared strings, to be changed before `save`."""

    def __init__(self, content: bytes, document: Document) -> None:
        self.trees: dict[str, Element] = {}
        self._attached: dict[str, Save] = {}
        self._document, self._has_blank = document, False
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        entries = [entry for entry in self._archive.infolist() if not entry.is_dir()]
        if len(entries) > limits.MOST_PARTS:
            raise UnreadableError(f"it has over {limits.MOST_PARTS:,} parts; split it")
        document.count_unpacked(sum(entry.file_size for entry in entries))  # zipfile unpacks no more than that
        names = [entry.filename for entry in entries if not any(s in entry.filename.lower() for s in _DISPENSABLE)]
        for name in (name for name in names if name.lower().endswith(_XML)):
            for _ in self.stream(name):
                pass
        others = {name: self._archive.read(name) for name in names if name not in self.trees}
        if any(tree.getroottree().docinfo.doctype for tree in self.trees.values()):
            raise UnreadableError("it declares XML entities, which no Office file does; save it again")
        self._replace_others(others)

    def list_linked(self, part: str, kind: str) -> list[Element]:
        """The XML parts that a part refers to, by the end of the relationship's type."""
        rels = posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")
        targets = (_resolve(rels, link) for link in self.trees.get(rels, ()) if link.get("Type", "").endswith(kind))
        return [self.trees[target] for target in targets if target in self.trees]

    def stream(self, name: str) -> Iterator[Element]:
        """A part's rows or shared strings, each forgotten at the next. The first reading keeps the rest in `trees`."""
        events = etree.iterparse(
            self._archive.open(name), tag=_STREAMED, resolve_entities=False, remove_comments=True, remove_pis=True
        )
        for _, item in events:
            yield item
            item.clear(keep_tail=True)
            if (last := item.getprevious()) is not None:
                remove_element(last)
        if events.root is not None:
            etree.strip_elements(self.trees.setdefault(name, events.root), *_STREAMED)

    def save(self, rows: Mapping[str, Iterable[Element]]) -> bytes:
        """`rows` are those of each worksheet."""
        parts: dict[str, Iterable[bytes]] = {
            name: _serialise(self._drop_copies(tree), map(self._drop_copies, rows[name]) if name in rows else None)
            for name, tree in self.trees.items()
        }
        parts |= {name: [save()] for name, save in self._attached.items()}
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (parts | ({_BLANK: [_draw_blank()]} if self._has_blank else {})).items():
                with archive.open(name, "w") as part:
                    part.writelines(content)
        return packed.getvalue()

    def _drop_copies(self, root: Element) -> Element:
        """A word or a number in an unknown attribute looks like a setting, but goes if it went from the text."""
        for element in root.iter("*") if (removed := self._document.removed_words) else ():
            for key, value in element.items():
                if value.lower() in removed and not is_known(str(element.tag), key):
                    del element.attrib[key]
        return root

    def _replace_others(self, others: dict[str, bytes]) -> None:
        links = [(name, link) for name, tree in self.trees.items() if name.endswith(".rels") for link in tree]
        internal = [(name, link, _resolve(name, link)) for name, link in links if link.get("TargetMode") != "External"]
        pictures = {target for _, link, target in internal if link.get("Type", "").endswith(("/image", "/hdphoto"))}
        for name, content in others.items():
            if name in pictures:
                self._document.left_out[PICTURE] += 1
            elif save := attach(self._document, content, posixpath.basename(name)):
                self._attached[name] = save
        kept = {name.lower() for name in (*self.trees, *self._attached)}
        for name, link, target in internal:
            if target in pictures:
                link.set("Target", posixpath.relpath(_BLANK, posixpath.dirname(posixpath.dirname(name)) or "."))
                self._has_blank = True
            elif target.lower() not in kept and not link.get("Target", "").startswith("#"):
                self._unlink(name, link)
        types = self.trees[_TYPES]
        for entry in list(types):
            if (part := entry.get("PartName")) and unquote(part).lstrip("/").lower() not in kept:
                types.remove(entry)
        if self._has_blank:
            etree.SubElement(types, tag_beside(types, "Override"), PartName=f"/{_BLANK}", ContentType="image/png")

    def _unlink(self, rels: str, link: Element) -> None:
        remove_element(link)
        source = self.trees.get(rels.replace("_rels/", "").removesuffix(".rels"))
        for element in list(source.iter()) if source is not None else ():
            for name in [key for key, value in element.items() if "relationships}" in key and value == link.get("Id")]:
                del element.attrib[name]
                if local_name(element) not in _STANDING_ALONE:
                    remove_element(element)


def _serialise(tree: Element, rows: Iterable[Element] | None) -> Iterator[bytes]:
    for holder in tree.iterfind("{*}sheetData") if rows else ():
        holder[:] = [etree.Comment("rows")]
    head, _, tail = etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True).partition(
        b"<!--rows-->"
    )
    yield head
    declared = set(_NAMESPACE.findall(b"".join(head.split(b">", 2)[:2])))
    for row in rows if rows and tail else ():  # lxml repeats the root's namespaces on each
        start, _, rest = etree.tostring(row, encoding="UTF-8", with_tail=False).partition(b">")
        yield _NAMESPACE.sub(lambda found: b"" if found[0] in declared else found[0], start) + b">" + rest
    yield tail


def _resolve(rels: str, link: Element) -> str:
    base = posixpath.dirname(posixpath.dirname(rels))
    return posixpath.normpath(posixpath.join("/", base, unquote(link.get("Target", "")))).lstrip("/")


def _draw_blank() -> bytes:
    from PIL import Image

    Image.new("L", (1, 1), 217).save(picture := io.BytesIO(), "PNG")
    return picture.getvalue()
