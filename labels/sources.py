"""A source as records, where it may also be in a form that only annotation tools write: brat, CoNLL or a DocBin."""

import os
from pathlib import Path

from macgraph.documents import sources, text_files
from macgraph.documents.records import delimited, json_files
from macgraph.documents.records.record import ReadContext, Records
from macgraph.documents.text_stream import TextStream
from macgraph.labels import brat, conll, langsmith, spacy, token_tags
from macgraph.labels.layouts import LAYOUTS, NATIVE
from macgraph.state.errors import InputError
from macgraph.state.example import TaskName
from macgraph.store.files import open_bytes

FORMATS = (*sources.FORMATS, "brat", "conll", NATIVE, *LAYOUTS)
_CONLL_SUFFIXES = (".conll", ".iob", ".iob2")


def open_source(
    source: sources.Source, labelled: bool, name: str, task: TaskName | None = None
) -> tuple[Records, ReadContext]:
    reading = sources.start_reading(source, name, labelled)
    reading.task, file = task, reading.file
    if file.format not in (None, *FORMATS):
        raise InputError(f'"{file.format}" is not a format; give --format one of {", ".join(FORMATS)}.')
    if file.offsets not in (None, "code-points", "utf-16"):
        raise InputError(f'"{file.offsets}" is not a kind of offsets; give --offsets code-points or utf-16.')
    if labelled and len(file.text_columns) > 1:
        raise InputError("Labelled examples have one text each; name one --text-column.")
    if str(file).startswith(langsmith.PREFIX) and labelled:
        return langsmith.read_langsmith(str(file), reading), reading
    if isinstance(source, str | os.PathLike) and str(source) != sources.STANDARD_INPUT:
        if labelled and (file.format == "brat" or (file.format is None and brat.is_brat(Path(source)))):
            return brat.read_brat(Path(source), reading), reading
        if (path := Path(source)).is_dir() and labelled and reading.task != "text":
            raise InputError(f"{path} is a folder with no brat .ann files; name a file of labelled examples.")
        if path.suffix.lower() == spacy.SUFFIX:
            return spacy.read_doc_bin(open_bytes(path), reading), reading
        source = brat.find_sibling(path, ".txt") if path.suffix.lower() == ".ann" else source
    records = sources.open_records(source, reading, _read_text_file)
    reading.class_names |= token_tags.read_class_names(records.features)
    return records, reading


def _read_text_file(text: TextStream, reading: ReadContext) -> Records:
    return conll.read_conll(text, reading) if _is_conll(text, reading) else sources.read_text_file(text, reading)


def _is_conll(text: TextStream, reading: ReadContext) -> bool:
    if reading.file.format in (*sources.FORMATS, "conll"):
        return reading.file.format == "conll"
    suffix, is_a_pipe = Path(reading.file).suffix.lower(), str(reading.file) == sources.STANDARD_INPUT
    is_a_text = suffix in text_files.SUFFIXES or (is_a_pipe and sources.detect_text_format(text, reading) == "text")
    if json_files.looks_like_json(text.head) or (is_a_text and not reading.labelled):
        return False
    return conll.looks_like_conll(text.head) or (
        suffix in _CONLL_SUFFIXES and not delimited.looks_like_table(text, reading)
    )
