"""Unlabelled documents, read one at a time."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Layout, ReadContext, Record, normalise_key
from macgraph.documents.sources import Source, open_source
from macgraph.documents.view import BREAK
from macgraph.labels import native, tab
from macgraph.labels.layouts import detect_layout
from macgraph.labels.tool_calls import are_tools, read_tools
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Tool
from macgraph.state.numbers import as_json


@dataclass(frozen=True)
class Documents:
    """One pass over a source, as `records` or as examples. An example's `source` is its whole record."""

    format: str  # jsonl, json, object (a JSON file of one), csv, tsv, xlsx, parquet, conll, text, folder or python
    text_keys: list[str]  # plain. Label Studio, BFCL and chat records have the text nested under theirs.
    columns: list[str] | None
    delimiter: str | None
    share_read: Callable[[], float | None]
    # Plain keys under which the format quotes the text, such as its tokens. A redacted copy must not have them.
    quoting_keys: frozenset[str]
    warnings: Callable[[], list[str]]  # what has been skipped so far
    unread: list[dict[str, str]]  # the files of a folder that could not be read so far, with causes
    kinds: frozenset[str]  # of the files that adapters read
    types: Mapping[str, Any]  # of a Parquet file's columns
    records: Iterator[Record]
    _example_of: Callable[[Record], Example]

    def __iter__(self) -> Iterator[Example]:
        return map(self._example_of, self.records)


def open_documents(source: Source, name: str = "documents", whole: bool = False, **manner: Any) -> Documents:
    """Open a source of unlabelled documents. Records that are read `whole` need no field that is their text."""
    opened, reading = open_source(source, False, name, whole=whole, **manner)
    if opened.format in ("json", "jsonl", "object", "chat"):
        opened = tab.pair_with_annotations(opened, reading)
    if (first := next(opened.stream, None)) is None:
        if unread := "; ".join(f"{each['id']}: {each['cause']}" for each in reading.unread_files[:10]):
            raise InputError(f"No file in {reading.name} can be read. {unread}.")
        raise InputError(f'{reading.name} holds no records; each should be like {{"text": "..."}}.')
    layout = detect_layout([first], reading)
    nested = layout.nested_text if layout else None
    text_keys = _find_text_keys(first, layout, reading)

    def example_of(record: Record) -> Example:
        record = nested[1](record, reading) if nested else record
        in_table = opened.columns is not None
        example = native.build_unlabelled(record, "text" if nested else text_keys[0], in_table, _read_tools(record))
        others = [native.build_unlabelled(record, key, in_table).text for key in text_keys[1:]]
        return replace(example, text=BREAK.join([example.text, *others])) if others else example

    if not whole:
        example_of(first)  # so that a file of the wrong kind is refused before any work starts
    quoting = frozenset(keys.ANSWER["spans"] + (layout.answer_keys + layout.quoting_keys if layout else ()))
    about = opened.format, text_keys, opened.columns, opened.delimiter, opened.share_read
    records = chain([first], opened.stream)
    files = reading.unread_files, opened.kinds, opened.types
    return Documents(*about, quoting, reading.warnings, *files, records, example_of)


def _find_text_keys(first: Record, layout: Layout | None, reading: ReadContext) -> list[str]:
    if layout and layout.nested_text:
        if len(reading.file.text_columns) > 1 and not reading.whole:
            raise InputError(
                f"{reading.name} holds {layout.name} records, which have one text; name one --text-column."
            )
        return [layout.nested_text[0]]
    if reading.file.text_columns:
        named = (keys.find_named_key(name, "--text-column", [first]) for name in reading.file.text_columns)
        return list(dict.fromkeys(named))
    if reading.whole:
        usual = [key for key in map(normalise_key, first.source) if key in keys.TEXT]
        return ["text"] if "text" in first.fields else usual
    return [keys.find_text_key([first], reading)]


def _read_tools(record: Record) -> list[Tool] | None:
    """The record's tools, or None: a column of that name may be about something else."""
    if "tools" not in record.fields:
        return None
    given = parse_nested(record.fields["tools"], record.where)
    if not are_tools([given] if isinstance(given, dict) else given):
        return None
    return read_tools(json.loads(as_json(given)), record.where)  # with plain numbers, for a request
