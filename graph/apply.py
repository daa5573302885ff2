"""Applying a constitution to one text, with a node for each of the engine's steps. Its state is plain JSON."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Any, cast

from langgraph.channels import EphemeralValue
from langgraph.graph import START
from langgraph.types import Checkpointer
from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from macgraph.documents.document import UnreadableError
from macgraph.engine.analysing import complete, prepare, read_texts
from macgraph.engine.engine import STEPS, Block, Engine
from macgraph.engine.loading import load_engine
from macgraph.engine.redacting import Treatment, redact
from macgraph.graph.public import PublicBuilder, PublicGraph, build_context_schema, current_invocation, read_context
from macgraph.models.objects import set_aside_objects
from macgraph.models.tracing import TraceMode
from macgraph.state.endpoints import merge_settings
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import ANSWER_FIELDS, Example, Json
from macgraph.state.settings import CODE, ApplySettings

_BLOCK = TypeAdapter(Block)
_ONCE = Field(description="For this text alone, in place of the context's setting.")

ApplyContext = build_context_schema(
    ApplySettings, "trace", "beta", *CODE, examples=Annotated[str, Field(description="Labelled examples to retrieve.")]
)


class ApplyInput(TypedDict, total=False):
    constitution: Annotated[str | list[Json], Field(description="A file, a run, a built-in name or a list of rules.")]
    text: Annotated[str, Field(description="The text to search.")]
    shots: Annotated[int | None, _ONCE, EphemeralValue]
    examples: Annotated[str, _ONCE, EphemeralValue]
    model: Annotated[str, _ONCE, EphemeralValue]
    base_url: Annotated[str, _ONCE, EphemeralValue]
    api_key_env: Annotated[str, _ONCE, EphemeralValue]
    adapters: Annotated[str, _ONCE, EphemeralValue]


class ApplyState(ApplyInput, total=False):
    applied_with: Annotated[Json, Field(description="The settings, kept since a resume may come without its context.")]
    block: Annotated[Json, Field(description="The text's passages, the model's replies to them, and the answer.")]
    spans: Annotated[Json, Field(description="What the rules mark, each with its offsets and any rule.")]
    redacted: Annotated[str | None, Field(description="The text with a placeholder for each span.")]
    label: Annotated[str | None, Field(description="The answer of rules that choose a class.")]
    calls: Annotated[Json, Field(description="The answer of rules for tool calls.")]
    output: Annotated[Json, Field(description="The answer of rules for any other task.")]


def applying_graph(checkpointer: Checkpointer = None, *, trace: TraceMode = "off") -> PublicGraph:
    """The compiled graph that applies a `constitution` to a `text`. Settings, such as `base_url`, are its context.

    Without a checkpointer, it can be a subgraph of yours. See docs/graphs.md.
    """
    graph = PublicBuilder(ApplyState, input_schema=ApplyInput, context_schema=ApplyContext, trace=trace)
    graph.add_sequence([("start", _start), *((step.__name__, _bind(step)) for step in STEPS)])
    return graph.add_edge(START, "start").compile(checkpointer, name="apply")


def _start(state: ApplyState) -> dict[str, Json]:
    if state.get("text") is None or not isinstance(state.get("constitution"), str | os.PathLike | list | dict):
        raise InputError('Give the apply graph a "text", and as its "constitution" a path or a list of rules.')
    once = {
        name: value for name, value in state.items() if name in ApplyContext.__annotations__ and value not in (None, "")
    }
    settings = set_aside_objects(merge_settings(read_context(ApplyContext), once))[0]
    engine = _open_engine(state["constitution"], settings)
    block = Block([_prepare(engine, state["text"])], engine.marks_spans)
    earlier = state.keys() & {"redacted", *ANSWER_FIELDS.values()}  # a thread may serve one text after another
    return dict.fromkeys(earlier) | {"applied_with": settings, "block": _BLOCK.dump_python(block, mode="json")}


def _bind(step: Callable[[Engine, Block], Block]) -> Any:
    def run(state: ApplyState) -> dict[str, Json]:
        engine, block = (
            _open_engine(state["constitution"], state["applied_with"]),
            _BLOCK.validate_python(state["block"]),
        )
        if block.documents[0].text != _prepare(engine, state["text"]).text:
            raise InputError("The text was changed after it was read; run the graph anew with it.")
        update = {"block": _BLOCK.dump_python(block := step(engine, block), mode="json")}
        return update | _conclude(engine, block, state["text"]) if step is STEPS[-1] else update

    return run


def _prepare(engine: Engine, text: str) -> Example:
    [document] = read_texts([text])
    try:
        return prepare(document, "text", None) if engine.marks_spans else Example("text", text)
    except UnreadableError as cause:
        raise InputError(f"The text cannot be redacted: {cause}.") from None


def _conclude(engine: Engine, block: Block, text: str) -> dict[str, Json]:
    if failure := block.answers.failures.get("text"):
        raise ModelError(f"The text got no answer: {failure}.")
    answer, update = block.answers.found["text"], {}
    if block.redacts:
        [document] = read_texts([text])
        answer["spans"] = complete(engine, document, block.documents[0], answer)
        update["redacted"] = redact(document, answer["spans"], Treatment(engine))
    return update | {ANSWER_FIELDS[engine.stored.task]: engine.task.present(text, answer)}


def _open_engine(constitution: Json, settings: dict[str, Json]) -> Engine:
    """The state names a chat model that was given as an object, and the context holds it."""
    invocation = current_invocation.get()
    if not invocation.resource:
        engine = load_engine(constitution, **settings)
        engine.objects = set_aside_objects(read_context(ApplyContext))[1]
        invocation.resource = invocation.enter_context(closing(engine))
    return cast(Engine, invocation.resource)
