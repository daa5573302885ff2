"""Tables and JSON as one document, as they are in a folder or a mail. Alone, each record is read in the same way."""

import io

from macgraph.documents import limits
from macgraph.documents.data_file import DataFile
from macgraph.documents.document import Document, Save
from macgraph.documents.records.delimited import has_no_rows, read_delimited
from macgraph.documents.records.fields import head_rows, read_record, read_row, rename_header
from macgraph.documents.records.json_files import iter_values
from macgraph.documents.records.record import ReadContext
from macgraph.documents.records.writing import write_csv
from macgraph.documents.text.plain import decode_text, read_plain
from macgraph.documents.text_stream import TextStream
from macgraph.documents.token_lines import is_tagged
from macgraph.state.numbers import as_json


def read_csv(content: bytes, document: Document) -> Save:
    text = TextStream(io.BufferedReader(io.BytesIO(content)), "it", None)
    if is_tagged(text.head) or has_no_rows(text):
        return read_plain(content, document)
    table = read_delimited(text, ReadContext("it", DataFile(""), False, whole=True))
    columns, rows = table.columns or [], [record.row for record in table.stream if record.row]
    fills = [read_row(row, columns, document) for row in rows]
    names = [document.add_key(name) for name in columns if not document.is_kept(name)]

    def save() -> bytes:
        assert table.dialect
        written, renamed = [fill() for fill in fills], {name.text: name.new for name in names if name.replacements}
        written.insert(sum(row.is_title for row in rows), rename_header(table.header, columns, renamed))
        write_csv(written, file := io.StringIO(newline=""), table.dialect)
        return file.getvalue().encode()

    return save


def read_json(content: bytes, document: Document) -> Save:
    limits.check_nesting(values := list(iter_values(decode_text(content), "the file")), "it")
    fills = [read_record(value, document) for value in head_rows(values)]
    return lambda: "".join(f"{as_json(fill())}\n" for fill in fills).encode(errors="backslashreplace")


def read_parquet(content: bytes, document: Document) -> Save:
    from macgraph.documents.records.parquet import ParquetRows, write_parquet

    def note_bytes(column: str) -> None:
        document.left_out[f'value(s) of bytes in "{column}"'] += 1

    table = ParquetRows(io.BytesIO(content), "it", note_bytes)
    document.count_unpacked(table.unpacked_size)
    fills = [read_record(row, document) for row in table]

    def save() -> bytes:
        write_parquet((fill() for fill in fills), written := io.BytesIO(), table.types)
        return written.getvalue()

    return save
