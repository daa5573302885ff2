"""The texts of unlabelled records, to be answered one at a time. They may come from an annotation tool."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import ReadContext, Record, Records
from macgraph.documents.sources import Source, peek_records
from macgraph.documents.view import BREAK
from macgraph.labels import native, tab
from macgraph.labels.layout import Layout
from macgraph.labels.layouts import detect_layout
from macgraph.labels.sources import open_source
from macgraph.labels.tool_calls import are_tools, read_tools
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Tool
from macgraph.state.numbers import as_json


@dataclass(frozen=True)
class Texts:
    """One pass over a source, as examples. An example's `source` is its whole record."""

    records: Records
    reading: ReadContext
    text_keys: list[str]  # plain. Label Studio, BFCL and chat records have the text nested under theirs.
    answer_keys: frozenset[str]  # where the format would have spans
    _example_of: Callable[[Record], Example]

    def __iter__(self) -> Iterator[Example]:
        return map(self._example_of, self.records.stream)


def open_texts(source: Source, name: str = "documents") -> Texts:
    opened, reading = open_source(source, False, name)
    if opened.format in ("json", "jsonl", "object", "chat"):
        opened = tab.pair_with_annotations(opened, reading)
    first, opened = peek_records(opened, reading)
    layout = detect_layout([first], reading)
    nested = layout.nested_text if layout else None
    text_keys = _find_text_keys(first, layout, reading)

    def example_of(record: Record) -> Example:
        record = nested[1](record, reading) if nested else record
        in_table = opened.columns is not None
        example = native.build_unlabelled(record, "text" if nested else text_keys[0], in_table, _read_tools(record))
        others = [native.build_unlabelled(record, key, in_table).text for key in text_keys[1:]]
        return replace(example, text=BREAK.join([example.text, *others])) if others else example

    example_of(first)  # so that a file of the wrong kind is refused before any work starts
    answer_keys = frozenset(keys.ANSWER["spans"] + (layout.answer_keys if layout else ()))
    return Texts(opened, reading, text_keys, answer_keys, example_of)


def _find_text_keys(first: Record, layout: Layout | None, reading: ReadContext) -> list[str]:
    if layout and layout.nested_text:
        if len(reading.file.text_columns) > 1:
            raise InputError(
                f"{reading.name} holds {layout.name} records, which have one text; name one --text-column."
            )
        return [layout.nested_text[0]]
    return keys.find_named_texts(first, reading) or [keys.find_text_key([first], reading)]


def _read_tools(record: Record) -> list[Tool] | None:
    """The record's tools, or None: a column of that name may be about something else."""
    if "tools" not in record.fields:
        return None
    given = parse_nested(record.fields["tools"], record.where)
    if not are_tools([given] if isinstance(given, dict) else given):
        return None
    return read_tools(json.loads(as_json(given)), record.where)  # with plain numbers, for a request
