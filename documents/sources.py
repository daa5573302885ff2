"""From a path, standard input or Python values to records, by what the content looks like."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import IO, Any

from macgraph.documents import limits, text_files
from macgraph.documents.data_file import DataFile
from macgraph.documents.document import UnreadableError
from macgraph.documents.records import delimited, json_files, workbook
from macgraph.documents.records.record import ReadContext, Record, Records
from macgraph.documents.registry import ADAPTERS, DOCUMENTS, HEAD_BYTES, ZIP, identify
from macgraph.documents.text_stream import TextStream
from macgraph.documents.token_lines import is_tagged, list_texts
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.files import open_bytes

Source = str | os.PathLike[str] | Iterable[Mapping[str, Json]]
ReadText = Callable[[TextStream, ReadContext], Records]

STANDARD_INPUT = "-"
_TEXT_FORMATS = ("jsonl", "json", "csv", "tsv", "text")
FORMATS = (*_TEXT_FORMATS, "xlsx", "parquet", *DOCUMENTS)


def start_reading(source: Source, name: str, labelled: bool = False) -> ReadContext:
    """Messages call Python values `name`."""
    if not isinstance(source, str | os.PathLike):
        return ReadContext(name, DataFile(""), labelled)
    file = source if isinstance(source, DataFile) else DataFile(source)
    return ReadContext("standard input" if str(file) == STANDARD_INPUT else str(Path(file)), file, labelled)


def open_records(source: Source, reading: ReadContext, read_text: ReadText | None = None) -> Records:
    """`read_text` reads a text file in place of `read_text_file`."""
    if not isinstance(source, str | os.PathLike):
        return replace(_read_python(source, reading.labelled, reading.name), features=getattr(source, "features", None))
    if (path := Path(source)).is_dir() and str(source) != STANDARD_INPUT:
        return text_files.read_folder(path, reading)
    file = open(sys.stdin.fileno(), "rb", closefd=False) if str(source) == STANDARD_INPUT else open_bytes(path)  # noqa: SIM115
    try:
        return _read_file(file, reading, read_text or read_text_file)
    except UnreadableError as cause:
        file.close()
        raise InputError(f"{reading.name} cannot be read: {cause}.") from None


def peek_records(records: Records, reading: ReadContext) -> tuple[Record, Records]:
    """The first record that has fields, and all of them again. Raises an error if there is none."""
    skipped: list[Record] = []
    for record in records.stream:
        if not record.is_layout:
            return record, replace(records, stream=chain(skipped, [record], records.stream))
        skipped.append(record)
    if unread := "; ".join(f"{each['id']}: {each['cause']}" for each in reading.unread_files[:10]):
        raise InputError(f"No file in {reading.name} can be read. {unread}.")
    raise InputError(f'{reading.name} holds no records; each should be like {{"text": "..."}}.')


def read_text_file(text: TextStream, reading: ReadContext) -> Records:
    kind = detect_text_format(text, reading)
    if kind in ("json", "jsonl"):
        return json_files.read_json_records(text, reading)
    if kind == "conll":
        sentences = list_texts(text.whole(limits.LONGEST_RECORD, "split it"))
        return json_files.listed(kind, ({"text": each} for each in sentences), text.name, "sentence")
    if kind in ("csv", "tsv"):
        return delimited.read_delimited(text, reading)
    return Records("text", iter([text_files.read_text_record(text, Path(reading.file).name, reading)]))


def detect_text_format(text: TextStream, reading: ReadContext) -> str:
    """Detect the format by content. Where that fits nothing, the file's name says which error will make sense."""
    if reading.file.format in _TEXT_FORMATS:
        return reading.file.format
    suffix = Path(reading.file).suffix.lower()
    is_a_text_file, is_a_pipe = suffix in text_files.SUFFIXES, str(reading.file) == STANDARD_INPUT
    may_be_plain = not reading.labelled and not reading.text_column
    if json_files.looks_like_json(text.head) and not (is_a_text_file and may_be_plain and reading.whole):
        return "json"
    if may_be_plain and (is_a_text_file or is_a_pipe) and reading.file.format != "conll":
        return "text"
    names_a_column = not (reading.text_column or "1").isdecimal()
    if reading.whole and (reading.file.format == "conll" or (not names_a_column and is_tagged(text.head))):
        return "text" if reading.out_suffix in (suffix or None, *text_files.SUFFIXES) else "conll"
    if reading.whole and reading.out_suffix == suffix in (".csv", ".tsv") and delimited.has_no_rows(text):
        return "text"
    if suffix in (".csv", ".tsv") or delimited.looks_like_table(text, reading):
        return "csv"
    if suffix in (".json", ".jsonl", ".ndjson"):
        return "json"
    return "text" if may_be_plain else "csv"


def _read_python(source: Any, labelled: bool, name: str) -> Records:
    # Iterating over a data frame or a mapping would give its keys, and they would pass for texts.
    if isinstance(source, Mapping) and source and all(hasattr(part, "features") for part in source.values()):
        raise InputError(f'{name} holds several splits; choose one, as in data["{next(iter(source))}"].')
    if hasattr(source, "to_pylist") or hasattr(source, "to_dicts"):  # Arrow, and Polars
        source = source.to_pylist() if hasattr(source, "to_pylist") else source.to_dicts()
    elif hasattr(source, "columns") and hasattr(source, "to_dict"):
        source = [{key: _nan_to_none(value) for key, value in row.items()} for row in source.to_dict("records")]
    if isinstance(source, Mapping) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(f"{name} is a {type(source).__name__}; give a path or a list of records.")
    values = ({"text": item} if isinstance(item, str) and not labelled else _name_keys(item) for item in source)
    return json_files.listed("python", list(values) if isinstance(source, list | tuple) else values, name, "item")


def _name_keys(item: Json) -> Json:
    """A data frame's columns may be numbered, and a table's must have names."""
    is_named = not isinstance(item, Mapping) or all(type(key) is str for key in item)
    return item if is_named else {str(key): value for key, value in item.items()}


def _nan_to_none(value: Json) -> Json:
    """None for a data frame's NaN and NaT, which are not JSON and would be written to a table as words."""
    return None if isinstance(value, float | date) and value != value else value


def _read_file(file: "io.BufferedReader[Any]", reading: ReadContext, read_text: ReadText) -> Records:
    if reading.whole and Path(reading.file).suffix.lower() == ".spacy":
        return _read_doc_bin(file, reading.name)
    head = file.peek(HEAD_BYTES)
    if head.startswith((ZIP, b"PAR1")) and not file.seekable():
        file = io.BufferedReader(io.BytesIO(file.read(limits.LARGEST_WORKBOOK)))
    kind = identify(file, head, str(reading.file))
    if head.startswith(ZIP):
        file.seek(0)
    elif kind not in ("pdf", "parquet"):
        kind = reading.file.format or kind
    if kind in DOCUMENTS and reading.labelled:
        file.close()
        raise InputError(
            f"{reading.name} is a document with no labels; learn from it with --policy, or label it first."
        )
    stays_a_workbook = kind == "xlsx" and reading.out_suffix in ADAPTERS[kind].suffixes and not reading.file.sheet
    if kind and (kind in DOCUMENTS or stays_a_workbook or (kind == "ics" and reading.whole)):
        records = text_files.read_document(file, Path(reading.file).name, kind, reading)
        return Records("text", chain([next(records)], records), kinds=frozenset({kind}))
    if kind == "parquet":
        from macgraph.documents.records.parquet import read_parquet

        return read_parquet(file, reading)
    if kind == "xlsx":
        return workbook.read_workbook(file, reading)
    text = TextStream(file, reading.name, reading.file.encoding)
    return Records("text", iter(())) if text.is_all_in_head and not text.head.strip() else read_text(text, reading)


def _read_doc_bin(file: IO[bytes], name: str) -> Records:
    """The texts of spaCy's own kind of file, without their labels."""
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab

        with file:
            texts = [{"text": each.text} for each in DocBin().from_bytes(file.read()).get_docs(Vocab())]
    except ImportError:
        raise UnreadableError("it needs spaCy; install that with `pip install spacy`") from None
    except Exception as error:  # zlib's, msgpack's or spaCy's own
        raise UnreadableError(f"it is not a spaCy DocBin ({type(error).__name__}); export it again") from None
    return json_files.listed("json", texts, name)
