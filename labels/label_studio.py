"""Label Studio's JSON export: spans in a text, a dialogue or a web page, or choices."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate

from macgraph.documents.records import keys
from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, normalise_key, require_objects
from macgraph.labels.annotators import pick_annotator
from macgraph.labels.layout import Layout
from macgraph.state.errors import InputError
from macgraph.state.example import Json, TaskName

_TASKS: dict[str, TaskName] = {"labels": "spans", "hypertextlabels": "spans", "paragraphlabels": "spans"}
_TASKS |= {"choices": "label", "taxonomy": "label", "textarea": "text"}
_LINK = re.compile(r"(?P<upload>/data/(?:upload|local-files))\S*|(?:https?|s3|gs|azure-blob)://\S+")


def _fits(fields: Fields) -> bool:
    return isinstance(fields.get("data"), Mapping) and (
        "annotations" in fields or "completions" in fields or fields.keys().isdisjoint(keys.TEXT)
    )


def _read_text(record: Record, reading: ReadContext) -> Record:
    data = fold_keys(record.fields.get("data"))
    texts = [key for key, value in data.items() if isinstance(value, str)]
    if turns := _read_turns(record, reading):
        return record.with_fields(text="\n".join(turns))
    if not texts:
        return record.with_fields(text=None)
    found = [normalise_key(reading.text_column)] if reading.text_column else ["text"] if "text" in texts else texts
    found = found if len(found) == 1 else [key for key in found if key in keys.TEXT]
    if len(found) != 1 or found[0] not in texts:
        raise InputError(
            f'{record.where}: "data" has no clear text; give --text-column one of {keys.format_keys(texts)}.'
        )
    return record.with_fields(text=data[found[0]])


def _read_turns(record: Record, reading: ReadContext) -> list[str]:
    """The texts of a dialogue, unless the task has a plain text too."""
    data = fold_keys(record.fields.get("data"))
    named = normalise_key(reading.text_column or "text")
    for key, value in data.items():
        if isinstance(value, list) and value and (key == named or named not in data):
            turns: list[Json] = [fold_keys(turn).get("text") for turn in value]
            if all(isinstance(turn, str) for turn in turns):
                return turns
    return []


def check_not_links(texts: list[tuple[Record, Json]]) -> None:
    links = [(record, _LINK.fullmatch(text.strip())) for record, text in texts if isinstance(text, str)]
    if wrong := [record for record, link in links if link and (link["upload"] or all(each for _, each in links))]:
        raise InputError(
            f"{wrong[0].where}: the text is only a link to an uploaded file, which the export does not hold; "
            "put each file's text in place of its link."
        )


def _task_of(result: Fields) -> TaskName | None:
    task, value = _TASKS.get(normalise_key(result.get("type"))), fold_keys(result.get("value"))
    return "spans" if task == "label" and "start" in value and "choices" not in value else task


def _place_span(value: Fields, turns: list[str]) -> Fields:
    """In a dialogue or a web page, offsets count from a turn or from the start of the page's visible text."""
    if not turns:
        return value | fold_keys(value.get("globaloffsets"))
    starts = {str(turn): start for turn, start in enumerate(accumulate((len(t) + 1 for t in turns), initial=0))}
    edges = {edge: (starts.get(str(value.get(edge))), value.get(f"{edge}offset")) for edge in ("start", "end")}
    return value | {
        edge: a + b if isinstance(a, int) and isinstance(b, int) else None for edge, (a, b) in edges.items()
    }


def _read_page(markup: str, values: list[Fields], record: Record) -> str:
    from lxml import html

    text = html.fragment_fromstring(markup, create_parent=True).text_content() if markup.strip() else ""
    places = ((value.get("start"), value.get("end"), str(value.get("text", ""))) for value in values)
    if not all(
        isinstance(a, int) and isinstance(b, int) and text[a:b].split() == phrase.replace("\\n", " ").split()
        for a, b, phrase in places
    ):
        raise InputError(
            f"{record.where}: a span of this HTML project does not fit the page's text; label it as plain text."
        )
    return str(text)


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    done = [(record, results) for record in records if (results := _read_results(record, reading)) is not None]
    found = {_task_of(result) for _, results in done for result in results}
    task = reading.task or next((task for task in _TASKS.values() if task in found), "spans")
    check_not_links([(record, _read_text(record, reading).fields["text"]) for record, _ in done])
    is_html = any(str(fold_keys(each.get("value")).get("start")).startswith("/") for _, own in done for each in own)
    column = reading.file.answer_column
    for record, results in done:
        values = []
        for result in results:
            kind = normalise_key(result.get("type"))
            named = not column or normalise_key(result.get("from_name")) == normalise_key(column)
            if _task_of(result) == task and named:
                values.append(fold_keys(result.get("value")))
            else:
                reading.note(f'result(s) of type "{kind[:40]}" were left out', record)
        text = _read_text(record, reading).fields["text"]
        values = [_place_span(value, _read_turns(record, reading)) for value in values] if task == "spans" else values
        text = _read_page(text, values, record) if is_html and isinstance(text, str) else text
        yield record.with_fields(text=text, **_answer(task, values))


def _answer(task: TaskName, values: list[Fields]) -> Fields:
    if task == "spans":
        return {"spans": values}
    answers: list[Json] = []
    for value in values:
        leaves = [path[-1] for path in value.get("taxonomy") or () if path]
        given = value.get("choices", leaves) if task == "label" else value.get("text")
        answers += given if isinstance(given, list) else [given]
    return {"label": answers} if task == "label" else {"output": "\n".join(map(str, answers)) or None}


def _read_results(record: Record, reading: ReadContext) -> list[Fields] | None:
    """The results that a person submitted. Predictions and drafts are not labels."""
    given = record.fields.get("annotations") or record.fields.get("completions") or []
    annotations = require_objects(given, "annotations", record)
    submitted = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    submitted.sort(key=lambda annotation: not annotation.get("ground_truth"))
    chosen = pick_annotator([(_annotator_of(annotation), annotation) for annotation in submitted], record, reading)
    return None if chosen is None else require_objects(chosen.get("result"), "result", record)


def _annotator_of(annotation: Fields) -> str:
    person = fold_keys(annotation.get("completed_by"))
    return str(person.get("email") or person.get("id") or annotation.get("completed_by"))


LAYOUT = Layout("label-studio", _fits, _to_native, (), ("data", _read_text))
