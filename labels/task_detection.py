"""Which task native records are for, and under which key its answer stands."""

import re

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import ReadContext, Record, is_blank
from macgraph.labels.marks import are_marks
from macgraph.labels.tool_calls import are_tools
from macgraph.state.example import Json, TaskName

_LONGEST_CLASS = 100
_MOST_NUMBERED_CLASSES = 11  # a scale from 0 to 10; more numbers are results, as of sums
_NUMBER = re.compile(r"-?[\d.,]+")


def detect_task(records: list[Record], text_key: str, named: str | None, reading: ReadContext) -> tuple[TaskName, str]:
    present = keys.list_keys(records) - {text_key}
    if named:
        key = keys.find_named_key(named, "--answer-column", records)
        return reading.task or _infer_task(records, key), key
    usual = [(task, key) for task, names in keys.ANSWER.items() for key in names if key in present]
    if reading.task:
        own = [key for task, key in usual if task == reading.task]
        return reading.task, (own or _generic_keys(records, present, reading.task) or keys.ANSWER[reading.task])[0]
    # An example without an output is written with empty spans.
    if "output" in present and not any(record.fields.get("spans") for record in records):
        usual = [pair for pair in usual if pair[1] != "spans"]
    if usual:
        task, key = usual[0]
        others = [other for _, other in usual[1:] if task != "spans"]
        doubt = f'key(s) beside "{key}" could be the answer; see --answer-column'
        reading.note(doubt, keys.format_keys(others), len(others))
        return "spans" if task == "label" and any(map(are_marks, list_values(records, key))) else task, key
    if any(tools and are_tools(tools) for tools in list_values(records, "tools")) and not present & set(
        keys.ANY_ANSWER
    ):
        return "tools", "calls"
    loose = _generic_keys(records, present, None)
    return (_infer_task(records, loose[0]), loose[0]) if loose else ("spans", "spans")


def _generic_keys(records: list[Record], present: set[str], task: TaskName | None) -> list[str]:
    """Keys that do not say what kind of answer they hold."""
    found = [key for key in keys.ANY_ANSWER if key in present]
    if task == "spans":
        return [key for key in (*keys.ANSWER["label"], *found) if any(map(are_marks, list_values(records, key)))]
    neighbour = keys.ANSWER["text"] if task == "label" else keys.ANSWER["label"] if task == "text" else ()
    return found + [key for key in neighbour if key in present]


def _infer_task(records: list[Record], key: str) -> TaskName:
    values = list_values(records, key)
    if any(map(are_marks, values)) or key in keys.ANSWER["spans"]:
        return "spans"
    if any(tools and are_tools(tools) for tools in list_values(records, "tools")):
        return "tools"
    are_short = all(isinstance(value, str | int | float) and len(str(value)) <= _LONGEST_CLASS for value in values)
    most = max(2, len(values) // 2)
    if all(_NUMBER.fullmatch(str(value)) for value in values):
        most = min(most, _MOST_NUMBERED_CLASSES)
    repeat = are_short and len(set(values)) <= most
    return "label" if key in keys.ANSWER["label"] or (repeat and key not in keys.ANSWER["text"]) else "text"


def list_values(records: list[Record], key: str) -> list[Json]:
    return [parse_nested(value, record.where) for record in records if not is_blank(value := record.fields.get(key))]
