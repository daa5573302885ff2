"""What a page's cells, definitions and inputs stand under."""

import re
from collections import defaultdict
from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from macgraph.documents.field_names import LONGEST_LABEL
from macgraph.documents.headings import Headings
from macgraph.state.example import Cell

WIDEST_CELL = 100  # in columns

_NOT_TYPED_IN = ("submit", "button", "reset", "image", "checkbox", "radio")
_CELL_TAG = re.compile(r"(?i)<(t[dh]|dd)\b(?=[^<>]*+>)")
_CELL_END = re.compile(r"(?i)</?(?:t[dhr]|table|d[dtl])\b|\Z")
_BETWEEN_TAGS = re.compile(r">\s*+((?:[^<]|<(?![^<>]*+>))++)")


def find_markup_cells(text: str) -> Iterator[Cell]:
    """The same for HTML within a text. The parser keeps no offsets, so each cell is given its own as an attribute."""
    numbered = _CELL_TAG.sub(lambda tag: f'<{tag[1]} offset="{tag.end()}" ', text).encode(errors="replace")
    root = etree.fromstring(numbered, etree.HTMLParser(encoding="utf-8", huge_tree=True))
    for cell, headings in find_headings(root).items() if root is not None else ():
        if headings and (offset := cell.get("offset", "")).isdecimal():
            end = next(_CELL_END.finditer(text, int(offset))).start()
            yield from (Cell(*run.span(1), tuple(headings)) for run in _BETWEEN_TAGS.finditer(text, int(offset), end))


def find_headings(root: Element) -> dict[Element, list[str]]:
    found: defaultdict[Element, list[str]] = defaultdict(list)
    tables: defaultdict[Element | None, list[Element]] = defaultdict(list)
    for row in root.iter("tr"):
        tables[next(row.iterancestors("table"), None)].append(row)
    for rows in tables.values():
        _read_table(rows, found)
    term = ""
    for each in root.iter("dt", "dd"):
        term = _text_of(each) if each.tag == "dt" else term
        found[each] = [term] * bool(term and each.tag == "dd")
    labels = {label.get("for"): _text_of(label) for label in root.iter("label") if label.get("for")}
    for field in (each for each in root.iter("input", "textarea") if each.get("type") not in _NOT_TYPED_IN):
        cell = next(field.iterancestors("td", "dd"), field)
        own = [labels.get(field.get("id")) or _find_label(field), *found.get(cell, [])]
        own += [field.get(name, "") for name in ("aria-label", "placeholder", "name", "id", "autocomplete", "type")]
        found[field] = [heading for heading in dict.fromkeys(own) if heading]
    return dict(found)


def _read_table(rows: list[Element], found: defaultdict[Element, list[str]]) -> None:
    headings = Headings()
    spanning: dict[int, tuple[Element, int]] = {}  # by column, a cell and the last row that it reaches
    for number, row in enumerate(rows):
        spanning, at = {at: own for at, own in spanning.items() if own[1] >= number}, 0
        for cell in row.iterchildren("td", "th"):
            for _ in range(min(_count(cell, "colspan"), WIDEST_CELL)):
                while at in spanning:
                    at += 1
                spanning[at] = cell, number + _count(cell, "rowspan") - 1
        # A cell that holds a table is only layout, and reading each level whole would take quadratic time.
        cells = {at: cell for at, (cell, _) in spanning.items() if cell.find(".//table") is None}
        texts = [_text_of(cells[at]) if at in cells else "" for at in range(max(cells, default=-1) + 1)]
        for at, own in enumerate(headings.of_row(texts)):
            if at in cells and cells[at].getparent() is row:
                found[cells[at]] += [heading for heading in own if heading not in found[cells[at]]]


def _count(cell: Element, attribute: str) -> int:
    written = cell.get(attribute, "").strip()[:5]
    return max(1, int(written)) if written.isdecimal() else 1


def _text_of(element: Element) -> str:
    """A cell that holds only an input is not blank."""
    text = " ".join("".join(map(str, element.itertext())).split())
    return text or "0" * (element.find(".//input") is not None)


def _find_label(field: Element) -> str:
    """The words that stand just before an input."""
    before, parent = field.getprevious(), field.getparent()
    if before is None:
        text = "" if parent is None else parent.text or ""
    elif not (text := (before.tail or "").strip()) and before.tag in ("label", "b", "span"):
        text = "".join(map(str, before.itertext()))
    return " ".join(text.split()).strip(" :")[-LONGEST_LABEL:]
