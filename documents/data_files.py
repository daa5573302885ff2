"""Tables and JSON as one document, as they are in a mixed folder or a mail."""

import csv
import io
import json
from collections.abc import Callable
from functools import partial
from itertools import islice
from statistics import median_low

from macgraph.documents import limits
from macgraph.documents.document import Document, Save
from macgraph.documents.records.fields import pick_unused_name
from macgraph.documents.records.tables import SAMPLE_ROWS
from macgraph.documents.records.writing import write_csv
from macgraph.documents.text.plain import decode_text
from macgraph.state.example import Json
from macgraph.state.numbers import as_json, parse_number

_parse_json = partial(json.loads, parse_float=parse_number, strict=False)


def read_csv(content: bytes, document: Document) -> Save:
    text = decode_text(content)
    csv.field_size_limit(limits.LONGEST_RECORD)
    delimiter = max(",;\t|", key=lambda each: _count_columns(text, each))
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    header = next((row for row in rows if sum(map(bool, row)) > 1), rows[0] if rows else [])
    cells = [
        [
            _read_value(cell, header[at] if row is not header and at < len(header) else "", document)
            for at, cell in enumerate(row)
        ]
        for row in rows
    ]

    def save() -> bytes:
        write_csv(([cell() for cell in row] for row in cells), written := io.StringIO(newline=""), delimiter)
        return written.getvalue().encode("utf-8" if content.isascii() else "utf-8-sig")  # Excel needs the mark

    return save


def read_json(content: bytes, document: Document) -> Save:
    limits.check_nesting(value := _parse_json(decode_text(content)), "it")
    rewrite = _read_value(value, "", document)
    return lambda: _encode_line(rewrite())


def read_json_lines(content: bytes, document: Document) -> Save:
    limits.check_nesting(
        values := [_parse_json(line) for line in decode_text(content).split("\n") if line.strip()], "it"
    )
    rewrite = _read_value(values, "", document)
    return lambda: b"".join(map(_encode_line, rewrite()))


def read_parquet(content: bytes, document: Document) -> Save:
    from macgraph.documents.records.parquet import ParquetRows, write_parquet

    table = ParquetRows(
        io.BytesIO(content), lambda column: document.left_out.update({f'value(s) of bytes in "{column}"': 1})
    )
    document.count_unpacked(table.unpacked_size)
    rows = [_read_value(row, "", document) for row in table]

    def save() -> bytes:
        write_parquet((row() for row in rows), written := io.BytesIO(), table.types)
        return written.getvalue()

    return save


def _count_columns(text: str, delimiter: str) -> int:
    rows = islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), SAMPLE_ROWS)
    return median_low([len(row) for row in rows if row] or [0])


def _encode_line(value: Json) -> bytes:
    return f"{as_json(value)}\n".encode(errors="backslashreplace")


def _read_value(value: Json, key: str, document: Document) -> Callable[[], Json]:
    if document.is_kept(key):
        document.kept_texts.append(as_json(value))
    if value is None or isinstance(value, bool) or document.is_kept(key):
        return lambda: value
    if isinstance(value, list | tuple):
        items = [_read_value(item, key, document) for item in value]
        return lambda: type(value)(item() for item in items)
    if not isinstance(value, dict):
        piece = document.add_text(str(value), [key] * bool(key), is_body=True)
        return lambda: piece.new if piece.replacements else value
    fields = [(document.add_text(name), _read_value(inner, name, document)) for name, inner in value.items()]

    def rewrite() -> Json:
        new: dict[str, Json] = {}
        for name, inner in fields:
            new[pick_unused_name(name.new, new)] = inner()
        return new

    return rewrite
