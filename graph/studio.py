"""The graphs that langgraph.json exports. The server checkpoints them, so all their state is plain JSON."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel

from macgraph.graph import learn as learning
from macgraph.graph import probe as probing
from macgraph.graph.apply import compile_apply
from macgraph.learning.learn_session import LearnSession
from macgraph.models.tracing import TraceMode, build_tracing_context
from macgraph.nodes.learn.start import start
from macgraph.nodes.probe.start import start_probe
from macgraph.probing.session import ProbeSession
from macgraph.state.forms import LearnForm, ProbeForm
from macgraph.state.learn import LearnState
from macgraph.state.probe import ProbeState

# The number of batches is not known until the form is filled in, and the graph's own counters end it.
STEP_LIMIT = 10_000_000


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


def _with_tracing(graph: Pregel[Any, Any, Any, Any]) -> Callable[[], Any]:
    """Wrap a graph in macgraph's tracing: given a LangSmith key, the server would trace everything unmasked."""

    @contextmanager
    def under_our_tracing() -> Iterator[Pregel[Any, Any, Any, Any]]:
        with _TRACING():
            yield graph

    return under_our_tracing


_TRACING = build_tracing_context(cast(TraceMode, os.environ.get("MACGRAPH_TRACE") or "off"))

learn = _with_tracing(_compile_learn())
apply = _with_tracing(compile_apply())
probe = _with_tracing(_compile_probe())
