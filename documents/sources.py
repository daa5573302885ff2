"""From a path, standard input or Python values to records, by what the content looks like."""

import io
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from macgraph.documents import limits, text_files
from macgraph.documents.data_file import DataFile
from macgraph.documents.records import delimited, json_files, workbook
from macgraph.documents.records.record import ReadContext, Records
from macgraph.documents.registry import DOCUMENTS, HEAD_BYTES, detect_kind, identify_package
from macgraph.documents.text_stream import TextStream
from macgraph.labels import brat, conll, spacy, token_tags
from macgraph.labels.layouts import LAYOUTS, NATIVE
from macgraph.state.errors import InputError
from macgraph.state.example import Json, TaskName
from macgraph.store.files import open_bytes

Source = str | os.PathLike[str] | Iterable[Mapping[str, Json]]

STANDARD_INPUT = "-"
_KINDS = ("jsonl", "json", "csv", "tsv", "xlsx", "text", "brat", "conll")
FORMATS = (*_KINDS, "parquet", *DOCUMENTS, NATIVE, *LAYOUTS)
_BY_SUFFIX = {
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".conll": "conll",
    ".iob": "conll",
    ".iob2": "conll",
}
_UNSUPPORTED = {
    workbook.OLD_OFFICE: "an old or password-protected Office file; save it as docx or xlsx, without a password",
    b"\x1f\x8b": "compressed; unpack it first",
}


def open_source(
    source: Source, labelled: bool, name: str, task: TaskName | None = None, **manner: Any
) -> tuple[Records, ReadContext]:
    """`manner` is any of the further fields of a ReadContext."""
    if not isinstance(source, str | os.PathLike):
        reading = ReadContext(name, DataFile(""), labelled, task, **manner)
        reading.class_names |= token_tags.read_class_names(getattr(source, "features", None))
        return _read_python(source, labelled, name), reading
    file = source if isinstance(source, DataFile) else DataFile(source)
    if file.format not in (None, *FORMATS):
        raise InputError(f'"{file.format}" is not a format; give --format one of {", ".join(FORMATS)}.')
    if file.offsets not in (None, "code-points", "utf-16"):
        raise InputError(f'"{file.offsets}" is not a kind of offsets; give --offsets code-points or utf-16.')
    if labelled and len(file.text_columns) > 1:
        raise InputError("Labelled examples have one text each; name one --text-column.")
    name = "standard input" if str(file) == STANDARD_INPUT else str(Path(file))
    reading = ReadContext(name, file, labelled, task, **manner)
    return _read_path(reading), reading


def _read_python(source: Any, labelled: bool, name: str) -> Records:
    # Iterating over a data frame or a mapping would give its keys, and they would pass for texts.
    if isinstance(source, Mapping) and source and all(hasattr(part, "features") for part in source.values()):
        raise InputError(f'{name} holds several splits; choose one, as in data["{next(iter(source))}"].')
    if hasattr(source, "columns") and hasattr(source, "to_dict"):
        source = [{key: _nan_to_none(value) for key, value in row.items()} for row in source.to_dict("records")]
    if isinstance(source, Mapping) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(f"{name} is a {type(source).__name__}; give a path or a list of records.")
    values = ({"text": item} if isinstance(item, str) and not labelled else item for item in source)
    return json_files.listed("python", list(values) if isinstance(source, list | tuple) else values, name, "item")


def _nan_to_none(value: Json) -> Json:
    """None for a data frame's NaN and NaT, which are not JSON and would be written to a table as words."""
    return None if isinstance(value, float | date) and value != value else value


def _read_path(reading: ReadContext) -> Records:
    path, form = Path(reading.file), reading.file.format
    if str(reading.file) == STANDARD_INPUT:
        return _read_file(open(sys.stdin.fileno(), "rb", closefd=False), reading)
    if reading.labelled and (form == "brat" or (form is None and brat.is_brat(path))):
        return brat.read_brat(path, reading)
    if not path.is_dir():
        file = brat.find_sibling(path, ".txt") if path.suffix.lower() == ".ann" else path
        return _read_file(open_bytes(file), reading)
    if reading.labelled and reading.task != "text":
        raise InputError(f"{path} is a folder with no brat .ann files; name a file of labelled examples.")
    return text_files.read_folder(path, reading)


def _read_file(file: "io.BufferedReader[Any]", reading: ReadContext) -> Records:
    start = file.peek(HEAD_BYTES)
    if start.startswith(workbook.ZIP):
        file = file if file.seekable() else io.BufferedReader(io.BytesIO(file.read(limits.LARGEST_WORKBOOK)))
        kind = identify_package(file) or "xlsx"
        file.seek(0)
    else:
        found = detect_kind(start, str(reading.file))
        kind = found if found in ("pdf", "parquet") else reading.file.format or found or ""
    if kind in DOCUMENTS and reading.labelled:
        file.close()
        raise InputError(
            f"{reading.name} is a document with no labels; learn from it with --policy, or label it first."
        )
    if kind in DOCUMENTS or (kind == "xlsx" and reading.rewrites_workbook and not reading.file.sheet):
        return text_files.read_document(file, reading, kind)
    if Path(reading.file).suffix.lower() == spacy.SUFFIX:
        return spacy.read_doc_bin(file, reading)
    if kind == "parquet":
        from macgraph.documents.records.parquet import read_parquet

        records, features = read_parquet(file, reading)
        reading.class_names |= token_tags.read_class_names(features)
        return records
    if start.startswith(workbook.ZIP) or reading.file.format == "xlsx":
        return workbook.read_workbook(file, reading)
    return _read_text_file(file, start, reading)


def _read_text_file(file: "io.BufferedReader[Any]", start: bytes, reading: ReadContext) -> Records:
    if problem := next((words for magic, words in _UNSUPPORTED.items() if start.startswith(magic)), None):
        file.close()
        raise InputError(f"{reading.name} is {problem}.")
    text = TextStream(file, reading.name, reading.file.encoding)
    if text.is_all_in_head and not text.head.strip():
        return Records("text", iter(()))
    kind = reading.file.format if reading.file.format in _KINDS else _detect_format(text, reading)
    if kind in ("json", "jsonl"):
        return json_files.read_json_records(text, reading)
    if kind in ("csv", "tsv"):
        return delimited.read_delimited(text, reading)
    if kind == "conll":
        return conll.read_conll(text, reading)
    return Records("text", iter([text_files.read_text_record(text, Path(reading.file).name)]))


def _detect_format(text: TextStream, reading: ReadContext) -> str:
    """Detect the format by content. Where that fits nothing, the file's name says which error will make sense."""
    suffix = Path(reading.file).suffix.lower()
    is_a_text_file, is_a_pipe = suffix in text_files.SUFFIXES, str(reading.file) == STANDARD_INPUT
    may_be_plain = not reading.labelled and not reading.text_column
    if json_files.looks_like_json(text.head) and not (is_a_text_file and may_be_plain and reading.whole):
        return "json"
    if may_be_plain and (is_a_text_file or is_a_pipe):
        return "text"
    if conll.looks_like_conll(text.head) and (reading.labelled or not is_a_text_file):
        return "conll"
    if suffix in (".csv", ".tsv") or delimited.looks_like_table(text, reading):
        return "csv"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    return "csv" if reading.text_column or reading.labelled else "text"
