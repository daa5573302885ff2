"""Label Studio's JSON export, with spans or choices."""

from collections.abc import Iterator, Mapping

from macgraph.formats.files import keys
from macgraph.formats.files.records import Fields, Layout, Reading, Record, any_case, objects_in, plain_key
from macgraph.formats.labels.annotators import one_annotator
from macgraph.state.errors import InputError
from macgraph.state.example import TaskName

_KINDS: dict[TaskName, str] = {"spans": "labels", "label": "choices", "text": "textarea"}


def _fits(fields: Fields) -> bool:
    return isinstance(fields.get("data"), Mapping) and ("annotations" in fields or fields.keys().isdisjoint(keys.TEXT))


def _request(record: Record, reading: Reading) -> Record:
    data = any_case(record.fields.get("data"))
    texts = [key for key, value in data.items() if isinstance(value, str)]
    if not texts:
        return record.with_fields(text=None)
    found = [plain_key(reading.text_column)] if reading.text_column else ["text"] if "text" in texts else texts
    found = found if len(found) == 1 else [key for key in found if key in keys.TEXT]
    if len(found) != 1 or found[0] not in texts:
        raise InputError(f'{record.where}: "data" has no clear text; give --text-column one of {keys.listing(texts)}.')
    return record.with_fields(text=data[found[0]])


def _to_native(records: list[Record], reading: Reading) -> Iterator[Record]:
    done = [(record, results) for record in records if (results := _results(record, reading)) is not None]
    kinds = {str(result.get("type")).lower() for _, results in done for result in results}
    task = reading.task or next((task for task, kind in _KINDS.items() if kind in kinds), "spans")
    for record, results in done:
        values = []
        for result in results:
            kind = plain_key(result.get("type"))
            named = not reading.file.answer_column or plain_key(result.get("from_name")) == plain_key(
                reading.file.answer_column
            )
            if kind == _KINDS.get(task) and named:
                values.append(any_case(result.get("value")))
            else:
                reading.note(f'result(s) of type "{kind[:40]}" were left out', record)
        yield record.with_fields(text=_request(record, reading).fields["text"], **_answer(task, values))


def _answer(task: TaskName, values: list[Fields]) -> Fields:
    if task == "spans":
        return {"spans": values}
    given = [value.get("choices" if task == "label" else "text") for value in values]
    answers = [answer for part in given for answer in (part if isinstance(part, list) else [part])]
    return {"label": answers} if task == "label" else {"output": "\n".join(map(str, answers)) or None}


def _results(record: Record, reading: Reading) -> list[Fields] | None:
    """What a person submitted. Predictions and drafts are not labels."""
    given = objects_in(record.fields.get("annotations") or [], "annotations", record)
    submitted = [annotation for annotation in given if not annotation.get("was_cancelled")]
    submitted.sort(key=lambda annotation: not annotation.get("ground_truth"))
    chosen = one_annotator([(_person(annotation), annotation) for annotation in submitted], record, reading)
    return None if chosen is None else objects_in(chosen.get("result"), "result", record)


def _person(annotation: Fields) -> str:
    person = any_case(annotation.get("completed_by"))
    return str(person.get("email") or person.get("id") or annotation.get("completed_by"))


LAYOUT = Layout("label-studio", _fits, _to_native, (), ("annotations", "predictions", "drafts"), ("data", _request))
