"""Applying a constitution to one text, with a node for each of the engine's steps. Its state is plain JSON."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from macgraph.documents.document import UnreadableError, read_text
from macgraph.engine.analysing import complete, prepare
from macgraph.engine.engine import STEPS, Block, Engine
from macgraph.engine.loading import load_engine
from macgraph.engine.redacting import Treatment, redact
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import ANSWER_FIELDS, Example, Json
from macgraph.state.forms import ApplyForm
from macgraph.state.learn import Update

_BLOCK = TypeAdapter(Block)


class ApplyState(TypedDict, total=False):
    form: Json
    documents: Json
    redacts: bool
    jobs: Json
    outcomes: Json
    answers: Json
    spans: Json
    redacted: str | None
    label: Json
    calls: Json
    output: Json


def compile_apply() -> Pregel[Any, Any, Any, Any]:
    graph = StateGraph(ApplyState, input_schema=ApplyForm)
    graph.add_node("start", lambda form: _start(form), input_schema=ApplyForm)
    graph.add_sequence([(step.__name__, _bind(step)) for step in STEPS])
    graph.add_edge(START, "start").add_edge("start", STEPS[0].__name__)
    return graph.compile(name="apply")


def _start(form: ApplyForm) -> Update:
    try:
        redacts = _open_engine(form).marks_spans
        example = prepare(read_text(form.text), "text", None) if redacts else Example("text", form.text)
    except UnreadableError as cause:
        raise InputError(f"The text cannot be redacted: {cause}.") from None
    block: Update = _BLOCK.dump_python(Block([example], redacts), mode="json")
    return block | {"form": form.model_dump(), "spans": None, "redacted": None}


def _bind(step: Callable[[Engine, Block], Block]) -> Any:
    def run(state: ApplyState) -> Update:
        form = ApplyForm(**state["form"])
        with closing(_open_engine(form)) as engine:  # under a server, nothing may stay open
            block = step(engine, _BLOCK.validate_python(state))
        update: Update = _BLOCK.dump_python(block, mode="json")
        return update | _conclude(engine, block, form.text) if step is STEPS[-1] else update

    return run


def _conclude(engine: Engine, block: Block, text: str) -> Update:
    if failure := block.answers.failures.get("text"):
        raise ModelError(f"The text got no answer: {failure}.")
    answer, update = block.answers.found["text"], {}
    if block.redacts:
        answer["spans"] = complete(document := read_text(text), block.documents[0], answer)
        update["redacted"] = redact(document, answer["spans"], Treatment(engine, "placeholder"))
    return update | {ANSWER_FIELDS[engine.stored.task]: engine.task.present(text, answer)}


def _open_engine(form: ApplyForm) -> Engine:
    return load_engine(form.constitution, **form.filled("constitution", "text"))
