"""Label Studio's JSON export, with spans or choices."""

from collections.abc import Iterator, Mapping

from macgraph.formats.files import keys
from macgraph.formats.files.records import (
    Fields,
    Layout,
    ReadContext,
    Record,
    fold_keys,
    normalise_key,
    require_objects,
)
from macgraph.formats.labels.annotators import pick_annotator
from macgraph.state.errors import InputError
from macgraph.state.example import TaskName

_KINDS: dict[TaskName, str] = {"spans": "labels", "label": "choices", "text": "textarea"}


def _fits(fields: Fields) -> bool:
    return isinstance(fields.get("data"), Mapping) and ("annotations" in fields or fields.keys().isdisjoint(keys.TEXT))


def _read_text(record: Record, reading: ReadContext) -> Record:
    data = fold_keys(record.fields.get("data"))
    texts = [key for key, value in data.items() if isinstance(value, str)]
    if not texts:
        return record.with_fields(text=None)
    found = [normalise_key(reading.text_column)] if reading.text_column else ["text"] if "text" in texts else texts
    found = found if len(found) == 1 else [key for key in found if key in keys.TEXT]
    if len(found) != 1 or found[0] not in texts:
        raise InputError(
            f'{record.where}: "data" has no clear text; give --text-column one of {keys.format_keys(texts)}.'
        )
    return record.with_fields(text=data[found[0]])


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    done = [(record, results) for record in records if (results := _read_results(record, reading)) is not None]
    kinds = {str(result.get("type")).lower() for _, results in done for result in results}
    task = reading.task or next((task for task, kind in _KINDS.items() if kind in kinds), "spans")
    column = reading.file.answer_column
    for record, results in done:
        values = []
        for result in results:
            kind = normalise_key(result.get("type"))
            named = not column or normalise_key(result.get("from_name")) == normalise_key(column)
            if kind == _KINDS.get(task) and named:
                values.append(fold_keys(result.get("value")))
            else:
                reading.note(f'result(s) of type "{kind[:40]}" were left out', record)
        yield record.with_fields(text=_read_text(record, reading).fields["text"], **_answer(task, values))


def _answer(task: TaskName, values: list[Fields]) -> Fields:
    if task == "spans":
        return {"spans": values}
    given = [value.get("choices" if task == "label" else "text") for value in values]
    answers = [answer for part in given for answer in (part if isinstance(part, list) else [part])]
    return {"label": answers} if task == "label" else {"output": "\n".join(map(str, answers)) or None}


def _read_results(record: Record, reading: ReadContext) -> list[Fields] | None:
    """The results that a person submitted. Predictions and drafts are not labels."""
    given = require_objects(record.fields.get("annotations") or [], "annotations", record)
    submitted = [annotation for annotation in given if not annotation.get("was_cancelled")]
    submitted.sort(key=lambda annotation: not annotation.get("ground_truth"))
    chosen = pick_annotator([(_annotator_of(annotation), annotation) for annotation in submitted], record, reading)
    return None if chosen is None else require_objects(chosen.get("result"), "result", record)


def _annotator_of(annotation: Fields) -> str:
    person = fold_keys(annotation.get("completed_by"))
    return str(person.get("email") or person.get("id") or annotation.get("completed_by"))


LAYOUT = Layout("label-studio", _fits, _to_native, (), ("annotations", "predictions", "drafts"), ("data", _read_text))
