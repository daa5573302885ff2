"""Where the records of `apply` go, and in what form. A file or folder takes its name only once it is whole."""

import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, TextIO
from urllib.parse import quote

from macgraph.formats.documents.folders import FolderWriter
from macgraph.formats.documents.records import pick_unused_name
from macgraph.formats.documents.tables import Record, flatten_records, write_csv, write_xlsx
from macgraph.state.errors import InputError
from macgraph.state.numbers import as_json

STANDARD = "-"
TABLES, TEXTS = ("csv", "tsv", "xlsx"), ("text", "folder")

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".txt": "text", ".md": "text"}
_UNSUPPORTED = (".xls", ".xlsm", ".ods", ".parquet", ".docx", ".pdf", ".gz", ".zip")


class OutputRecord(NamedTuple):
    id: str  # as it was read
    name: str  # for its file
    text: str
    record: Record
    header: Mapping[str, str] = {}  # stand-ins for the names of columns


@dataclass(frozen=True)
class Output:
    path: Path | None  # None is standard output
    form: str
    input_form: str
    input_delimiter: str | None
    redacting: bool
    standard: TextIO = field(default_factory=lambda: sys.stdout)

    def write(self, documents: Iterable[OutputRecord], scratch: Path | None) -> None:
        """Write the documents to standard output, or to `scratch`, which holds the output until it is whole."""
        if self.redacting and self.input_form == "folder" and self.form not in TEXTS:
            documents = _redact_folder_names(documents, scratch and scratch.parent)
        if scratch is None:
            with _as_utf8(self.standard) as file:
                self._write_text(documents, file, None)
        elif self.form == "folder":
            self._write_folder(documents, scratch)
        else:
            scratch.touch(mode=0o600)
            if self.form == "xlsx":
                write_xlsx(self._rows(documents, scratch.parent), scratch)
            # A lone surrogate is written in its backslash form, which means the same inside a JSON string.
            with scratch.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if self.form != "xlsx":
                    self._write_text(documents, file, scratch.parent)
                file.flush()
                os.fsync(file.fileno())

    def _rows(self, documents: Iterable[OutputRecord], spool_in: Path | None) -> Iterator[list[object]]:
        """Yield the header and rows. A redacted table is spooled, since any row may make a column's name private."""
        renamed: dict[str, str] = {}

        def records() -> Iterator[Record]:
            for document in documents:
                renamed.update(document.header)
                yield document.record

        rows = flatten_records(records(), self.input_form in TABLES and not self.redacting, spool_in)
        if columns := next(rows, None):
            header: dict[str, None] = {}
            for name in columns:
                header[pick_unused_name(renamed.get(name) or name, header)] = None
            yield list(header)
        yield from rows

    def _write_text(self, documents: Iterable[OutputRecord], file: IO[str], spool_in: Path | None) -> None:
        if self.form in TABLES:
            own = self.input_delimiter if self.input_form == self.form else None
            write_csv(self._rows(documents, spool_in), file, own or ("\t" if self.form == "tsv" else ","))
        elif self.form == "json":
            file.write("[")
            file.writelines(f"{',' * bool(n)}\n{as_json(document.record)}" for n, document in enumerate(documents))
            file.write("\n]\n")
        elif self.form == "chat":
            file.writelines(as_json(document.record["messages"]) + "\n" for document in documents)
        elif self.form == "text":
            for number, document in enumerate(documents):
                if number:
                    raise InputError("A text file holds one document and there are more; end --out in / or .jsonl.")
                file.write(document.text)
        else:
            file.writelines(as_json(document.record) + "\n" for document in documents)

    def _write_folder(self, documents: Iterable[OutputRecord], folder: Path) -> None:
        with FolderWriter(folder) as writer:
            for document in documents:
                # Only an id that came from a file's own name is trusted as a path.
                as_path = str if self.input_form in TEXTS else _file_name
                writer.add(as_path(document.id), as_path(document.name), document.text)


def _redact_folder_names(documents: Iterable[OutputRecord], spool_in: Path | None) -> Iterator[OutputRecord]:
    """Redact folder names in every id. All are spooled first, since the last file may make one private."""
    renamed: dict[tuple[str, ...], str] = {}
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=spool_in) as spool:
        for document in documents:
            old, new = document.id.split("/"), str(document.record["id"]).split("/")
            renamed |= {tuple(old[: n + 1]): part for n, part in enumerate(new[:-1]) if part != old[n]}
            print(json.dumps([document.id, document.record]), file=spool)
        spool.seek(0)
        for name, record in map(json.loads, spool):
            old, new = name.split("/"), record["id"].split("/")
            path = "/".join(renamed.get(tuple(old[: n + 1]), part) for n, part in enumerate(new))
            yield OutputRecord(name, "", "", record | {"id": path})


def _file_name(name: str) -> str:
    return quote(name, safe=" @[]*") + ".txt"


def build_output(out: str | os.PathLike[str], input_form: str, delimiter: str | None, redacting: bool) -> Output:
    """Choose the output's form from its name and the input's form."""
    if (name := os.fspath(out)) == STANDARD:
        keeps_form = input_form in ("csv", "tsv") or (input_form == "text" and redacting)
        return Output(None, input_form if keeps_form else "jsonl", input_form, delimiter, redacting)
    path = Path(name)
    if path.parent == Path("/dev") or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError(f"{out} is a pipe or a device; name an ordinary file, or - for standard output.")
    is_folder = name.endswith(("/", os.sep)) or path.is_dir() or (input_form == "folder" and not path.suffix)
    if is_folder and path.is_file():
        raise InputError(f"{out} is a file and cannot become a folder; choose another --out.")
    if not is_folder and path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"macgraph does not write {path.suffix} files; end --out in .jsonl, .json, .csv or .xlsx.")
    is_one_text = redacting and input_form == "text" and path.suffix.lower() not in (".jsonl", ".ndjson")
    form = "folder" if is_folder else _BY_SUFFIX.get(path.suffix.lower(), "text" if is_one_text else "jsonl")
    if form in TEXTS and not redacting:
        raise InputError(f"{out} would hold only text, with no place for answers; add --redact or end it in .jsonl.")
    keeps_form = redacting and form == "json" and input_form in ("object", "chat")
    return Output(path.resolve(), input_form if keeps_form else form, input_form, delimiter, redacting)


@contextmanager
def _as_utf8(standard: TextIO) -> Iterator[IO[str]]:
    """Wrap standard output as UTF-8 with line ends untouched. A notebook's takes only text, and stays as it is."""
    if not hasattr(standard, "buffer"):
        yield standard
        return
    standard.flush()
    file = io.TextIOWrapper(standard.buffer, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        yield file
    finally:
        file.detach()
