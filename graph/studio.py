"""The graphs that langgraph.json exports. The server checkpoints them, so all their state is plain JSON."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from macgraph.engine.applier import Applier
from macgraph.graph import apply as applying
from macgraph.graph import learn as learning
from macgraph.graph import probe as probing
from macgraph.learning.learn_session import LearnSession
from macgraph.models.tracing import TraceMode, build_tracing_context
from macgraph.nodes.apply.nodes import ApplyNode, ApplyState
from macgraph.nodes.learn.start import start
from macgraph.nodes.probe.start import start_probe
from macgraph.probing.session import ProbeSession
from macgraph.rules.files import read_constitution, read_rule_weights, read_run_retrieval
from macgraph.state.errors import ModelError
from macgraph.state.example import ANSWER_FIELDS, Json
from macgraph.state.forms import ApplyForm, LearnForm, ProbeForm
from macgraph.state.learn import LearnState, Update
from macgraph.state.probe import ProbeState

# The number of batches is not known until the form is filled in, and the graph's own counters end it.
STEP_LIMIT = 10_000_000

_APPLY_STATE = TypeAdapter(ApplyState)


class _ApplyJson(TypedDict, total=False):
    form: Json
    documents: Json
    jobs: Json
    outcomes: Json
    answers: Json
    spans: Json
    label: Json
    calls: Json
    output: Json


def _compile_learn() -> Pregel[Any, Any, Any, Any]:
    graph = StateGraph(LearnState, input_schema=LearnForm)
    graph.add_node("start", lambda form: start(form), input_schema=LearnForm)
    graph.add_edge(START, "start")
    learning.wire(graph, LearnSession.open_for_node, after="start")
    return graph.compile(name="learn").with_config(recursion_limit=STEP_LIMIT)


def _compile_probe() -> Pregel[Any, Any, Any, Any]:
    graph = StateGraph(ProbeState, input_schema=ProbeForm)
    graph.add_node("start", lambda form: start_probe(form), input_schema=ProbeForm)
    graph.add_edge(START, "start")
    probing.wire(graph, ProbeSession.open_for_node, after="start")
    return graph.compile(name="probe").with_config(recursion_limit=STEP_LIMIT)


def _compile_apply() -> Pregel[Any, Any, Any, Any]:
    graph = StateGraph(_ApplyJson, input_schema=ApplyForm)
    graph.add_node("start", lambda form: _start_apply(form), input_schema=ApplyForm)
    graph.add_edge(START, "start")
    applying.wire(graph, _bind_json_state, after="start")
    return graph.compile(name="apply")


def _start_apply(form: ApplyForm) -> Update:
    return {"form": form.model_dump(), "documents": [{"id": "text", "text": form.text}], "spans": None}


def _bind_json_state(node: ApplyNode) -> Callable[[Any], Update]:
    def run(state: _ApplyJson) -> Update:
        form = ApplyForm(**state["form"])
        with closing(_build_applier(form)) as applier:  # under a server, nothing may stay open
            update = node(_APPLY_STATE.validate_python(state), applier.pipeline)
        stored: Update = _APPLY_STATE.dump_python(update, mode="json")
        if answers := update.get("answers"):
            if answers.failures:
                raise ModelError(f"The text got no answer: {answers.failures['text']}.")
            stored[ANSWER_FIELDS[applier.stored.task]] = applier.task.present(form.text, answers.found["text"])
        return stored

    return run


def _build_applier(form: ApplyForm) -> Applier:
    stored = read_constitution(form.constitution)
    retrieval = {} if form.examples else read_run_retrieval(form.constitution, stored)
    weights = {"weights": read_rule_weights(form.constitution, stored)}
    return Applier(stored, retrieval | weights | form.filled("constitution", "text"), applying.compile_apply)


def _with_tracing(graph: Pregel[Any, Any, Any, Any]) -> Callable[[], Any]:
    """Wrap a graph in macgraph's tracing: given a LangSmith key, the server would trace everything unmasked."""

    @contextmanager
    def under_our_tracing() -> Iterator[Pregel[Any, Any, Any, Any]]:
        with _TRACING():
            yield graph

    return under_our_tracing


_TRACING = build_tracing_context(cast(TraceMode, os.environ.get("MACGRAPH_TRACE") or "off"))

learn = _with_tracing(_compile_learn())
apply = _with_tracing(_compile_apply())
probe = _with_tracing(_compile_probe())
