"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from macgraph.documents import limits
from macgraph.documents.records import keys, tables
from macgraph.documents.records.record import ReadContext, Records
from macgraph.state.errors import InputError
from macgraph.state.example import Json

_DIGIT_LAYOUT = re.compile(r"[0#()\-+ ]+")


def read_workbook(file: IO[bytes], reading: ReadContext) -> Records:
    from openpyxl import load_workbook

    with _wrap_errors(reading):
        _check_archive(file, reading)
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    heights = {sheet.title: sheet.max_row for sheet in book.worksheets}
    sheet = _choose_sheet(book.worksheets, reading)
    total, done = heights[sheet.title], 0

    def counted() -> Iterator[tables.NumberedRow]:
        nonlocal done
        with file:
            for row in _read_rows(sheet, reading):
                done = row[0]
                yield row

    rows = counted()
    sample = list(islice(rows, tables.SAMPLE_ROWS))
    header = tables.read_header(sample, reading)
    columns, stream = tables.read_table(sample, header, rows, "row", reading)
    return Records(
        "xlsx", stream, columns, None, lambda: done / total if done <= (total or -1) else None, header=sample[header][1]
    )


def _check_archive(packed: Any, reading: ReadContext) -> None:
    """Refuse a zip bomb. zipfile never unpacks more than an entry declares."""
    with zipfile.ZipFile(packed) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    allowed = max(limits.LONGEST_RECORD, limits.HIGHEST_PACKING * packed.seek(0, io.SEEK_END))
    if unpacked > min(allowed, limits.LARGEST_WORKBOOK):
        raise InputError(f"{reading.name} unpacks to {unpacked:,} bytes, too many for its size; save it as CSV.")


def _choose_sheet(sheets: list[Any], reading: ReadContext) -> Any:
    if wanted := reading.file.sheet:
        samples, found = {}, [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
    else:
        firsts = {sheet: list(islice(_read_rows(sheet, reading), tables.SAMPLE_ROWS)) for sheet in sheets}
        samples = {sheet: rows for sheet, rows in firsts.items() if any(any(cells) for _, cells in rows)}
        found = [s for s in samples if reading.whole or tables.find_header(samples[s], reading) is not None] or sheets[
            :1
        ]
    if len(found) != 1:
        problem = "several sheets with texts" if found else f'no sheet "{wanted or ""}"'
        titles = keys.format_keys(sheet.title for sheet in found or sheets)
        whole = ", or end --out in .xlsx to redact them all" * (reading.whole and not wanted)
        raise InputError(f"{reading.name} has {problem}; give --sheet one of {titles}{whole}.")
    for sheet in samples:
        reading.note("sheet(s) have no text column and were skipped", sheet.title, sheet is not found[0])
    return found[0]


def _read_rows(sheet: Any, reading: ReadContext) -> Iterator[tables.NumberedRow]:
    sheet.reset_dimensions()  # some programs declare too small a range, and the rest would be cut off
    with _wrap_errors(reading):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > limits.MOST_SHEET_ROWS:
                raise InputError(f"{reading.name} has over {limits.MOST_SHEET_ROWS:,} rows; save it as CSV.")
            yield number, [_convert(cell.value, cell.number_format or "") for cell in cells]


def format_digits(number: int, number_format: str) -> str | None:
    """The displayed form of a whole number whose format pads or groups its digits, as for a ZIP code; else None."""
    if number < 0:
        return None
    layouts = re.sub(r'\[[^\]]*\]|[\\"]', "", number_format).split(";")
    digits = str(number)
    fitting = (layout for layout in layouts if layout.count("0") + layout.count("#") >= len(digits))
    if not _DIGIT_LAYOUT.fullmatch(layout := next(fitting, "")) or layout in ("0", "#"):
        return None
    waiting = list(digits)
    shown = [(waiting.pop() if waiting else "0" * (sign == "0")) if sign in "0#" else sign for sign in layout[::-1]]
    return written if (written := "".join(shown)[::-1].strip()) != digits else None


def _convert(cell: object, number_format: str) -> Json:
    if type(cell) is int:
        return format_digits(cell, number_format) or cell
    if isinstance(cell, str):
        return cell.replace("_x000D_", "\r")  # Excel's way to store a carriage return
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else cell if isinstance(cell, int | float) else str(cell)


@contextmanager
def _wrap_errors(reading: ReadContext) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{reading.name} is damaged or is not a workbook ({type(error).__name__}); save it as xlsx or CSV."
        ) from None
