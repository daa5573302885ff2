"""Where the records of `apply` go, and in what form. A file or folder takes its name only once it is whole."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, TextIO
from urllib.parse import quote

from macgraph.documents.folders import RedactedNames, write_folder
from macgraph.documents.records.fields import rename_columns, rename_header
from macgraph.documents.records.record import Dialect, ReadContext, Records
from macgraph.documents.records.writing import flatten_records, spool, write_csv, write_xlsx
from macgraph.documents.registry import ADAPTERS
from macgraph.documents.view import BREAK
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.numbers import as_json

STANDARD = "-"
TABLES, TEXTS = ("csv", "tsv", "xlsx", "parquet"), ("text", "folder", "file")

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".txt": "text", ".md": "text"}
_BY_SUFFIX |= {".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_UNSUPPORTED = (".xls", ".xlsm", ".ods", ".doc", ".docx", ".pdf", ".gz", ".zip")


class OutputRecord(NamedTuple):
    record: Json  # or its cells, if it comes from a table and goes to one
    id: str = ""  # as it was read
    name: str = ""  # for its file
    content: str | bytes = ""  # its text, or the whole file where an adapter wrote it
    continues: bool = False  # the file of the record before it, as a mailbox's volumes do


@dataclass(frozen=True)
class Output:
    path: Path | None  # None is standard output
    form: str
    source: Records
    redacting: bool
    standard: TextIO = field(default_factory=lambda: sys.stdout)
    # These fill as the records are made, and any row may make a column's name private.
    renamed: dict[str, str] = field(default_factory=dict)  # stand-ins for the names of columns
    titles: list[Json] = field(default_factory=list)  # the rows above the header

    @property
    def keeps_rows(self) -> bool:
        """Whether a table is redacted to a table, so that each row comes out as it went in, titles too."""
        return self.redacting and bool(self.source.header) and self.form in ("csv", "tsv", "xlsx")

    def write(self, documents: Iterable[OutputRecord], scratch: Path | None) -> None:
        """Write the documents to standard output, or to `scratch`, which holds the output until it is whole."""
        if self.redacting and self.source.format == "folder" and self.form not in TEXTS:
            documents = _redact_folder_names(documents, scratch and scratch.parent)
        if scratch is None:
            with _as_utf8(self.standard) as file:
                self._write_text(documents, file, None)
        elif self.form == "folder":
            # Only an id that came from a file's own name is trusted as a path.
            as_path = str if self.source.format in TEXTS else _file_name
            write_folder(
                ((as_path(d.id), as_path(d.name), _encode(d.content), d.continues) for d in documents), scratch
            )
        else:
            scratch.touch(mode=0o600)
            with scratch.open("wb") as binary:
                self._write_file(documents, binary, scratch.parent)
                binary.flush()
                os.fsync(binary.fileno())

    def _write_file(self, documents: Iterable[OutputRecord], file: IO[bytes], spool_in: Path) -> None:
        if self.form == "xlsx":
            write_xlsx(self._rows(documents, spool_in), file)
        elif self.form == "file":
            file.writelines(_encode(document.content) for document in documents)
        elif self.form == "parquet":
            from macgraph.documents.records.parquet import write_parquet

            write_parquet((each.record for each in documents), file, self.source.types, spool_in, self.renamed)
        else:
            with _wrap(file) as text:
                self._write_text(documents, text, spool_in)

    def _rows(self, documents: Iterable[OutputRecord], spool_in: Path | None) -> Iterator[list[object]]:
        """Yield the header and rows. A redacted table is spooled, since its header is known only at the end."""
        records = (document.record for document in documents)
        if self.keeps_rows:
            with spool(records, spool_in) as rows:
                for first in rows:  # the header is read with the rows, so with none it is unread
                    header = rename_header(self.source.header, self.source.columns or (), self.renamed)
                    yield from chain(self.titles, [header, first], rows)
            return
        rows = flatten_records(records, self.source.format in TABLES and not self.redacting, spool_in)
        if columns := next(rows, None):
            yield from chain([[*rename_columns(columns, self.renamed)]], rows)

    def _write_text(self, documents: Iterable[OutputRecord], file: IO[str], spool_in: Path | None) -> None:
        if self.form in TABLES:
            own = self.source.dialect if self.source.format == self.form else None
            write_csv(self._rows(documents, spool_in), file, own or Dialect("\t" if self.form == "tsv" else ","))
        elif self.form == "json":
            wrapper = self.source.wrapper
            file.write(f"{{{as_json(wrapper)}: [" if wrapper else "[")
            file.writelines(f"{',' * bool(n)}\n{as_json(document.record)}" for n, document in enumerate(documents))
            file.write("\n]}\n" if wrapper else "\n]\n")
        elif self.form == "chat":
            file.writelines(as_json(document.record["messages"]) + "\n" for document in documents)
        elif self.form in TEXTS:
            for number, (*_, content, continues) in enumerate(documents):
                if number and not continues:
                    raise InputError("A text file holds one document and there are more; end --out in / or .jsonl.")
                file.write(content.decode() if isinstance(content, bytes) else BREAK * continues + content)
        else:
            file.writelines(as_json(document.record) + "\n" for document in documents)


def _encode(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")


def _redact_folder_names(documents: Iterable[OutputRecord], spool_in: Path | None) -> Iterator[OutputRecord]:
    """Redact folder names in every id. All are spooled first, since the last file may make one private."""
    names = RedactedNames()
    with spool(((names.note(each.id, each.name), each.record) for each in documents), spool_in) as spooled:
        for path, record in spooled:
            yield OutputRecord(record | {"id": "/".join(names.get(tuple(path)))})


def _file_name(name: str) -> str:
    return quote(name, safe=" @[]*") + ".txt"


def build_output(out: str | os.PathLike[str], source: Records, reading: ReadContext) -> Output:
    """Choose the output's form from its name and the input's form."""
    path, suffix, redacting = None if os.fspath(out) == STANDARD else Path(out), Path(out).suffix.lower(), reading.whole
    is_one = redacting and source.format == "text"  # document, which can be written back as it came
    adapter = next((ADAPTERS[kind] for kind in source.kinds if is_one), None)
    if path is None:
        keeps_form = is_one or source.format in ("csv", "tsv")
        form = "file" if adapter and not adapter.is_binary else source.format if keeps_form else "jsonl"
    elif _names_folder(os.fspath(out), source.format):
        form = "folder"
    elif adapter and (suffix in adapter.suffixes or suffix not in (*_BY_SUFFIX, *_UNSUPPORTED)):
        form = "file"
    elif suffix in _UNSUPPORTED:
        endings = f"{adapter.suffixes[0]} or .txt" if adapter else ".jsonl, .json, .csv, .xlsx or .parquet"
        raise InputError(f"macgraph does not write {path.suffix} files from this input; end --out in {endings}.")
    elif is_one and (suffix not in _BY_SUFFIX or suffix == Path(reading.file).suffix.lower()):
        form = "text"
    else:
        form = _BY_SUFFIX.get(suffix, "jsonl")
        form = source.format if redacting and form == "json" and source.format in ("object", "chat") else form
    if form in TEXTS and not redacting:
        raise InputError(f"{out} would hold only text, with no place for answers; add --redact or end it in .jsonl.")
    return Output(path and path.resolve(), form, source, redacting)


def _names_folder(name: str, input_form: str) -> bool:
    path = Path(name)
    if path.parent == Path("/dev") or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError(f"{name} is a pipe or a device; name an ordinary file, or - for standard output.")
    is_folder = name.endswith(("/", os.sep)) or path.is_dir() or (input_form == "folder" and not path.suffix)
    if is_folder and path.is_file():
        raise InputError(f"{name} is a file and cannot become a folder; choose another --out.")
    return is_folder


def _as_utf8(standard: TextIO) -> AbstractContextManager[IO[str]]:
    """A notebook's standard output takes only text, and stays as it is."""
    standard.flush()
    return _wrap(standard.buffer) if hasattr(standard, "buffer") else nullcontext(standard)


@contextmanager
def _wrap(file: IO[bytes]) -> Iterator[IO[str]]:
    """Line ends stay. A lone surrogate is written in its backslash form, which means the same in a JSON string."""
    text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        yield text
    finally:
        text.detach()
