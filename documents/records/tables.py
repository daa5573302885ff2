"""Rows to records, for delimited files and workbooks alike."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

from macgraph.documents.headings import Headings
from macgraph.documents.records import keys
from macgraph.documents.records.fields import rename_columns
from macgraph.documents.records.record import ReadContext, Record, Row, build_record, fold_keys, is_blank, normalise_key
from macgraph.state.errors import InputError
from macgraph.state.example import Json

NumberedRow = tuple[int, list[Json]]  # with the number that an editor shows beside it
SAMPLE_ROWS = 50
TITLES_SKIPPED = "row(s) above the header were skipped"


def find_header(sample: list[NumberedRow], reading: ReadContext) -> int | None:
    """The index of the first row that names the text column and is not a title or a row of data."""
    wanted = {normalise_key(reading.text_column)} if reading.text_column else set(keys.TEXT)
    rows = [[normalise_key(cell) for cell in cells if not is_blank(cell)] for _, cells in sample]
    naming = [position for position, names in enumerate(rows) if wanted.intersection(names)]
    # A title such as "Notes" names a column too, so a row of several names comes first.
    wide = [position for position in naming if len((keys.KNOWN | wanted).intersection(rows[position])) > 1]
    # So does a row that reaches further right than all above it. The index of a data frame has no name, but counts.
    reach = [max((at for at, cell in enumerate(cells, 1) if not is_blank(cell)), default=0) for _, cells in sample]
    if naming and naming[0] not in wide and "text" not in rows[naming[0]]:
        naming = [position for position in naming[1:] if reach[position] > max(reach[:position])][:1] or naming
    for position in sorted(naming, key=lambda position: len(rows[position]) == 1 and bool(wide)):
        stands_out = all(len(row) < len(rows[position]) for row in rows[:position]) or not rows[position - 1]
        if stands_out or position in wide:
            return position
    return None


def read_header(sample: list[NumberedRow], reading: ReadContext) -> int:
    """The header's index, or an error. Where every column is read, it is the first row that is not a title."""
    if (position := find_header(sample, reading)) is not None:
        return position
    filled = [sum(not is_blank(cell) for cell in cells) for _, cells in sample]
    if not reading.whole or reading.text_column or not any(filled):
        raise _header_error(sample, reading)
    return next(position for position, count in enumerate(filled) if count >= min(2, max(filled)))


def _header_error(sample: list[NumberedRow], reading: ReadContext) -> InputError:
    filled = [(number, [cell for cell in cells if not is_blank(cell)]) for number, cells in sample]
    number, cells = max(filled, key=lambda row: min(len(row[1]), 2), default=(1, []))
    if not cells:
        return InputError(f"{reading.name} holds no records; check the path.")
    return InputError(
        f'{reading.name}, line {number}: no column is headed "{reading.text_column or "text"}" (found '
        f"{keys.format_keys(cells)}); name the text's column with --text-column, or add a header row."
    )


def read_table(
    sample: list[NumberedRow], header: int, rest: Iterator[NumberedRow], unit: str, reading: ReadContext
) -> tuple[list[str], Iterator[Record]]:
    number, cells = sample[header]
    # Spreadsheets save empty columns at the right, and a workbook's header stops short of columns without a name.
    used = max(at for _, row in sample[header:] for at, cell in enumerate(row, 1) if not is_blank(cell))
    columns = _column_names(cells[:used] + [""] * (used - len(cells) if unit == "row" or reading.whole else 0))
    if reading.whole:
        columns = rename_columns(columns, {})
        return columns, _build_whole_rows(chain(sample, rest), number, columns, unit, reading)
    titles = [line for line, row in sample[:header] if not all(map(is_blank, row))]
    reading.note(TITLES_SKIPPED, f"{unit} {titles[0] if titles else 0}", len(titles))
    if twice := [name for name, count in Counter(map(normalise_key, columns)).items() if count > 1]:
        raise InputError(f'{reading.name}, {unit} {number}: two columns are headed "{twice[0]}"; rename one.')
    return columns, _build_records(chain(sample[header + 1 :], rest), columns, unit, reading)


def _build_whole_rows(
    rows: Iterator[NumberedRow], header: int, columns: list[str], unit: str, reading: ReadContext
) -> Iterator[Record]:
    """Every row but the header. What was taken for that may be a title, so each cell has headings of its own."""
    headings, number = Headings(), 0
    for line, cells in rows:
        if unit == "row" and cells:  # a workbook stores no empty cells at the end of a row
            cells.extend([""] * (len(columns) - len(cells)))
        row = Row(cells, headings.of_row(texts := list(map(str, cells))), line < header)
        if line > header and "".join(texts).strip():
            number += 1
            source = name_cells(cells, columns, {})
            yield Record(reading.name, f"{unit} {line}", number, source, fold_keys(source), None, row)
        elif line != header:
            yield Record(reading.name, f"{unit} {line}", 0, {}, {}, None, row)


def name_cells(cells: list[Json], columns: list[str], renamed: Mapping[str, str]) -> dict[str, Json]:
    """A row as a record. It lacks the cells that are None, and blank ones to the right of the header."""
    names = rename_columns(columns, renamed) if renamed else columns
    named = dict(zip_longest(names, cells[: len(names)], fillvalue=""))
    named |= {f"column {at}": cell for at, cell in enumerate(cells[len(names) :], len(names) + 1) if not is_blank(cell)}
    return {name: cell for name, cell in named.items() if cell is not None} if None in cells else named


def _column_names(cells: list[Json]) -> list[str]:
    """Name each column. The first may be a data frame's index, which has no name and keeps none."""
    return [str(cell).strip() or (f"column {at}" if at > 1 else "") for at, cell in enumerate(cells, 1)]


def _build_records(
    rows: Iterator[NumberedRow], columns: list[str], unit: str, reading: ReadContext
) -> Iterator[Record]:
    number, width = 0, len(columns)
    for line, cells in rows:
        if all(map(is_blank, cells)):
            continue
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            raise InputError(
                f"{reading.name}, {unit} {line}: {len(cells)} cells under a header of {width}; "
                "give every column a name, and put quotes around a text that holds the delimiter."
            )
        if width > 1 and cells[1:width] == columns[1:] and str(cells[0]).lstrip("\ufeff") == columns[0]:
            reading.note("row(s) repeat the header and were skipped", f"{unit} {line}")
            continue
        if len(cells) < width and unit == "line":
            reading.note("row(s) have fewer cells than the header", f"{unit} {line}")
        number += 1
        fields = dict(zip_longest(columns, cells[:width], fillvalue=""))
        yield build_record(fields, reading.name, f"{unit} {line}", number)
