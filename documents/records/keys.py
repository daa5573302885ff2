"""Which key or column holds the text, and which the answer."""

from collections.abc import Iterable

from macgraph.documents.records.record import ReadContext, Record, is_blank, normalise_key
from macgraph.state.errors import InputError
from macgraph.state.example import TaskName

TEXT = (
    *("text", "full_text", "user_query", "sentence", "content", "body", "message", "utterance", "question", "query"),
    *("prompt", "request", "instruction", "input", "review", "comment", "note", "notes", "tweet", "full_problem"),
)
ANSWER: dict[TaskName, tuple[str, ...]] = {
    "tools": ("calls", "tool_calls"),
    "spans": ("spans", "entities"),
    "label": ("label", "labels", "class", "category", "intent", "sentiment"),
    "text": ("output", "completion", "response", "expected_output"),
}
ANY_ANSWER = ("answer", "target", "expected")
NAMES = ("id", "document", "doc_id")
KNOWN = frozenset((*TEXT, *ANY_ANSWER, *NAMES, *(key for keys in ANSWER.values() for key in keys)))


def find_text_key(records: list[Record], reading: ReadContext) -> str:
    present = list_keys(records)
    if reading.text_column:
        return find_named_key(reading.text_column, "--text-column", records)
    found = [key for key in TEXT if key in present]
    if len(found) > 1 and reading.labelled:
        found = [key for key in found if not all(is_blank(record.fields.get(key)) for record in records)] or found
    if "text" in present:
        return "text"
    if not found:
        return "data" if isinstance(records[0].fields.get("data"), str) else "text"  # as older doccano calls it
    if len(found) > 1:
        raise InputError(
            f"{reading.name}: the text could be in any of {format_keys(found)}; name one with --text-column."
        )
    return found[0]


def find_all_texts(first: Record, reading: ReadContext) -> list[str]:
    """For a record that is read whole. A chat's text, or a Label Studio task's, is nested under its key."""
    nested = [key for key, kind in (("messages", list), ("data", dict)) if isinstance(first.fields.get(key), kind)]
    if reading.text_column and (not nested or normalise_key(reading.text_column) in first.fields):
        return find_named_texts(first, reading)
    return ["text"] if "text" in first.fields else [key for key in first.fields if key in TEXT] or nested


def find_named_texts(first: Record, reading: ReadContext) -> list[str]:
    return list(dict.fromkeys(find_named_key(name, "--text-column", [first]) for name in reading.file.text_columns))


def find_named_key(given: str, option: str, records: list[Record]) -> str:
    if (key := normalise_key(given)) not in list_keys(records):
        raise InputError(
            f'{records[0].where}: there is no "{given}"; give {option} one of {format_keys(records[0].source)}.'
        )
    return key


def list_keys(records: list[Record]) -> set[str]:
    return {key for record in records for key in record.fields}


def format_keys(names: Iterable[object]) -> str:
    quoted = [f'"{" ".join(str(name).split())[:40]}"' for name in names]
    return ", ".join(quoted[:12]) + (", ..." if len(quoted) > 12 else "") or "nothing"
