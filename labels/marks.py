"""Spans as files give them: offsets under many names, or bare phrases."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, read_name, replace_surrogates
from macgraph.state.errors import InputError
from macgraph.state.example import Json

_SHAPE = '{"start": 0, "end": 4}'
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,15}(\.0*)?")
_FIRST_UNSPACED = "\u0e00"  # from Thai on, scripts may be written without spaces between words


class Mark(NamedTuple):
    start: int
    end: int
    label: str = ""
    quote: str | None = None  # the phrase, if the file repeats it


def are_marks(given: Json) -> bool:
    return isinstance(given, list | tuple) and bool(given) and _read_offsets(_as_fields(given[0])) is not None


def read_marks(given: Json, text: str, record: Record, reading: ReadContext) -> list[Mark]:
    given = parse_nested(given, record.where)
    if not isinstance(given, list | tuple):
        raise InputError(
            f'{record.where}: "spans" is missing or is not a list; write "spans": [] for a text with none, '
            "or name the answer's key with --answer-column."
        )
    marks: list[Mark] = []
    for span in given:
        is_phrase = isinstance(span, str)
        marks += _find_phrase(span, text, record, reading) if is_phrase else _read_span(span, record, reading)
    return marks


def _read_span(span: Json, record: Record, reading: ReadContext) -> list[Mark]:
    fields = _as_fields(span)
    if (offsets := _read_offsets(fields)) is None:
        raise InputError(f'{record.where}: a span lacks a whole-number "start" or "end"; write it like {_SHAPE}.')
    label = _first(
        fields, "label", "labels", "entity_type", "type", "tag", "entity", "hypertextlabels", "paragraphlabels"
    )
    if isinstance(paths := fields.get("taxonomy"), list):
        label = [path[-1] if isinstance(path, list) and path else path for path in paths]
    labels = (label or [""]) if isinstance(label, list) else [label]
    reading.note("span(s) were added for further labels of one phrase", record, len(labels) - 1)
    quote = _first(fields, "text", "span_text", "entity_value")
    return [
        Mark(*offsets, read_name(name) or "", replace_surrogates(quote) if isinstance(quote, str) else None)
        for name in labels
    ]


def _as_fields(span: Json) -> Fields:
    is_listed = isinstance(span, list | tuple)
    return dict(zip(("start", "end", "label"), span, strict=False)) if is_listed else fold_keys(span)


def _first(fields: Fields, *keys: str) -> Json:
    return next((fields[key] for key in keys if key in fields), None)


def _read_offsets(fields: Fields) -> tuple[int, int] | None:
    """A span's start and end, if both are whole numbers. Spreadsheets and data frames write 4 as 4.0 or "4"."""
    start, end = (str(_first(fields, edge, f"{edge}_offset", f"{edge}_position")).strip() for edge in ("start", "end"))
    return (int(float(start)), int(float(end))) if all(map(_WHOLE_NUMBER.fullmatch, (start, end))) else None


def _find_phrase(phrase: str, text: str, record: Record, reading: ReadContext) -> Iterator[Mark]:
    """Every place where the phrase stands, in any letter case. Inside a word only if it stands nowhere else."""
    if not phrase.strip():
        reading.note("phrase(s) are empty and were left out", record)
        return
    forms = dict.fromkeys((phrase, unicodedata.normalize("NFD", phrase), unicodedata.normalize("NFC", phrase)))
    wanted = re.compile("|".join(r"\s+".join(map(re.escape, form.split())) for form in forms), re.IGNORECASE)
    found = [match.span() for match in wanted.finditer(text)]
    if not found:
        reading.note("phrase(s) are not in their text and were left out", record)
    elif phrase in text:
        reading.note("phrase(s) have no offsets and were found as written", record)
    else:
        reading.note("phrase(s) have no offsets and were found in other letter case or spacing", record)
    whole = [(start, end) for start, end in found if not is_inside_word(text, start) and not is_inside_word(text, end)]
    yield from (Mark(start, end, "", text[start:end]) for start, end in whole or found)


def is_inside_word(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1]
    return 0 < at < len(text) and pair.isalnum() and max(pair) < _FIRST_UNSPACED
