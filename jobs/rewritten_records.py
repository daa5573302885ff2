"""The entries of a job that redacts or restores. Each record or file is a document, and comes out in its own shape."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from macgraph.documents import sources
from macgraph.documents.document import Document, UnreadableError
from macgraph.documents.outputs import TABLES, TEXTS, OutputRecord, build_output
from macgraph.documents.records import keys
from macgraph.documents.records.fields import KeptFields, read_record, read_row
from macgraph.documents.records.record import ReadContext, Record, Records, names_of, normalise_key
from macgraph.documents.records.tables import TITLES_SKIPPED, name_cells
from macgraph.documents.view import BREAK
from macgraph.jobs.entries import Entries, Entry
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json

Prepare = Callable[[Document, str, str | None], Example]
Rewrite = Callable[[Document, Example, Json], Json]  # with the rules' answer, to the saved document
_Build = Callable[[Json], OutputRecord | None]  # from the saved document


class RewrittenRecords(Entries):
    def __init__(
        self,
        source: sources.Source,
        out: str | os.PathLike[str],
        keep: Sequence[str],
        prepare: Prepare,
        rewrite: Rewrite,
        restores: bool = False,
    ) -> None:
        self._kept, self._prepare, self._rewrite = KeptFields(keep), prepare, rewrite
        reading = sources.start_reading(source, "documents")
        reading.whole, reading.restores, reading.is_kept = True, restores, self._kept
        reading.out_suffix = Path(out).suffix.lower()
        first, self._records = sources.peek_records(_open_records(source, reading), reading)
        self._text_keys = keys.find_all_texts(first, reading)
        super().__init__(reading, output := build_output(out, self._records, reading))
        self._has_header = self._records.columns is not None and output.form in TABLES
        self._adds_ids = not self._has_header and output.form not in ("object", "chat")

    def __iter__(self) -> Iterator[Entry]:
        last, keeps_rows = None, self.output.keeps_rows
        for record in self._records.stream:
            if record.row and record.is_layout and not keeps_rows:
                self.reading.note(TITLES_SKIPPED, record, record.row.is_title and any(record.row.cells))
                continue
            name, origin = (record.place, None) if record.is_layout else names_of(record)
            continues, last = bool(record.document) and name == last, name
            try:
                document, build = (
                    self._read_file(record.document, name, continues)
                    if record.document
                    else self._read_fields(record, name)
                )
                example = self._prepare(document, name, origin)
            except UnreadableError as cause:
                if self._records.format == "text":
                    raise InputError(f"{record.file} cannot be redacted: {cause}.") from None
                self.reading.unread_files.append({"id": name, "cause": str(cause)})
                continue
            if example.spans:
                self.reading.note(
                    "file(s) in Base64 cannot be read, and were replaced", record.place, len(example.spans)
                )
            counts = not (continues or record.is_layout)
            yield Entry(example, partial(self._finish, document, example, build), counts)

    def list_warnings(self) -> list[str]:
        return super().list_warnings() + [f'No record has a field "{name}" to keep.' for name in self._kept.never_met()]

    def _finish(self, document: Document, example: Example, build: _Build, answer: Json) -> OutputRecord | None:
        return build(self._rewrite(document, example, answer))

    def _read_file(self, document: Document, name: str, continues: bool) -> tuple[Document, _Build]:
        form = self.output.form
        if document.left_out:
            self.left_out.setdefault(name, Counter()).update(document.left_out)
        is_named = not self._kept("id") and form not in ("text", "file")
        parts = [document.add_file_name(part) for part in name.split("/")] if is_named else []
        if form not in ("folder", "file") and document.kind:
            document.save_as_text()

        def build(saved: str | bytes) -> OutputRecord:
            path = "/".join(part() for part in parts) or name
            return OutputRecord({"id": path, "text": saved}, name, path, saved, continues)

        return document, build

    def _read_fields(self, record: Record, name: str) -> tuple[Document, _Build]:
        document, columns = Document(self._kept, self.reading.restores), self._records.columns or ()
        if record.row:
            document.save = read_row(record.row, columns, document, self._text_keys)
        else:
            document.save = read_record(record.source, document, self._text_keys, renames=not self._has_header)
        for what in document.left_out:
            self.reading.note(f"{what} were left out; --keep keeps them as they are", record.place)
        return document, partial(self._build_record, record, name, document)

    def _build_record(self, record: Record, name: str, document: Document, saved: Json) -> OutputRecord | None:
        output = self.output
        renamed = document.list_renamed() if record.row or self._has_header else {}
        if self._has_header:
            output.renamed.update(renamed)
        if record.row and record.row.is_title:
            output.titles.append(saved)
            return None
        if record.row and output.keeps_rows:
            return OutputRecord(saved)
        if record.is_bare and output.form in ("json", "jsonl", "object"):
            return OutputRecord(saved["text"])
        if record.row:
            saved = name_cells(saved, self._records.columns or [], {} if self._has_header else renamed)
        ids = [key for key in saved if key == "id" or normalise_key(key) == "id"]
        if not ids and self._adds_ids:
            saved = {"id": name} | saved  # its number, by which a withheld record would be listed
        if output.form not in TEXTS:
            return OutputRecord(saved)
        texts = [value for key, value in saved.items() if normalise_key(key) in self._text_keys]
        others = [value for key, value in saved.items() if normalise_key(key) != "id"]
        new_name = str(saved[ids[0]]) if ids and saved[ids[0]] not in (None, "") else name
        return OutputRecord(saved, name, new_name, BREAK.join(_iter_strings(texts or others)))


def _open_records(source: sources.Source, reading: ReadContext) -> Records:
    """Of an annotation tool's files, only the texts are read."""
    if (name := reading.file.format) not in (None, *sources.FORMATS):
        from macgraph.labels.sources import FORMATS

        if name not in FORMATS:
            raise InputError(f'"{name}" is not a format; give --format one of {", ".join(FORMATS)}.')
    if (path := Path(reading.file)).suffix.lower() == ".ann":  # brat's labels of the text beside it
        source = path.with_suffix(".txt")
    return sources.open_records(source, reading)


def _iter_strings(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(inner)
    elif value is not None:
        yield str(value)
