"""A page's lines as segments: its running text, and the cells of its tables and forms under their labels."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

from macgraph.documents.document import Document, Piece
from macgraph.documents.field_names import complete_name, read_label
from macgraph.documents.headings import Headings
from macgraph.documents.pdf.layout import Line, Word, find_rows, is_label, split_words
from macgraph.documents.pdf.page import Page

PROSE_CHARACTERS, LONGEST_VALUE = 25, 8  # in a line: characters, and words
WRAP_LEADING, PARAGRAPH_LEADING, TABLE_LEADING = 0.4, 1.1, 3  # in heights of a line
_FIGURE = re.compile(r"(?:\W*\d){7,}\W*")

Tables = list[tuple[list[Line], Headings]]  # each with a row that gives its columns, since it may go on overleaf


class Cell(NamedTuple):
    lines: list[Line]
    headings: list[str]

    @property
    def anchor(self) -> Line:
        """The line that stands in the table's row."""
        return max(self.lines, key=lambda line: len(line.row))

    @property
    def text(self) -> str:
        text = " ".join(line.text for line in self.lines).rstrip("._ ")
        is_cut = len(self.lines) == 1 and any(word.meets_clip for word in self.lines[0].words)
        return complete_name(text) if is_cut else text


def add_page(document: Document, page: Page, tables: Tables) -> list[Word]:
    """Returns the page's words in the order of reading, and then those that it hides."""
    drawn = split_words([*page.glyphs, *page.scanned])
    hidden = {word for word in drawn if not word.shows and word.glyphs[0].owner}
    document.hidden |= hidden
    rows = list(find_rows([word for word in drawn if word.meets_clip or word not in hidden]))
    paragraphs: list[list[Cell]] = []
    cells: dict[Line, Cell] = {}
    for stack in _stack([line for row in rows for line in row]):
        if _is_prose(stack):
            paragraphs.append([Cell(stack, [])])
        else:
            cells |= {cell.anchor: cell for cell in _split_cells(stack)}
    grid = _join_rows([own for row in rows if (own := [cells[line] for line in row if line in cells])])
    _find_headings(grid, tables)
    ranks: dict[Line | None, tuple[int, int]] = {}  # the file's order, but never before the line just above
    for at, line in enumerate(line for row in rows for line in row):
        ranks[line] = max(line.words[0].order, ranks[line.above][0] if line.leading < PARAGRAPH_LEADING else 0), at
    blocks = sorted([*paragraphs, *grid], key=lambda block: min(ranks[cell.lines[0]] for cell in block))
    ordered = [cell for block in blocks for cell in block]
    # Other cells stay in the running text, since a table may be mistaken, or a name run from one cell to the next.
    for is_figure, alike in groupby(ordered, _is_figure):
        for run in [[cell] for cell in alike] if is_figure else [list(alike)]:
            parts = _join([line for cell in run for line in cell.lines])
            shown = (part for part in parts if not isinstance(part, Word) or part.shows)
            document.add(*shown, headings=run[0].headings if is_figure else ())
    for cell in cells.values():
        if len(cell.lines) > 1 and (cell.headings or any(map(_is_broken, cell.lines[1:]))):
            document.add(*_join(cell.lines, glue=True), headings=cell.headings, role="aside")
        is_read = _is_figure(cell) and hidden.isdisjoint(cell.lines[0].words)
        for line in cell.lines if cell.headings and not is_read else ():
            document.add(*_join([line]), headings=cell.headings, role="aside")
    words = [word for cell in ordered for line in cell.lines for word in line.words]
    # In the file's own order, a value is whole though a part of it is hidden, or the layout has parted it.
    figures = {word for cell in ordered if _is_figure(cell) for word in cell.lines[0].words}
    if words != drawn or not all(word.shows for word in drawn):
        kept = (word for word in drawn if word not in figures)
        document.add(*(part for word in kept for part in (Piece(" " * bool(word.glyphs[0].gap)), word)), role="aside")
    return [*words, *hidden]


def _join(lines: list[Line], glue: bool = False) -> Iterator[Piece]:
    for last, line in pairwise([lines[0], *lines]):
        if last is not line and not (glue and _is_broken(line)):
            yield Piece(" " if last.row is line.row else "\n")
        for at, word in enumerate(line.words):
            yield from (Piece(" "), word) if at and word.gap else (word,)


def _stack(lines: list[Line]) -> list[list[Line]]:
    """Lines that follow one another closely down a column: a paragraph, or else short lines."""
    below = Counter(line.above for line in lines if line.leading < PARAGRAPH_LEADING)
    stacks: dict[Line, list[Line]] = {}
    for line in lines:
        stacks[line] = [line]
        if (above := line.above) and above in stacks and line.leading < PARAGRAPH_LEADING and below[above] == 1:
            changes = not _is_long(above) and (_is_long(line) or _is_long(stacks[above][0])) and not _is_broken(line)
            is_a_new_field = is_label(line.text) and not is_label(above.text)
            if not changes and not is_a_new_field and sum(each.overlap(line) > 0 for each in above.row) == 1:
                stacks[line] = [*stacks.pop(above), line]
    return list(stacks.values())


def _is_long(line: Line) -> bool:
    return len(line.text) >= PROSE_CHARACTERS and (" " in line.text or not line.text.isascii())


def _is_prose(stack: list[Line]) -> bool:
    """Long lines with short ones beside them are a table's, unless many are drawn in one go."""
    if len(stack) < 2 or not _is_long(stack[0]):
        return False
    is_in_order = len(stack) > 3 and all(line.words[0].order == a.words[-1].order + 1 for a, line in pairwise(stack))
    return is_in_order or 2 * sum(all(map(_is_long, line.row)) for line in stack[:-1]) >= len(stack) - 1


def _split_cells(stack: list[Line]) -> list[Cell]:
    """The lines of a cell are closer than its neighbours are, and only one of them is in a full or a long row."""
    cells, fullest = [Cell(stack[:1], [])], max(len(line.row) for line in stack)
    closest = min(WRAP_LEADING, *(line.leading + 0.1 for line in stack))
    for last, line in pairwise(stack):
        is_a_row = len(line.row) == len(cells[-1].anchor.row) == fullest or min(len(line.row), len(last.row)) > 2
        is_drawn_next = line.words[0].order == last.words[-1].order + 1 and (fullest > 1 or _is_broken(line))
        is_a_row &= not is_drawn_next or any(is_label(each.text) for each in line.row)
        if is_a_row or line.leading > closest or (is_label(last.text) and not is_label(line.text)):
            cells.append(Cell([], []))
        cells[-1].lines.append(line)
    return cells


def _join_rows(grid: list[list[Cell]]) -> list[list[Cell]]:
    """A cell that is centred beside a wrapped one is level with none of its lines."""
    joined: list[list[Cell]] = []
    for row in grid:
        pairs = list(product(joined[-1], row)) if joined else []
        is_beside = any(
            a.lines[0].middle < b.lines[-1].middle and b.lines[0].middle < a.lines[-1].middle for a, b in pairs
        )
        if is_beside and all(a.anchor.overlap(b.anchor) <= 0 for a, b in pairs):
            row = sorted([*joined.pop(), *row], key=lambda cell: cell.anchor.left)
        joined.append(row)
    return joined


def _list_columns(row: list[Cell]) -> list[Line]:
    return sorted(dict.fromkeys(line for cell in row for line in cell.anchor.row), key=lambda line: line.left)


def _is_broken(line: Line) -> bool:
    """Whether a line goes on with a code or an address that was too long for the line above."""
    above = line.above
    if not above or " " in above.text or line.right - line.left > above.right - above.left + line.height:
        return False
    return bool(re.search(r"[\d@]|\w[._]\w", above.text + line.words[0].text))


def _is_figure(cell: Cell) -> bool:
    """A long number under a heading that says what it is. In running text it could pass for a phone number."""
    is_named = any(label and label.is_specific for label in map(read_label, cell.headings))
    return is_named and len(cell.lines) == 1 and bool(_FIGURE.fullmatch(cell.text))


def _find_headings(grid: list[list[Cell]], tables: Tables) -> None:
    rows = [row for row in grid if len(row) > 1 or len(row[0].anchor.row) > 1]
    starts = [at for at, row in enumerate(rows) if not at or _is_apart(rows[at - 1], row)]
    for start, end in pairwise([*starts, len(rows)]):
        columns = max(map(_list_columns, reversed(rows[start:end])), key=len)
        headings = next((own for earlier, own in tables[:-20:-1] if _lines_up(earlier, columns)), Headings())
        tables.append((columns, headings))
        headings.of_row([])
        for row in rows[start:end]:
            placed: list[Cell] = []
            for cell in row:
                nearest = max(range(len(columns)), key=lambda at: columns[at].overlap(cell.anchor))
                placed += [*[Cell([], [])] * (nearest - len(placed)) * (len(row) < len(columns)), cell]
            for cell, found in zip(placed, headings.of_row([cell.text for cell in placed]), strict=True):
                cell.headings.extend(() if cell.text.endswith(":") else found)
    owners = {line: cell for row in grid for cell in row for line in cell.lines}
    for cell in (cell for row in grid for cell in row if not is_label(cell.text)):
        _add_labels(cell, owners)


def _is_apart(last: list[Cell], row: list[Cell]) -> bool:
    """Whether a row begins another table: it is far below the last, or is a header."""
    line, is_header = row[0].lines[0], [2 * sum(is_label(c.text) for c in each) > len(each) for each in (last, row)]
    return (
        is_header == [False, True]
        or abs(line.middle - max(cell.lines[-1].middle for cell in last)) > (1 + TABLE_LEADING) * line.height
    )


def _lines_up(one: list[Line], other: list[Line]) -> bool:
    shifts = ((a.left - b.left, a.right - b.right) for a, b in zip(one, other, strict=False))
    return len(one) == len(other) and all(min(abs(left), abs(right), abs(left + right)) < 3 for left, right in shifts)


def _add_labels(cell: Cell, owners: dict[Line, Cell]) -> None:
    """The fields of a form need not line up, so a value also has the label that is straight above or beside it."""
    first, row, labels = cell.lines[0], cell.anchor.row, []
    if (above := owners.get(first.above or first)) and first.leading < TABLE_LEADING:
        name, is_alike = above.text.strip(" :"), first.text.count(" ") == above.text.count(" ")
        has_its_value = any(owners[each].headings[:1] == [name] for each in above.anchor.row if each in owners)
        if is_label(above.text):
            labels += [] if has_its_value or len(first.text.split()) > LONGEST_VALUE else [name]
        elif not cell.headings and (len(cell.lines) > 1 or len(row) > 2 or is_alike):  # it is the next in a list
            replaced = {each.above.text.strip(" :._") for each in row if each.above}  # by the next label of a form
            labels += [each for each in above.headings if each not in replaced and first.leading < PARAGRAPH_LEADING]
    left = row[at - 1].text if (at := row.index(cell.anchor)) and not cell.headings else ""
    if left and (is_label(left) or (read_label(left) and not read_label(cell.text))):
        labels.append(left.strip(" :._"))
    cell.headings[:] = dict.fromkeys([*labels, *cell.headings])
