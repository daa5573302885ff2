"""Excel workbooks, whole: every sheet with its formatting, formulas and comments."""

import re
from copy import deepcopy
from datetime import datetime, time
from functools import partial

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900, from_excel

from macgraph.documents.document import Document, Piece, Save
from macgraph.documents.headings import Headings
from macgraph.documents.office.package import Package, local_name, remove_element, tag_beside
from macgraph.documents.office.text import OfficeText, remove_copies
from macgraph.documents.records.fields import pick_unused_name, rename_columns
from macgraph.documents.records.workbook import format_digits
from macgraph.documents.tree_text import Element

_BOOK, _STRINGS, _STYLES = "xl/workbook.xml", "xl/sharedStrings.xml", "xl/styles.xml"
_READ_APART = frozenset({"sheetData", "sheets", "definedName"})
_IN_A_SHEET_NAME = str.maketrans("[]*?:/\\", "()xx---")
_LONGEST_SHEET_NAME = 31
_SHEET_NAME = re.compile(r"'((?:[^']|'')+)'!|(?<![\w.\]])([\w.]+)!")


def read_excel(content: bytes, document: Document) -> Save:
    return _Workbook(Package(content, document), document).save


class _Workbook:
    def __init__(self, package: Package, document: Document) -> None:
        self._package, self._document, self._text = package, document, OfficeText(document)
        self._cells: list[tuple[Element, list[Piece]]] = []  # those with a formula, and all that each is read as
        book, strings = package.trees[_BOOK], package.trees.get(_STRINGS)
        self._formats = _list_number_formats(package.trees.get(_STYLES))
        is_1904 = any(each.get("date1904") in ("1", "true") for each in book.iter("{*}workbookPr"))
        self._epoch = CALENDAR_MAC_1904 if is_1904 else CALENDAR_WINDOWS_1900
        # Each cell gets its own copy of a shared string, so that it can change alone and no unused one stays behind.
        self._strings = [] if strings is None else strings.findall("{*}si")
        if strings is not None:
            remove_copies(strings)
            strings.clear()
        self._names = {sheet.get("name", ""): sheet for sheet in book.iter("{*}sheet")}
        for name_of_range in list(book.iter("{*}definedName")):
            for piece in (self._read_formula(name_of_range), document.add_text(" ".join(name_of_range.values()))):
                self._text.tree.bind(piece, partial(_remove_instead, name_of_range))
        for sheet in self._names.values():
            self._text.tree.bind(document.add_text(sheet.get("name", "")), partial(_rename_sheet, sheet))
        for name, tree in package.trees.items():
            is_sheet = local_name(tree) == "worksheet"
            self._text.read_part(name, tree, _READ_APART if is_sheet or name == _BOOK else frozenset())
            if is_sheet:
                self._read_sheet(tree)

    def save(self) -> bytes:
        self._text.tree.write()
        # A formula would compute a redacted value again, so its cell keeps only the value.
        formulas = [(cell.findall("{*}f")[0], pieces) for cell, pieces in self._cells]
        changed = [formula for formula, pieces in formulas if any(piece.replacements for piece in pieces)]
        shared = {(formula.getroottree().getroot(), formula.get("si")) for formula in changed if formula.get("si")}
        for formula in (*changed, *(f for f, _ in formulas if (f.getroottree().getroot(), f.get("si")) in shared)):
            remove_element(formula)
        self._follow_renamed_sheets()
        self._number_table_columns()
        return self._package.save()

    def _read_sheet(self, sheet: Element) -> None:
        headings = Headings()
        for row in sheet.iter("{*}row"):
            cells: dict[int, Element] = {}
            for cell in row.iterfind("{*}c"):
                self._inline_shared_string(cell)
                place = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else max(cells, default=0) + 1
                cells[place] = cell
            texts = [_text_of(cells[at]) if at in cells else "" for at in range(max(cells, default=0) + 1)]
            for at, own in enumerate(headings.of_row(texts)):
                if at in cells and any(map(self._document.is_kept, own)):
                    self._document.kept_texts.append(texts[at])
                elif at in cells:
                    self._read_cell(cells[at], own)

    def _read_formula(self, formula: Element) -> Piece:
        """Without its sheets' names, which follow the sheets."""
        return self._document.add_text(
            _SHEET_NAME.sub(lambda found: "" if _unquote(found) in self._names else found[0], formula.text or "")
        )

    def _follow_renamed_sheets(self) -> None:
        renamed = {old: new for old, sheet in self._names.items() if (new := sheet.get("name", "")) != old}

        def rename(found: re.Match[str]) -> str:
            new = renamed.get(_unquote(found))
            return "'{}'!".format(new.replace("'", "''")) if new else found[0]

        for tree in self._package.trees.values() if renamed else ():
            for formula in tree.iter("{*}f", "{*}definedName", "{*}formula", "{*}formula1"):
                formula.text = formula.text and _SHEET_NAME.sub(rename, formula.text)

    def _number_table_columns(self) -> None:
        """Excel wants each column of a table to have a name of its own, and its first cell to say the same."""
        for name, sheet in self._package.trees.items():
            for table in self._package.list_linked(name, "/table"):
                names = [column.get("name", "") for column in table.iter("{*}tableColumn")]
                if len(set(names)) == len(names):
                    continue
                row, first = coordinate_to_tuple(table.get("ref", "").partition(":")[0])
                cells = {cell.get("r"): cell for cell in sheet.iterfind(f".//{{*}}row[@r='{row}']/{{*}}c")}
                for at, (column, new) in enumerate(
                    zip(table.iter("{*}tableColumn"), rename_columns(names, {}), strict=True)
                ):
                    column.set("name", new)
                    if (cell := cells.get(f"{get_column_letter(first + at)}{row}")) is not None:
                        _write_text(cell, new)

    def _inline_shared_string(self, cell: Element) -> None:
        if cell.get("t") == "s" and (value := cell.find("{*}v")) is not None:
            string = deepcopy(self._strings[int(value.text or "")])
            string.tag = tag_beside(string, "is")
            cell.replace(value, string)
            cell.set("t", "inlineStr")

    def _read_cell(self, cell: Element, headings: list[str]) -> None:
        string, value, formula = (cell.find(f"{{*}}{tag}") for tag in ("is", "v", "f"))
        pieces = [] if string is None else self._text.read_paragraph(string, headings)
        if value is not None and value.text and cell.get("t") not in ("b", "e"):
            shown = value.text if cell.get("t", "n") != "n" else self._show_number(value.text, cell)
            pieces = [self._text.tree.bind(self._document.add_text(shown, headings, True), partial(_write_text, cell))]
        if formula is not None:
            self._cells.append((cell, [*pieces, self._read_formula(formula)]))

    def _show_number(self, stored: str, cell: Element) -> str:
        """A number as a person sees it: a date, or digits with their leading zeros."""
        number, style = float(stored), int(cell.get("s", "0"))
        layout = self._formats[style] if style < len(self._formats) else ""
        if is_date_format(layout) and 0 <= number < 2_958_466:
            moment = from_excel(number, self._epoch)
            return str(moment.date() if isinstance(moment, datetime) and moment.time() == time() else moment)
        return (format_digits(int(number), layout) or str(int(number))) if number.is_integer() else f"{number:.15g}"


def _list_number_formats(styles: Element | None) -> list[str]:
    if styles is None:
        return []
    own = {int(each.get("numFmtId", "0")): each.get("formatCode", "") for each in styles.iter("{*}numFmt")}
    known = {**BUILTIN_FORMATS, **own}
    return [known.get(int(style.get("numFmtId", "0")), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]


def _text_of(cell: Element) -> str:
    return "".join(part.text or "" for part in cell.iter("{*}t", "{*}v"))


def _unquote(found: re.Match[str]) -> str:
    return found[2] or found[1].replace("''", "'")


def _remove_instead(element: Element, text: str) -> None:
    remove_element(element)


def _write_text(cell: Element, text: str) -> None:
    cell.replace([*cell.findall("{*}v"), *cell.findall("{*}is")][0], string := etree.Element(tag_beside(cell, "is")))
    etree.SubElement(string, tag_beside(cell, "t")).text = text
    cell.set("t", "inlineStr")


def _rename_sheet(sheet: Element, name: str) -> None:
    taken = [other.get("name", "") for other in (*sheet.itersiblings(), *sheet.itersiblings(preceding=True))]
    sheet.set("name", pick_unused_name(name.translate(_IN_A_SHEET_NAME)[: _LONGEST_SHEET_NAME - 5], taken))
