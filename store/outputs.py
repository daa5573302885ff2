"""Where the records of `apply` go, and in what form. A file or folder takes its name only once it is whole."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TextIO
from urllib.parse import quote

from macgraph.state.errors import InputError
from macgraph.store.probe_folder import ProbeFolder
from macgraph.store.tables import Record, rows_of, write_csv, write_xlsx

STANDARD = "-"
TABLES, TEXTS = ("csv", "tsv", "xlsx"), ("text", "folder")

_BY_SUFFIX = {".json": "json", ".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".txt": "text", ".md": "text"}
_NOT_WRITTEN = (".xls", ".xlsm", ".ods", ".parquet", ".docx", ".pdf", ".gz", ".zip")
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass(frozen=True)
class Written:
    id: str
    text: str
    record: Record


@dataclass(frozen=True)
class Output:
    path: Path | None  # None is standard output
    form: str
    input_form: str
    input_delimiter: str | None
    standard: TextIO = field(default_factory=lambda: sys.stdout)

    def write(self, documents: Iterable[Written], scratch: Path | None) -> None:
        """`scratch` is a free name on the output's disk, for the output until it is whole."""
        if self.path is None or scratch is None:
            with _as_utf8(self.standard) as file:
                self._write_text(documents, file, None)
            return
        if self.form == "folder":
            self._write_folder(documents, scratch)
            _make_room(self.path, scratch)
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
        scratch.replace(self.path)

    def _rows(self, documents: Iterable[Written], spool_in: Path | None) -> Iterator[list[object]]:
        return rows_of((document.record for document in documents), self.input_form in TABLES, spool_in)

    def _write_text(self, documents: Iterable[Written], file: IO[str], spool_in: Path | None) -> None:
        if self.form in TABLES:
            own = self.input_delimiter if self.input_form == self.form else None
            write_csv(self._rows(documents, spool_in), file, own or ("\t" if self.form == "tsv" else ","))
        elif self.form == "json":
            file.write("[")
            file.writelines(f"{',' * bool(n)}\n{_as_json(document.record)}" for n, document in enumerate(documents))
            file.write("\n]\n")
        elif self.form == "text":
            for number, document in enumerate(documents):
                if number:
                    raise InputError("A text file holds one document and there are more; end --out in / or .jsonl.")
                file.write(document.text)
        else:
            file.writelines(_as_json(document.record) + "\n" for document in documents)

    def _write_folder(self, documents: Iterable[Written], folder: Path) -> None:
        folder.mkdir(mode=0o700)
        for document in documents:
            # Only an id that came from a file's own name is trusted as a path.
            file = folder / (document.id if self.input_form in TEXTS else quote(document.id, safe=" @") + ".txt")
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600, exist_ok=False)
            except OSError as error:
                raise InputError(
                    f'The id "{document.id}" cannot name a file ({error.strerror}); give each document its own id.'
                ) from None
            file.write_bytes(document.text.encode(errors="backslashreplace"))


def output_for(out: str | os.PathLike[str], input_form: str, delimiter: str | None, redacting: bool) -> Output:
    if (name := os.fspath(out)) == STANDARD:
        keeps_form = input_form in ("csv", "tsv") or (input_form == "text" and redacting)
        return Output(None, input_form if keeps_form else "jsonl", input_form, delimiter)
    path = Path(name)
    if path.parent == Path("/dev") or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError(f"{out} is a pipe or a device; name an ordinary file, or - for standard output.")
    is_folder = name.endswith(("/", os.sep)) or path.is_dir() or (input_form == "folder" and not path.suffix)
    if is_folder and path.is_file():
        raise InputError(f"{out} is a file and cannot become a folder; choose another --out.")
    if not is_folder and path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"macgraph does not write {path.suffix} files; end --out in .jsonl, .json, .csv or .xlsx.")
    form = "folder" if is_folder else _BY_SUFFIX.get(path.suffix.lower(), "jsonl")
    if form in TEXTS and not redacting:
        raise InputError(f"{out} would hold only text, with no place for answers; add --redact or end it in .jsonl.")
    return Output(path.resolve(), form, input_form, delimiter)


def check_target(target: Path, *inputs: object) -> None:
    place = target.resolve()
    for given in (Path(given) for given in inputs if isinstance(given, str | os.PathLike)):
        if given.resolve().is_relative_to(place):
            raise InputError(f"{given} is also an input and would be overwritten; choose another --out.")
    if ProbeFolder(place.parent).owns(place):  # it has a run's files, and more
        raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")


def check_empty(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not an empty folder; remove it or choose another --out.")


def _make_room(folder: Path, new: Path) -> None:
    """An earlier attempt, which withheld documents, gives way. A file that the new folder lacks is someone else's."""
    if not folder.exists():
        return
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            if not (new / file.relative_to(folder)).exists():
                raise InputError(f"{file} is not part of this output and would be lost; move it and run this again.")
    old = new.with_name("replaced")
    shutil.rmtree(old, ignore_errors=True)
    shutil.rmtree(folder.replace(old))


@contextmanager
def _as_utf8(standard: TextIO) -> Iterator[IO[str]]:
    """UTF-8 with line ends as they are, whatever the locale. A notebook's standard output takes only text."""
    if not hasattr(standard, "buffer"):
        yield standard
        return
    standard.flush()
    file = io.TextIOWrapper(standard.buffer, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        yield file
    finally:
        file.detach()
