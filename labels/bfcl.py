"""The Berkeley Function Calling Leaderboard: questions in one file, and answers in possible_answer/ beside it."""

from collections.abc import Iterator
from pathlib import Path

from macgraph.documents.records.json_files import read_json_records
from macgraph.documents.records.record import Fields, ReadContext, Record, count_of, read_name
from macgraph.documents.text_stream import TextStream
from macgraph.labels.layout import Layout
from macgraph.labels.openai_chat import read_messages, request_text
from macgraph.state.errors import InputError
from macgraph.store.files import open_bytes


def _fits(fields: Fields) -> bool:
    is_question = "question" in fields and isinstance(fields.get("function"), list | dict)
    return "text" not in fields and (is_question or fields.keys() == {"id", "ground_truth"})


def _read_request(record: Record, reading: ReadContext) -> Record:
    question = record.fields.get("question")
    if question is None:
        raise InputError(f'{record.where}: there is no "question"; name the file of questions, not that of answers.')
    if not isinstance(question, str):
        turns = question if count_of(question) and isinstance(question[0], list) else [question]
        question = request_text([message for turn in turns for message in read_messages(turn, record.where)])
    return record.with_fields(text=question, tools=record.fields.get("function"))


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    requests = [_read_request(record, reading) for record in records]
    answers = _read_answers(records, reading)
    for record, request in zip(records, requests, strict=True):
        name = str(read_name(record.fields.get("id")))
        # The right answer to an irrelevance question is to call nothing, so those have no file of answers.
        calls = record.fields.get("ground_truth", answers.get(name, [] if "irrelevance" in name else None))
        if calls is None:
            reading.note("question(s) have no answer in possible_answer/ and were left out", record)
        else:
            yield request._replace(fields=request.fields | {"calls": calls})


def _read_answers(records: list[Record], reading: ReadContext) -> Fields:
    path = Path(reading.file)
    file = path.parent / "possible_answer" / path.name
    if file.is_file():
        answers = read_json_records(TextStream(open_bytes(file), str(file), reading.file.encoding)).stream
        return {str(read_name(answer.fields.get("id"))): answer.fields.get("ground_truth") for answer in answers}
    if not any("ground_truth" in r.fields or "irrelevance" in str(r.fields.get("id")) for r in records):
        raise InputError(f'{reading.name} has no answers; put them in {file}, or give each record its "ground_truth".')
    return {}


LAYOUT = Layout("bfcl", _fits, _to_native, ("ground_truth",), nested_text=("question", _read_request))
