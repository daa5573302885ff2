"""The headings of what stands in tables, content controls and charts."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from macgraph.documents.field_names import read_label
from macgraph.documents.headings import Headings
from macgraph.documents.office.numbers import Source
from macgraph.documents.tree_text import Element

_WIDEST_CELL = 64  # columns


class Row(NamedTuple):
    number: int
    texts: dict[int, str]  # by column
    widths: dict[int, int]  # of the cells that span several columns


def find_headings(rows: Iterable[Row]) -> Iterator[dict[int, tuple[str, ...]]]:
    """The headings of each row's cells. A merged cell heads each column into which the next row splits it."""
    headings = Headings()
    for row, below in pairwise(chain(rows, [Row(0, {}, {})])):
        texts = [row.texts.get(at, "") for at in range(max(row.texts, default=-1) + 1)]
        spans = {at: range(at, at + min(width, _WIDEST_CELL)) for at, width in row.widths.items() if at in row.texts}
        texts += [""] * (max((span.stop for span in spans.values()), default=0) - len(texts))
        split = [span for at, span in spans.items() if below.widths.get(at) != len(span)]
        for span in split if split and _may_be_header(texts, max(map(len, split))) else ():
            texts[span.start : span.stop] = [texts[at] or texts[span.start] for at in span]
        found = headings.of_row(texts)
        merged = {at: tuple(dict.fromkeys(chain(*found[at : span.stop]))) for at, span in spans.items()}
        yield {at: tuple(found[at]) for at in row.texts} | merged
        if below.number > row.number + 1:
            headings.of_row([])


def _may_be_header(texts: list[str], width: int) -> bool:
    """Whether a row with a merged cell is neither a title nor a form's labels and values."""
    labels = [read_label(text) for text in texts if text.strip()]
    names = [bool(label and label.is_name) for label in labels]
    is_form = len(names) % 2 == 0 and all(names[::2]) and not any(names[1::2])
    return not is_form and (len(labels) > 1 or width <= 2)


def find_sources(root: Element) -> dict[Element, Source]:
    """A source holds for all that its element contains."""
    found: dict[Element, Source] = {}
    for table in root.iter("{*}tbl"):
        rows, cells = _read_table(table)
        for row, headings in zip(cells, find_headings(rows), strict=True):
            found |= {cell: Source(headings[at]) for at, cell in row.items()}
    for control in root.iter("{*}sdt"):
        titles = tuple(filter(None, (_get_value(control, f"{{*}}sdtPr/{{*}}{tag}") for tag in ("alias", "tag"))))
        shows_prompt = control.find("{*}sdtPr/{*}showingPlcHdr") is not None
        found |= dict.fromkeys(control.findall("{*}sdtPr") if shows_prompt else [control], Source(titles))
    for series in root.iter("{*}ser"):
        if name := series.findtext("{*}tx//{*}v"):
            found |= dict.fromkeys(series.iterchildren("{*}val", "{*}yVal"), Source((name,)))
    for points in root.iter("{*}numCache", "{*}numLit", "{*}lvl"):
        layout = points.findtext("{*}formatCode") or points.get("formatCode", "")
        found[points] = Source((), layout, _get_value(root, "{*}date1904") in ("1", "true"))
    return found


def _read_table(table: Element) -> tuple[list[Row], list[dict[int, Element]]]:
    rows: list[Row] = []
    cells: list[dict[int, Element]] = []
    for number, element in enumerate(_iter_own(table, "}tr")):
        at = int(_get_value(element, "{*}trPr/{*}gridBefore") or 0) % _WIDEST_CELL
        rows.append(row := Row(number, {}, {}))
        cells.append({})
        for cell in _iter_own(element, "}tc"):
            lines = ("".join(run.text or "" for run in line.iter("{*}t")) for line in _iter_own(cell, "}p"))
            row.texts[at], cells[-1][at] = " ".join(lines).strip(), cell
            if not row.texts[at] and number and cell.find("{*}tcPr/{*}vMerge") is not None:
                row.texts[at] = rows[-2].texts.get(at, "")
            if (width := min(int(_get_value(cell, "{*}tcPr/{*}gridSpan") or 1), _WIDEST_CELL)) > 1:
                row.widths[at] = width
            at += max(width, 1)
    return rows, cells


def _iter_own(holder: Element, ending: str) -> Iterator[Element]:
    """Rows, cells or paragraphs, in content controls too, but not those of an inner table."""
    for element in holder:
        if str(element.tag).endswith(ending):
            yield element
        elif not str(element.tag).endswith("}tbl"):
            yield from _iter_own(element, ending)


def _get_value(holder: Element, path: str) -> str:
    return next((value for element in holder.iterfind(path) for value in element.values()), "")
