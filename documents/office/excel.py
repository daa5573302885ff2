"""Excel workbooks, whole: every sheet with its formatting, formulas and comments, and the copies of its values."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import partial

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS

from macgraph.documents.document import Document, Save
from macgraph.documents.office.numbers import Source
from macgraph.documents.office.package import Package, local_name, remove_element, tag_beside
from macgraph.documents.office.sheet import Place, Sheet, String, find_bounds
from macgraph.documents.office.text import OfficeText
from macgraph.documents.records.fields import pick_unused_name, rename_columns
from macgraph.documents.tree_text import Element

_BOOK, _PIVOT = "xl/workbook.xml", "pivotCacheDefinition"
_IN_A_SHEET_NAME = str.maketrans("[]*?:/\\", "()xx---")
_LONGEST_SHEET_NAME = 31
_COMPARED_CELL = re.compile(r"(?<![\w!$])(\$?[A-Z]{1,3}\$?[1-9]\d*) ?[<=>]")


def read_excel(content: bytes, document: Document) -> Save:
    return _Workbook(Package(content, document), document).save


class _Workbook:
    def __init__(self, package: Package, document: Document) -> None:
        self._package, self._text = package, OfficeText(package, document)
        formulas, book = self._text.formulas, package.trees[_BOOK]
        is_1904 = any(each.get("date1904") in ("1", "true") for each in book.iter("{*}workbookPr"))
        own = {each.get("numFmtId"): each.get("formatCode", "") for each in self._iter("styleSheet", "numFmt")}
        layouts = {str(number): layout for number, layout in BUILTIN_FORMATS.items()} | own
        for sheet in book.iter("{*}sheet"):
            formulas.sheets[name := sheet.get("name", "")] = sheet
            self._text.tree.bind(document.add_text(name), partial(_rename_sheet, sheet))
        for element in (*book.iter("{*}definedName"), *self._iter("table", "table")):
            formulas.define(element.get("displayName") or element.get("name", ""))
        sources = {element: Source((element.get("name", ""),)) for element in book.iter("{*}definedName")}
        formats = (style.get("numFmtId", "") for listed in self._iter("styleSheet", "cellXfs") for style in listed)
        styles = [Source((), layouts.get(number, ""), is_1904) for number in formats]
        formulas.styles = dict.fromkeys([Source(), *styles])
        strings = [_keep_string(each) for name in self._list_parts("sst") for each in package.stream(name)]
        self._sheets = {
            name: Sheet(package, name, strings, styles) for name in self._list_parts("worksheet", "macrosheet")
        }
        for name, cells in self._sheets.items():
            sources |= cells.read(document, formulas, self._find_copies(name))
        columns = {name: layout for cells in self._sheets.values() for name, layout in cells.list_layouts().items()}
        for field in self._iter(_PIVOT, "cacheField"):
            name, number = field.get("name", ""), field.get("numFmtId", "0")
            sources[field] = Source(
                (name,), columns.get(name, "") if number == "0" else layouts.get(number, ""), is_1904
            )
        self._drop_caches(document)
        self._old_items = {items: etree.tostring(items) for items in self._iter(_PIVOT, "sharedItems", "groupItems")}
        for name in package.trees:
            self._text.read_part(name, sources)

    def save(self) -> bytes:
        formulas = self._text.formulas
        links = [(each, formulas.sheets.get(each.get("sheet", ""))) for each in self._iter(_PIVOT, "worksheetSource")]
        for cells in self._sheets.values():
            formulas.redacted |= cells.list_redacted()
        for bound in list(self._iter("chartSpace", "min", "max", "crossesAt")):
            if len(value := bound.get("val", "").removesuffix(".0")) > 1 and formulas.find_redacted(value):
                remove_element(bound)
        self._text.write()
        for link, sheet in links:
            if sheet is not None:
                link.set("sheet", sheet.get("name", ""))
        for fields in self._iter(_PIVOT, "cacheFields"):
            _number_alike(list(fields), "name")
        for items, old in self._old_items.items():
            if etree.tostring(items) != old:
                _turn_into_strings(items)
        rows = {name: sheet.write(formulas, self._name_columns(name)) for name, sheet in self._sheets.items()}
        return self._package.save(rows)

    def _list_parts(self, *kinds: str) -> list[str]:
        return [name for name, tree in self._package.trees.items() if local_name(tree) in kinds]

    def _iter(self, kind: str, *tags: str) -> Iterator[Element]:
        for name in self._list_parts(kind):
            yield from self._package.trees[name].iter(*(f"{{*}}{tag}" for tag in tags))

    def _find_copies(self, sheet: str) -> dict[Element, Place]:
        """Filters, validations and conditional formats, each with a cell whose like it may quote."""
        found = {}
        for tree in (self._package.trees[sheet], *self._package.list_linked(sheet, "/table")):
            for element in tree.iter("{*}filterColumn", "{*}dataValidation", "{*}cfRule"):
                holders = (element, *element.iterancestors())
                ranges = (up.get("sqref") or up.get("ref") or up.findtext("{*}sqref") for up in holders)
                top, left, bottom, _ = find_bounds(next(filter(None, ranges), ""))
                if compared := _COMPARED_CELL.search("".join(map(str, element.itertext()))):
                    left = find_bounds(compared[1])[1]
                found[element] = min(top + 1, bottom), left + int(element.get("colId", 0))  # the top may be a header
        return found

    def _drop_caches(self, document: Document) -> None:
        """Excel fills them again from the cells. The package has left out a pivot table's records and a link's rows."""
        for link in self._iter("externalLink", "sheetData"):
            document.left_out["cached sheet(s) of linked workbooks"] += 1
            link.set("refreshError", "1")
        for cache in self._iter(_PIVOT, _PIVOT):
            etree.strip_attributes(cache, "minValue", "maxValue", "minDate", "maxDate", "recordCount")
            cache.set("saveData", "0")
            if any("{" not in "".join(each.keys()) for each in cache.iter("{*}worksheetSource")):  # it has no r:id
                cache.set("refreshOnLoad", "1")
        for formula in list(self._iter("chartSpace", "f")):
            if "!" in (formula.text or "") and "[" not in (formula.text or "").replace("[0]", ""):
                for copy in list(formula.itersiblings("{*}numCache", "{*}strCache", "{*}multiLvlStrCache", "{*}lvl")):
                    remove_element(copy)
        for strings in self._iter("sst", "sst"):
            strings.clear()

    def _name_columns(self, sheet: str) -> dict[Place, str]:
        """Excel wants each column of a table to have a name of its own, and its first cell to say the same."""
        names: dict[Place, str] = {}
        for table in self._package.list_linked(sheet, "/table"):
            top, left, _, _ = find_bounds(table.get("ref", ""))
            renamed = _number_alike(list(table.iter("{*}tableColumn")), "name")
            names |= {(top, left + at): name for at, name in renamed.items() if table.get("headerRowCount") != "0"}
        return names


def _keep_string(string: Element) -> String:
    if string.find("{*}r") is None:
        return string.findtext("{*}t") or ""
    etree.strip_elements(string := deepcopy(string), "{*}rPh")
    return string


def _number_alike(elements: list[Element], key: str) -> dict[int, str]:
    """Tell apart the names that got one stand-in. Returns those that changed, by position."""
    names = [element.get(key, "") for element in elements]
    renamed = {at: new for at, new in enumerate(rename_columns(names, {})) if new != names[at]}
    for at, new in renamed.items():
        elements[at].set(key, new)
    return renamed


def _turn_into_strings(items: Element) -> None:
    """A stand-in is no number or date, and a pivot field says what kinds of item it has."""
    values = [item for item in items if "v" in item.attrib]
    for item in values:
        item.tag = tag_beside(item, "s")
    _number_alike(values, "v")
    for key in set(items.keys()) - {"containsBlank", "count", "longText"}:
        del items.attrib[key]


def _rename_sheet(sheet: Element, name: str) -> None:
    taken = [other.get("name", "") for other in (*sheet.itersiblings(), *sheet.itersiblings(preceding=True))]
    sheet.set("name", pick_unused_name(name.translate(_IN_A_SHEET_NAME)[: _LONGEST_SHEET_NAME - 5], taken))
