"""A LangSmith data set or project as records, each with the feedback on its run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from macgraph.documents.records import json_files, keys
from macgraph.documents.records.record import Fields, ReadContext, Records, fold_keys
from macgraph.labels.openai_chat import count_request_turns, read_messages
from macgraph.labels.ratings import pick_feedback
from macgraph.models import loop
from macgraph.state.errors import InputError
from macgraph.state.example import Json

PREFIX = "langsmith:"
DAYS = 400  # of runs; one query can span no more
IDS_AT_ONCE = 100

_SOURCE = re.compile(rf"{PREFIX}(dataset|project)[/\\]([^#]+)(?:#(.+))?")
_ANSWERS = keys.KNOWN - {*keys.TEXT, *keys.NAMES}

_Rated = dict[str, tuple[Any, list[Fields]]]  # by its id, a run and its ratings


def read_langsmith(source: str, reading: ReadContext) -> Records:
    from langsmith import LangsmithError
    from langsmith.utils import LangSmithError

    from macgraph.models.tracing import build_client

    if not (named := _SOURCE.fullmatch(source)):
        raise InputError(f'"{source}" names nothing; write {PREFIX}dataset/NAME or {PREFIX}project/NAME.')
    read = _read_dataset if named[1] == "dataset" else _read_project
    try:
        records = list(read(build_client("full", auto_batch_tracing=False), named[2], named[3], reading))
    except (LangSmithError, LangsmithError) as error:  # of the client's older and newer calls
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{source} cannot be read ({cause}); check the name, LANGSMITH_API_KEY and LANGSMITH_ENDPOINT."
        ) from None
    return json_files.listed("langsmith", sorted(records, key=lambda record: record["id"]), source)


def _read_project(client: Any, name: str, key: str | None, reading: ReadContext) -> Iterator[Fields]:
    project = client.read_project(project_name=name).id
    traces = _query_runs(client, project, is_root=True, selects=["ID", "FEEDBACK_STATS"])
    rated = _read_rated(client, [run.id for run in traces if run.feedback_stats], key, reading)
    reading.note("trace(s) have no rating and were left out", name, len(traces) - len(rated))
    for run, ratings in rated.values():
        if run:
            yield from ({"id": run.id} | _read_exchange(run.inputs, run.outputs, run.id) | each for each in ratings)


def _read_dataset(client: Any, name: str, key: str | None, reading: ReadContext) -> Iterator[Fields]:
    """An example's outputs are a right answer, unless they are still those of a run that was rated badly."""
    examples = list(client.list_examples(dataset_name=name))
    rated = _read_rated(client, [str(each.source_run_id) for each in examples if each.source_run_id], key, reading)
    for example in examples:
        run, ratings = rated.get(str(example.source_run_id), (None, []))
        if run and _read_answer(run.outputs, run.id) != _read_answer(example.outputs, run.id):
            ratings = []  # somebody has mended it
        record = pick_feedback(fold_keys(example.metadata)) | _read_exchange(example.inputs, example.outputs, name)
        unrated = {"feedback_score": True} if rated else {}
        yield from ({"id": str(example.id)} | record | each for each in ratings or [unrated])


def _read_rated(client: Any, run_ids: list[str], key: str | None, reading: ReadContext) -> _Rated:
    """The runs that have a rating under `key`, or under the only key. A run that has expired is None."""
    ratings, notes = [], defaultdict(list)
    for some in _in_blocks(run_ids):
        for each in client.list_feedback(run_ids=some):
            if each.score is not None or each.value is not None or each.correction:
                ratings.append(each)
            elif each.comment:  # as an annotation queue keeps its notes
                notes[each.run_id].append(each.comment)
    found = sorted({each.key for each in ratings})
    if key not in found and (key or len(found) > 1):
        raise InputError(f"{reading.name} has feedback under {keys.format_keys(found)}; end the name with #KEY.")
    ratings = sorted((each for each in ratings if key in (None, each.key)), key=lambda each: each.id)
    runs = {
        run.id: run
        for project in {each.session_id for each in ratings}
        for some in _in_blocks(sorted({str(each.run_id) for each in ratings if each.session_id == project}))
        for run in _query_runs(client, project, ids=some, selects=["ID", "INPUTS", "OUTPUTS"])
    }
    rated: _Rated = {}
    for each in ratings:
        rating = {
            "feedback_score": each.value if each.score is None else each.score,
            "feedback_comment": "\n".join(filter(None, [each.comment, *sorted(notes[each.run_id])])),
            "correction": next(iter(_read_answer(each.correction, reading.name).values()), None),
        }
        rated.setdefault(str(each.run_id), (runs.get(str(each.run_id)), []))[1].append(rating)
    return rated


def _in_blocks(ids: list[str]) -> list[list[str]]:
    return [ids[start : start + IDS_AT_ONCE] for start in range(0, len(ids), IDS_AT_ONCE)]


def _query_runs(client: Any, project: object, **query: Any) -> list[Any]:
    async def list_all() -> list[Any]:
        since = datetime.now(UTC) - timedelta(days=DAYS)  # else it is a day
        return [run async for run in client.runs.query(project_ids=[str(project)], min_start_time=since, **query)]

    return loop.run(list_all())


def _read_exchange(given: Json, outputs: Json, where: str) -> Fields:
    inputs, said = fold_keys(given), fold_keys(outputs).get("messages")
    inputs = fold_keys(inputs["inputs"]) if inputs.keys() == {"inputs"} else inputs  # as an experiment has them
    if "messages" in inputs:
        # With a checkpointer, only the outputs hold the earlier turns.
        turns = [read_messages(each, where) for each in (said or [], inputs["messages"])]
        inputs = {"messages": max((each[: count_request_turns(each)] for each in turns), key=len)}
    elif len(inputs) == 1:
        inputs = {"text": next(iter(inputs.values()))}
    return inputs | _read_answer(outputs, where) | pick_feedback(fold_keys(outputs))


def _read_answer(outputs: Json, where: str) -> Fields:
    """The answer among a run's outputs, under a key that the native reader knows."""
    if not (fields := fold_keys(outputs)):
        return {} if outputs is None or isinstance(outputs, Mapping) else {"output": outputs}
    if fields.get("structured_response") is not None:
        return _read_answer(fields["structured_response"], where)
    if "messages" in fields or ("content" in fields and fields.keys() & {"role", "type"}):
        replies = read_messages(fields.get("messages", [outputs]), where)
        return {"output": replies[-1]["content"] if replies and replies[-1]["role"] == "assistant" else None}
    if known := {key: value for key, value in fields.items() if key in _ANSWERS}:
        return known
    return {"output": next(iter(outputs.values())) if len(fields) == 1 else outputs}
