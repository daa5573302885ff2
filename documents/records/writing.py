"""Records as the rows of a CSV file or a workbook, in which no text is a formula and none is cut."""

import csv
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from macgraph.documents.records.record import Dialect
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.numbers import ExactNumber, as_json, parse_number

Record = dict[str, Json]

XLSX_ROWS, XLSX_COLUMNS, XLSX_CHARACTERS, XLSX_DIGITS = 1_048_576, 16_384, 32_767, 15

_STARTS_A_FORMULA = re.compile(r"[\t\r]|[\s\ufeff\x00]*[=+\-@＝＋－＠]")
# With no name of a function or a cell in it, a value such as -3.5% or +5 can do nothing.
_HARMLESS = re.compile(r"[+\-](?:[0-9 .,:%()\-$€£]|(?<=[0-9])[eE](?=[+\-]?[0-9]))*")
# XML cannot hold these characters. A workbook writes them as _x000B_, so that form needs escaping too.
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def flatten_records(records: Iterable[Record], alike: bool, spool_in: Path | None) -> Iterator[list[Json]]:
    """A header, then each record's values. Unless all are `alike`, the header is known only after the last."""
    columns: dict[str, None] = {}
    if alike:
        for record in records:
            if not columns:
                yield list(columns := dict.fromkeys(record))
            if extra := record.keys() - columns.keys():
                raise InputError(f'A later row has a column, "{min(extra)}", that the first lacks; write JSON Lines.')
            yield [record.get(name) for name in columns]
        return

    def list_values(record: Record) -> list[Json]:
        columns.update(dict.fromkeys(record))
        return [record.get(name) for name in columns]

    with spool(map(list_values, records), spool_in) as rows:
        if columns:
            yield list(columns)
        yield from (row + [None] * (len(columns) - len(row)) for row in rows)


@contextmanager
def spool(values: Iterable[Json], folder: Path | None) -> Iterator[Iterator[Json]]:
    """Use up the values, and give them again from a temporary file."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogatepass", newline="\n", dir=folder) as file:
        file.writelines(as_json(value) + "\n" for value in values)
        file.seek(0)
        yield map(json.JSONDecoder(parse_float=parse_number).decode, file)


def write_csv(rows: Iterable[list[Json]], file: IO[str], dialect: Dialect) -> None:
    file.write(dialect.opening)
    writer = csv.writer(file, delimiter=dialect.delimiter, lineterminator=dialect.line_end)
    writer.writerows([_escape_formula(_as_text(value)) for value in row] for row in rows)


def write_xlsx(rows: Iterable[list[Json]], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Json, row: int) -> Json:
        if isinstance(value, ExactNumber) and len(value.written) <= XLSX_DIGITS and math.isfinite(float(value.written)):
            return float(value.written)
        if _is_native(value):
            return value
        text = _NOT_FOR_XML.sub(lambda char: f"_x{ord(char[0]):04X}_", _as_text(value))
        if len(text.encode("utf-16-le")) > 2 * XLSX_CHARACTERS:
            raise _limit_error(f"{XLSX_CHARACTERS:,} characters in a cell, and row {row} has more")
        written = WriteOnlyCell(sheet, text)
        written.data_type, written.quotePrefix = "s", bool(_STARTS_A_FORMULA.match(text))
        return written

    try:
        for number, row in enumerate(rows, 1):
            if number > XLSX_ROWS or len(row) > XLSX_COLUMNS:
                raise _limit_error(f"{XLSX_ROWS:,} rows of {XLSX_COLUMNS:,} columns")
            sheet.append([cell(value, number) for value in row])
    finally:
        # After a failure too: only this removes the rows that openpyxl keeps in a temporary file.
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:  # `book.save` would leave it open when the disk is full
            ExcelWriter(book, archive).save()


def _as_text(value: Json) -> str:
    if isinstance(value, dict | list | tuple | bool):
        return as_json(value)
    return "" if value is None else str(value)


def _escape_formula(text: str) -> str:
    return f"'{text}" if _STARTS_A_FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _is_native(value: object) -> bool:
    """Whether a cell holds this value as it is. A spreadsheet would round a long number, such as an account's."""
    if isinstance(value, date | time | timedelta):
        return getattr(value, "tzinfo", None) is None
    if isinstance(value, int):
        return len(str(abs(value))) <= XLSX_DIGITS
    return value is None or (isinstance(value, float) and math.isfinite(value))


def _limit_error(limit: str) -> InputError:
    return InputError(f"A workbook holds at most {limit}; give --out a name that ends in .csv or .jsonl.")
