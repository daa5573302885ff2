"""Native records to examples: {"id", "text"} with "spans", "label", "tools" and "calls", or "output"."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import ReadContext, Record, is_blank, names_of, read_name, replace_surrogates
from macgraph.labels.marks import read_marks
from macgraph.labels.offsets import Marked, resolve_spans
from macgraph.labels.tool_calls import read_calls, read_tools
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, TaskName, Tool


def build_unlabelled(record: Record, text_key: str, in_table: bool, tools: list[Tool] | None = None) -> Example:
    fields = record.fields
    text = fields.get(text_key)
    if not isinstance(text, str):
        if not in_table:
            raise InputError(
                f'{record.where}: "{text_key}" is missing or is not a string '
                f"(found {keys.format_keys(record.source)}); "
                "give each record its text, or name the text's key with --text-column."
            )
        text = str(text)  # a workbook's cell can hold a number
    name, document = names_of(record, text_key)
    example = Example(name, replace_surrogates(text), (), document, record.source, tools=tools)
    turns = fields.get("turns")
    if isinstance(turns, list) and all(isinstance(turn, dict) and {"role", "content"} <= set(turn) for turn in turns):
        example = replace(example, turns=_round_trip(turns, record))
    return replace(example, is_model_labelled=True) if fields.get("labelled_by") == "model" else example


def build_labelled(
    records: list[Record],
    text_key: str,
    task: TaskName,
    key: str,
    reading: ReadContext,
    *,
    in_table: bool,
    from_a_tool: bool,
) -> Iterator[Example]:
    """Each record as an example with its answer. In a table, an empty cell stands for an empty list."""

    def listed(record: Record) -> Json:
        return [] if in_table and is_blank(record.fields.get(key, "absent")) else record.fields.get(key)

    pairs = [(record, _add_complaint(build_unlabelled(record, text_key, in_table), record)) for record in records]
    if task == "spans":
        texts = [Marked(record, e.text, read_marks(listed(record), e.text, record, reading)) for record, e in pairs]
        for (_, example), spans in zip(pairs, resolve_spans(texts, reading, from_a_tool), strict=True):
            yield replace(example, spans=spans)
        return
    for record, example in pairs:
        if task == "tools":
            tools = _round_trip(read_tools(record.fields.get("tools"), record.where), record)
            yield replace(example, tools=tools, calls=_round_trip(read_calls(listed(record), record.where), record))
        elif task == "text":
            yield from _add_output(example, record, key, reading, in_table)
        elif label := _read_label(record, key, reading):
            yield replace(example, label=label)


def _add_complaint(example: Example, record: Record) -> Example:
    given = record.fields.get("complaint")
    is_complaint = isinstance(given, dict) and given.keys() == {"output", "comment"}
    return replace(example, complaint=_round_trip(given, record)) if is_complaint else example


def _read_label(record: Record, key: str, reading: ReadContext) -> str | None:
    if key not in record.fields:
        raise InputError(f'{record.where}: "{key}" is missing; add the class, or name its key with --answer-column.')
    given = record.fields[key]
    classes = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(name, Mapping | list | tuple) for name in classes):
        raise InputError(f'{record.where}: "{key}" is not a class; write a name or a number, or choose another --task.')
    names = sorted({name for name in map(read_name, classes) if name})
    reading.note("record(s) have no class and were left out", record, not names)
    reading.note('record(s) have several classes, which were joined into one with " + "', record, len(names) > 1)
    return " + ".join(names) or None


def _add_output(example: Example, record: Record, key: str, reading: ReadContext, in_table: bool) -> Iterator[Example]:
    given = record.fields.get(key)
    if not is_blank(given) or (isinstance(given, str) and not in_table):
        yield replace(example, output=_round_trip(parse_nested(given, record.where) if in_table else given, record))
    elif example.complaint:
        yield example
    elif reading.task == "text":
        # The user's own metric may need no right answer.
        reading.note("record(s) have no output", record)
        yield example
    else:
        reading.note("record(s) have no output and were left out; --task text keeps them", record)


def _round_trip(value: Json, record: Record) -> Json:
    """The value as a run folder will give it back."""
    try:
        return json.loads(replace_surrogates(json.dumps(value, ensure_ascii=False, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise InputError(f"{record.where}: the answer is not plain JSON ({error}); convert it first.") from None
