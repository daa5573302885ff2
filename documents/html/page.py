"""HTML: running text across inline tags, and attributes, comments, scripts and styles."""

import re
from functools import partial
from itertools import pairwise
from typing import Literal

from lxml import etree, html

from macgraph.documents.document import Document, Piece, Role, Save, UnreadableError
from macgraph.documents.html_labels import find_headings
from macgraph.documents.text.plain import decode_text
from macgraph.documents.tree_text import Element, TreeText

_INLINE = frozenset(
    """a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd label mark nobr o:p q s samp small
    span strike strong sub sup time tspan tt u var wbr""".split()  # noqa: SIM905
)
_UNSEEN = frozenset({"script", "style", "template", "xml"})
_AUTHOR = re.compile(r"(?i)(?:\w+[.:])?(?:author|creator|changedby|lastauthor)")
_AUTHOR_TAG = re.compile(r"(?i)<o:(?:last)?author>([^<]+)")
_END_TAGS = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_LAYOUT = frozenset(
    """align bgcolor border cellpadding cellspacing charset color colspan d dir face height http-equiv lang points rel
    rowspan size target transform type valign viewbox width""".split()  # noqa: SIM905
)


def read_html(content: bytes, document: Document) -> Save:
    return read_markup(decode_text(content), document)


def read_markup(text: str, document: Document, role: Role = "body") -> Save:
    parser = html.HTMLParser(encoding="utf-8", default_doctype=False, huge_tree=True)
    # The parser would drop what follows these, such as the footer that a mail server adds.
    root = etree.fromstring(_END_TAGS.sub("", text).encode() or b" ", parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise UnreadableError("its tags are nested too deeply")
    if root is None:
        return bytes
    tree = TreeText()
    method: Literal["xml", "html"] = "xml" if text.lstrip().startswith("<?xml") else "html"
    headings = find_headings(root)
    _read_running_text(root, tree, document, headings, role)
    for element in (*root.itersiblings(preceding=True), *root.iter(), *root.itersiblings()):
        _read_unseen(element, tree, document, headings.get(element, []))

    def save() -> bytes:
        tree.write()
        _declare_utf8(root)
        return etree.tostring(root.getroottree(), method=method, encoding="utf-8")

    return save


def holds_words(attribute: str, value: str) -> bool:
    return not (attribute in _LAYOUT or attribute.startswith("xmlns") or (attribute == "style" and "(" not in value))


def _read_running_text(
    root: Element, tree: TreeText, document: Document, headings: dict[Element, list[str]], role: Role
) -> None:
    parts: list[Piece | str] = []
    pending: list[str] = []  # the headings of the cell that is being read

    def end_block() -> None:
        if any(isinstance(part, Piece) and part.text.strip() for part in parts):
            document.add(*parts, headings=pending, role=role)
            # Style sheets often set apart what the markup runs together, as in <span>Card</span><span>4111…</span>.
            texts = [part.text if isinstance(part, Piece) else part for part in parts]
            if any(before[-1].isalnum() and after[0].isalnum() for before, after in pairwise(texts)):
                document.add(*(each for part in parts for each in (part, " ")), headings=pending, role="aside")
        parts.clear()

    for event, element in etree.iterwalk(root, events=("start", "end", "comment", "pi")):
        if event in ("start", "end") and element.tag not in _INLINE:
            end_block()
            if element in headings and element.tag != "input":
                pending[:] = headings[element] * (event == "start")
        if event != "start":
            parts += [tree.tail_of(element)] if element.tail else []
        elif element.tag == "br":
            parts.append("\n")
        elif element.text and element.tag not in _UNSEEN:
            parts += [" "] * _starts_a_word(element, parts) + [tree.text_of(element)]
    end_block()


def _starts_a_word(element: Element, before: list[Piece | str]) -> bool:
    """Whether an inline tag parts two words, as in <b>Guest</b><i>Ms Roe</i>."""
    last, first = before[-1].text[-1] if before and isinstance(before[-1], Piece) else "", (element.text or "")[0]
    return element.tag == "sup" or (last.islower() and first.isupper())


def _read_unseen(element: Element, tree: TreeText, document: Document, labels: list[str]) -> None:
    if not isinstance(element.tag, str) or element.tag in _UNSEEN:
        for name in _AUTHOR_TAG.findall(element.text or ""):  # Word writes its properties in a comment
            document.add_author(name)
        document.add(tree.text_of(element), role="aside")
    for name, value in element.items() if isinstance(element.tag, str) else ():
        if not holds_words(name, value):
            continue
        named = element.get("name", "") if name in ("content", "value") else ""
        own = [*labels * (name == "value"), *[named] * bool(named)]
        piece = document.add_author(value) if _AUTHOR.fullmatch(named) else document.add_text(value, own)
        tree.bind(piece, partial(element.set, name))


def _declare_utf8(root: Element) -> None:
    for meta in list(root.iter("meta")):
        if meta.get("charset") or meta.get("http-equiv", "").lower() == "content-type":
            meta.clear(keep_tail=True)
            meta.set("charset", "utf-8")
            return
    if (head := root.find("head")) is None:
        root.insert(0, head := etree.Element("head"))
    head.insert(0, etree.Element("meta", charset="utf-8"))
