"""The cells of a worksheet. Its rows are streamed, once to be read and once to be written."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cache
from itertools import tee

from lxml import etree
from openpyxl.utils.cell import column_index_from_string, range_boundaries

from macgraph.documents.document import UNHEADED, Document, Piece
from macgraph.documents.office.formulas import Formulas
from macgraph.documents.office.numbers import Source
from macgraph.documents.office.package import Package, tag_beside
from macgraph.documents.office.sources import Row, find_headings
from macgraph.documents.office.text import write_run
from macgraph.documents.tree_text import Element

String = str | Element  # a shared string, which is an element only if it has runs
Place = tuple[int, int]  # a row, counted from 1, and a column, from 0

_REFERENCE = re.compile(r"(?:[\w.]+!|'[^']+'!)?\$?[A-Z]{1,3}\$?\d+")


class Sheet:
    def __init__(self, package: Package, name: str, strings: list[String], styles: list[Source]) -> None:
        self._package, self._name, self._strings, self._styles = package, name, strings, styles
        root = package.trees[name]
        self._v, self._f, self._is, self._t = (tag_beside(root, tag) for tag in ("v", "f", "is", "t"))
        self._merged = sorted(find_bounds(each.get("ref", "")) for each in root.iter("{*}mergeCell"))
        self._pieces: list[tuple[Piece, ...]] = []  # of each cell that holds something, in order
        self._above: dict[int, tuple[tuple[str, ...], Source]] = {}  # the last cell read in each column

    def read(self, document: Document, formulas: Formulas, copies: Mapping[Element, Place]) -> dict[Element, Source]:
        """Returns the source of each copy: the cell in its place, or else the last one above it."""
        waiting, sources = deque(sorted(copies, key=copies.__getitem__)), {}
        describe = cache(lambda headings: (headings, any(map(document.is_kept, headings))))  # one tuple for a column
        rows, again = tee(self._read_rows(formulas))
        for (row, cells), found in zip(rows, find_headings(row for row, _ in again), strict=True):
            while waiting and copies[waiting[0]][0] < row.number:
                copy = waiting.popleft()
                sources[copy] = self._get_source(copies[copy][1])
            for at, (pieces, style) in cells.items():
                headings, is_kept = describe(found.get(at, ()))
                self._above[at] = headings or (row.texts.get(at, ""),), style
                if is_kept:
                    document.kept_texts.append(row.texts[at])
                else:
                    document.add(*pieces, headings=headings or UNHEADED)
        return sources | {copy: self._get_source(copies[copy][1]) for copy in waiting}

    def list_layouts(self) -> dict[str, str]:
        """The number format of each column, by its heading."""
        return {headings[0]: style.layout for headings, style in self._above.values()}

    def list_redacted(self) -> dict[str, str]:
        """The new text of each cell that showed a number or a date."""
        changed = (own[0] for own in self._pieces if len(own) == 1 and own[0].replacements)
        return {piece.text: piece.new for piece in changed if piece.text[:1] in "0123456789(+"}

    def write(self, formulas: Formulas, names: Mapping[Place, str]) -> Iterator[Element]:
        """`names` are new texts for cells that name a table's columns."""
        waiting, dropped = iter(self._pieces), set()
        for number, row, cells in self._iter_rows():
            for at, cell in cells:
                pieces, formula = next(waiting), cell[0] if cell[0].tag == self._f else None
                if formula is None:
                    self._write_cell(cell, pieces, names.get((number, at)))
                    continue
                new, has_marks = formulas.rewrite(formula.text or "", Source())
                is_a_copy = has_marks or _REFERENCE.fullmatch(new)
                copy = formulas.find_redacted(cell.findtext(self._v, "")) if is_a_copy else None
                is_changed = self._write_cell(cell, pieces, names.get((number, at), copy))
                # A formula would compute a redacted value again, so its cell keeps only the value.
                if is_changed or has_marks or formula.get("si", "") in dropped:
                    dropped.add(formula.get("si") if new else None)  # the cells that share it have no text of their own
                    cell.remove(formula)
                    cell.attrib.pop("cm", "")
                elif new:
                    formula.text = new
            yield row

    def _get_source(self, column: int) -> Source:
        headings, style = self._above.get(column, ((), Source()))
        return style._replace(headings=headings)

    def _iter_rows(self) -> Iterator[tuple[int, Element, list[tuple[int, Element]]]]:
        number = 0
        for row in self._package.stream(self._name):
            etree.strip_elements(row, "{*}rPh", "{*}extLst")
            number, at, cells = int(row.get("r") or number + 1), -1, []
            for cell in row:
                at = column_index_from_string(name.rstrip("0123456789")) - 1 if (name := cell.get("r")) else at + 1
                if len(cell):
                    cells.append((at, cell))
            yield number, row, cells

    def _read_rows(self, formulas: Formulas) -> Iterator[tuple[Row, dict[int, tuple[tuple[Piece, ...], Source]]]]:
        waiting, merged = deque(self._merged), {}
        for number, _, elements in self._iter_rows():
            row, cells = Row(number, {}, {}), {}
            for at, cell in elements:
                style = self._styles[index] if (index := int(cell.get("s", 0))) < len(self._styles) else Source()
                texts = self._read_cell(cell, style, formulas)
                self._pieces.append(pieces := tuple(map(Piece, texts)))
                row.texts[at], cells[at] = "".join(texts), (pieces, style)
            while waiting and waiting[0][0] <= number:
                _, left, bottom, right = waiting.popleft()
                merged[left] = bottom, right - left + 1, row.texts.get(left, "")
            for left, (bottom, width, text) in merged.items():
                if number <= bottom and text:
                    row.texts[left], row.widths[left] = row.texts.get(left) or text, width
            yield row, cells

    def _read_cell(self, cell: Element, style: Source, formulas: Formulas) -> list[str]:
        kind, texts = cell.get("t", "n"), []
        for part in cell:
            if (tag := part.tag) == self._f:
                formulas.rewrite(part.text or "", Source())
            elif tag == self._is:
                texts = [run.text or "" for run in part.iter(self._t)]
            elif (value := part.text) and kind == "s":
                string = self._strings[int(value)]
                texts = [string] if isinstance(string, str) else [run.text or "" for run in string.iter(self._t)]
            elif value and kind not in ("b", "e"):
                texts = [value if kind == "str" else style.show(value)]
        return texts

    def _write_cell(self, cell: Element, pieces: tuple[Piece, ...], name: str | None) -> bool:
        """Each cell gets its own copy of a shared string, so that it changes alone and no unused one stays behind."""
        is_changed = name is not None or any(piece.replacements for piece in pieces)
        is_shared, value = cell.get("t") == "s", cell[-1]
        if not (is_changed or (is_shared and pieces)):
            return False
        string = self._strings[int(value.text or "")] if is_shared else value if value.tag == self._is else ""
        if isinstance(string, str) or name is not None:
            value.clear()
            write_run(etree.SubElement(value, self._t), name or pieces[0].new)
        else:
            cell.replace(value, value := deepcopy(string))
            for run, piece in zip(value.iter(self._t), pieces, strict=True):
                write_run(run, piece.new)
        value.tag = self._is
        cell.set("t", "inlineStr")
        return is_changed


def find_bounds(reference: str) -> tuple[int, int, int, int]:
    """The top, left, bottom and right of the first range in a reference."""
    left, top, right, bottom = range_boundaries((reference.split() or ["A1"])[0])
    return top or 1, (left or 1) - 1, bottom or 1 << 20, (right or 1) - 1
