"""Examples from a file or from Python values, with whatever was odd about them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from macgraph.documents.records import keys
from macgraph.documents.records.record import ReadContext, Record, Records, is_blank
from macgraph.documents.sources import Source
from macgraph.labels import native, ratings, tab
from macgraph.labels.layouts import NATIVE, detect_layout
from macgraph.labels.oddities import note_oddities
from macgraph.labels.selection import select_labels
from macgraph.labels.sources import open_source
from macgraph.labels.task_detection import detect_task
from macgraph.state.errors import InputError
from macgraph.state.example import Example, TaskName

Item = TypeVar("Item")


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path | None
    format: str
    examples: list[Example]
    warnings: list[str]
    task: TaskName = "spans"

    @property
    def is_model_labelled(self) -> bool:
        return all(example.is_model_labelled for example in self.examples)


def read_dataset(source: Source, name: str = "examples", task: TaskName | None = None) -> Dataset:
    """Read labelled examples in any format, detecting the task unless given. Messages call Python values `name`."""
    if task not in (None, *keys.ANSWER):
        raise InputError(f'"{task}" is not a task; choose spans, label, tools or text.')
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    opened, reading = open_source(source, True, name, task)
    opened = tab.pair_with_annotations(opened, reading)
    records = _require_any(list(opened.stream), reading)
    layout = None if opened.format in ("brat", "tab", "conll") else detect_layout(records, reading)
    if layout:
        records = _require_any(list(layout.to_native(records, reading)), reading)
    is_converted = layout is not None or opened.format == "conll"
    text_key = "text" if is_converted else keys.find_text_key(ratings.without_comments(records), reading)
    in_table = opened.columns is not None
    if layout or in_table:
        records = _require_any(_drop_blank(records, text_key, reading), reading)
    if not layout and "label" in reading.class_names:
        records = [_name_class(reading.class_names["label"], record) for record in records]
    named = None if is_converted else reading.file.answer_column or _guess_answer(opened, records, text_key, reading)
    task, key = detect_task(records, text_key, named, reading)
    if reading.file.format != NATIVE:
        records = _require_any(ratings.apply_ratings(records, task, text_key, key, reading), reading)
    from_a_tool = layout is not None or opened.format == "brat"
    labelled = native.build_labelled(records, text_key, task, key, reading, in_table=in_table, from_a_tool=from_a_tool)
    examples = _require_any(select_labels(list(labelled), reading), reading)
    note_oddities(examples, reading)
    form = layout.name if layout else opened.format
    return Dataset(reading.name, path, form, make_ids_unique(examples), reading.warnings(), task)


def _name_class(names: list[str], record: Record) -> Record:
    number = record.fields.get("label", -1)  # -1 in a data set's unlabelled part
    return record._replace(fields=record.fields | {"label": names[number] if number in range(len(names)) else None})


def _require_any(found: list[Item], reading: ReadContext) -> list[Item]:
    if found:
        return found
    if causes := reading.warnings():
        raise InputError(f"{reading.name} holds no usable records; {causes[-1]}")
    raise InputError(f'{reading.name} holds no records; each should be like {{"text": "...", "spans": []}}.')


def _drop_blank(records: list[Record], text_key: str, reading: ReadContext) -> list[Record]:
    for record in records:
        reading.note("record(s) have no text and were left out", record, is_blank(record.fields.get(text_key)))
    return [record for record in records if not is_blank(record.fields.get(text_key))]


def _guess_answer(opened: Records, records: list[Record], text_key: str, reading: ReadContext) -> str | None:
    """The answer's column, in a table that has just one beside the text."""
    others = [key for key in records[0].fields if key not in (text_key, "", "tools", *keys.NAMES)]
    if opened.columns is None or len(others) != 1 or others[0] in keys.KNOWN - set(keys.TEXT) or reading.task == "text":
        return None
    reading.note("column was taken for the answer, as the only one beside the text", f'"{others[0]}"')
    return others[0]


def make_ids_unique(examples: list[Example]) -> list[Example]:
    unique: dict[str, Example] = {}
    for number, example in enumerate(examples, 1):
        name = example.id
        while name in unique:
            name += f"~{number}"
        unique[name] = example if name == example.id else replace(example, id=name)
    return list(unique.values())
